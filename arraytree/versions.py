"""A report on the installation, for checking a set-up and for bug reports."""

import platform
from importlib.metadata import distributions

from arraytree import __version__
from arraytree.config import get_config, thread_count

LIBRARIES = ("numpy", "numba", "array-api-compat", "narwhals", "scikit-learn", "pandas", "polars", "pyarrow", "torch")


def show_versions() -> None:
    """Print the libraries, the devices found and the configuration in force."""
    installed = {(package.name or "").lower().replace("_", "-"): package.version for package in distributions()}
    cupy_builds = [name for name in installed if name.startswith("cupy")] or ["cupy"]
    sections = {
        "Libraries": {"arraytree": __version__, "python": platform.python_version()}
        | {name: installed.get(name, "not installed") for name in (*LIBRARIES, *cupy_builds)},
        "Devices": {"cpu": f"{platform.system()} {platform.machine()}, {thread_count()} threads"} | _gpus(),
        "Configuration": get_config(),
    }
    for title, facts in sections.items():
        print(title, *(f"  {name:<18}{value}" for name, value in facts.items()), sep="\n")


def _gpus() -> dict[str, str]:
    try:
        from cupy.cuda import runtime

        gpus = [runtime.getDeviceProperties(number) for number in range(runtime.getDeviceCount())]
    except (ImportError, RuntimeError) as error:
        return {"cuda": f"none ({str(error).strip().splitlines()[0]})"}
    return {
        f"cuda:{number}": f"{gpu['name'].decode()}, {gpu['totalGlobalMem'] / 2**30:.0f} GiB"
        for number, gpu in enumerate(gpus)
    }
