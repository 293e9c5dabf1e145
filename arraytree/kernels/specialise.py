"""A level as `scan_tiles` takes it, on any device: its arguments, and the constants that it is compiled with."""

from functools import cache
from typing import Any

import numpy as np

from arraytree.backend.spaces import Array, Space
from arraytree.kernels.formulas import TERMS
from arraytree.kernels.layout import Criterion, Level
from arraytree.kernels.tile_parts import TABULATED


def level_arrays(level: Level) -> tuple[Any, ...]:
    """Any array of the right dtype stands in for a part that will not be read."""
    return (
        level.cases.slot if level.totals.shape[1] > 2 else level.cases.row,
        level.total if level.amount is None else level.amount,
        level.totals,
        level.total,
        level.size,
        level.width,
        level.second,
        level.margin,
        level.min_total,
        level.margin if level.min_error_gain is None else level.min_error_gain,
        level.min_size,
        _x_log_x_table(level.cases.space) if level.criterion == Criterion.ENTROPY else level.margin,
    )


def scan_constants(level: Level) -> dict[str, Any]:
    weighted, by_entropy = level.amount is not None, level.criterion == Criterion.ENTROPY
    return {
        "term": TERMS[level.criterion][0],
        "finish": TERMS[level.criterion][1],
        "Running": np.float64 if weighted or by_entropy else np.int64,
        "WEIGHTED": weighted,
        "BY_ENTROPY": by_entropy,
        "BY_ERRORS": level.criterion == Criterion.MISCLASSIFICATION,
        "CHECKS_ERRORS": level.min_error_gain is not None,
    }


@cache
def _x_log_x_table(space: Space) -> Array:
    x = np.arange(TABULATED)
    return space.put(x * np.log(np.maximum(x, 1)))
