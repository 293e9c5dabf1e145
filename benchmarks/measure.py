"""One timer, and the table of results."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ROUNDS = 5
PATIENCE = 4.0  # seconds; a contender that has used this much sits out the later rounds
TURN = 0.15  # seconds; a quick call is repeated for this long in each round


class Timing(NamedTuple):
    best: float
    spread: float  # how far the median round is above the best, as a share
    result: Any


class Row(NamedTuple):
    work: str
    ours: str
    peer: str
    ratio: str
    target: str
    met: bool
    notes: str = ""

    def __str__(self) -> str:
        target = self.target + ("" if self.met else " MISSED")
        return "| " + " | ".join([self.work, self.ours, self.peer, self.ratio, target, self.notes]) + " |"


HEADER = "| Work | arraytree | Peer | Ratio | Target | Notes |\n| --- | --- | --- | --- | --- | --- |"


def race(calls: dict[str, Callable[[], Any]]) -> dict[str, Timing]:
    """Time the calls in turns, so that a noisy moment hits them alike. The first is warmed up beforehand."""
    next(iter(calls.values()))()
    rounds: dict[str, list[float]] = {name: [] for name in calls}
    results = {}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            if sum(rounds[name]) > PATIENCE:
                continue
            times: list[float] = []
            began = time.perf_counter()
            while not times or time.perf_counter() - began < TURN:
                start = time.perf_counter()
                results[name] = call()
                times.append(time.perf_counter() - start)
            rounds[name].append(sorted(times)[len(times) // 2])
    return {name: Timing(min(t), sorted(t)[len(t) // 2] / min(t) - 1, results[name]) for name, t in rounds.items()}


def versus(work: str, ours: Timing, peer: str, theirs: Timing, target: float | None, notes: str = "") -> Row:
    ratio, mine = theirs.best / ours.best, f"{seconds(ours.best)} +{ours.spread:.0%}"
    goal = "" if target is None else f"{target:.3g}x"
    return Row(work, mine, f"{peer} {seconds(theirs.best)}", f"{ratio:.3g}x", goal, ratio >= (target or 0), notes)


def seconds(time: float) -> str:
    return f"{time:.3g} s" if time >= 1 else f"{time * 1e3:.3g} ms" if time >= 1e-3 else f"{time * 1e6:.3g} µs"


def in_new_process(function: Callable[..., Any], *args: Any, env: dict[str, str] | None = None) -> Any:
    """The result, through JSON, of a module-level function called in a fresh interpreter."""
    name = function.__name__
    code = f"import json; from {function.__module__} import {name}; print(json.dumps({name}(*{args!r})))"
    done = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], env=env, stdout=-1, check=True)
    return json.loads(done.stdout)


def agree(condition: bool, what: str) -> None:
    if not condition:
        raise SystemExit(f"The answers differ: {what}.")
