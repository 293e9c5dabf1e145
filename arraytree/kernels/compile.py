"""Turns plain functions into compiled ones, with their constants and callees filled in for one target."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np


def bind(function: Any, wrap: Callable[[Any], Any], tag: str, names: dict[str, Any]) -> FunctionType:
    """A copy of `function` that sees `names` as globals, and whose plain callees are copied and wrapped likewise.

    Each copy's name ends in `tag`, since compilers tell functions apart by name.
    """
    scope = function.__globals__ | names
    for name in function.__code__.co_names:
        if isinstance(scope.get(name), FunctionType):
            scope[name] = wrap(bind(scope[name], wrap, tag, names))
    copy = FunctionType(function.__code__, scope, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{tag}"
    return copy


@cache
def for_cpu(function: Any, **names: Any) -> Any:
    """`function` as a Numba kernel that releases the GIL, compiled on its first call and cached on disk."""
    import numba

    # Numba's cache sees neither globals nor edits to a callee's file, so both go into the name.
    constants = sorted((name, getattr(value, "__name__", value)) for name, value in names.items())
    tag = hashlib.sha256(repr((constants, _sources())).encode()).hexdigest()[:12]
    # Kernels allocate nothing, so they do without the runtime that counts references to arrays at every call.
    options: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
    inner = numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)
    bound = bind(function, inner, tag, {"log1p": np.log1p, "log": np.log} | names)
    try:
        return numba.njit(bound, nogil=True, cache=True, **options)
    except RuntimeError:  # no folder for the cache can be written
        return numba.njit(bound, nogil=True, **options)


@cache
def _sources() -> list[bytes]:
    return [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
