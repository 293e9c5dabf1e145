"""What does a new process pay: for its first small fit, for compiling, and in memory?"""

import os
import statistics
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris

from benchmarks import data
from benchmarks.measure import Row, Timing, agree, in_new_process, seconds, versus


def _first_fit(library: str, table: str) -> tuple[float, bool]:
    X, y = load_iris(return_X_y=True) if table == "iris" else data.dense(200_000)
    model = import_module(library).DecisionTreeClassifier(max_depth=10)
    start = time.perf_counter()
    model.fit(X, y).predict(X) if table == "dense" else model.fit(X, y)
    return time.perf_counter() - start, "numba" in sys.modules


def _peak_bytes(library: str, depth: int | None) -> int:
    def status(field: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0])

    X, y = data.dense()
    model = import_module(library).DecisionTreeClassifier(max_depth=depth)
    model.fit(X[:100_000], y[:100_000])  # loads the kernels
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = status("VmRSS")
    model.fit(X, y)
    return status("VmHWM") - before


def first_iris():
    times: dict[str, list[float]] = {"arraytree": [], "sklearn.tree": []}
    for _ in range(7):
        for library, taken in times.items():
            elapsed, loaded_numba = in_new_process(_first_fit, library, "iris")
            agree(not loaded_numba, "a fit of iris loaded the compiler")
            taken.append(elapsed)
    ours, theirs = (Timing(min(t), statistics.median(t) / min(t) - 1, None) for t in times.values())
    yield versus("First fit of iris in a new process", ours, "scikit-learn", theirs, 1 / 3, "Numba is not loaded")


def first_compile():
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"NUMBA_CACHE_DIR": folder, "ARRAYTREE_KERNELS": "always"}
        cold, warm = (in_new_process(_first_fit, "arraytree", "dense", env=env)[0] for _ in range(2))
    notes = f"the next process takes {seconds(warm)} to load them, fit 200k rows and predict"
    yield Row("Compiling the kernels, once", seconds(cold - warm), "", "", "15 s", cold - warm < 15, notes)


def memory():
    if sys.platform != "linux":
        raise data.Unavailable("peak memory is read from /proc")
    allowed = 10 * np.prod(data.dense()[0].shape) + 100 * len(data.dense()[1])
    for depth, title in ((10, "depth 10"), (None, "unlimited depth")):
        ours = in_new_process(_peak_bytes, "arraytree", depth)
        peer = f"scikit-learn {in_new_process(_peak_bytes, 'sklearn.tree', depth) / 1e6:.0f} MB" if depth else ""
        work = f"Peak memory beyond the input, dense, {title}"
        yield Row(work, f"{ours / 1e6:.0f} MB", peer, "", f"{allowed / 1e6:.0f} MB", ours <= allowed)


BENCHMARKS = [first_iris, first_compile, memory]
