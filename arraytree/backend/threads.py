"""A team of threads for work that releases the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Team:
    """The calling thread and up to ``size - 1`` helpers, which start on first need and end with the ``with`` block.

    A team lasts for one call of the library, because a pool that is inherited across ``fork`` hangs.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """``[function(item) for item in items]``. An error or an interrupt stops the items not yet begun."""
        n_helpers = min(self.size, len(items)) - 1
        if n_helpers < 1:
            return [function(item) for item in items]
        waiting = list(enumerate(items))[::-1]
        results: dict[int, Result] = {}

        def work() -> None:
            try:
                while True:
                    try:
                        position, item = waiting.pop()
                    except IndexError:
                        return
                    results[position] = function(item)
            finally:
                waiting.clear()

        self._pool = self._pool or ThreadPoolExecutor(self.size - 1, "arraytree")
        helpers = [self._pool.submit(work) for _ in range(n_helpers)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return [results[position] for position in range(len(items))]
