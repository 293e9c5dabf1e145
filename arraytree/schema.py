"""Plain data that describes a table: what each column is (`Schema`), and its values as numbers (`Table`)."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from arraytree.backend.spaces import Array, HostArray, Space


class Kind(StrEnum):
    """How a column's values are compared and printed, and what stands for them in a `Slab`."""

    NUMBER = "number"  # floats or integers, in their own precision
    BOOLEAN = "boolean"  # 0 and 1
    DATETIME = "datetime"  # int64 ticks of `Column.unit` since 1970, in UTC if there is a time zone
    DURATION = "duration"  # int64 ticks of `Column.unit`
    ORDERED = "ordered"  # int32 positions in `Column.levels`, split by thresholds
    CATEGORICAL = "categorical"  # int32 positions in `Column.levels`, split by subsets


class Column(NamedTuple):
    """What training saw of one column."""

    kind: Kind
    # ORDERED: every declared level, in order. CATEGORICAL: the declared levels of a categorical dtype in their
    # order, or else the values that occur, sorted. Plain Python values.
    levels: tuple[Any, ...] = ()
    unit: str = ""  # a NumPy time unit, such as "D" or "ns"
    time_zone: str | None = None


@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted on."""

    columns: tuple[Column, ...]
    names: tuple[Any, ...] | None  # a data frame's column labels, of any type; None for arrays and lists

    def name(self, feature: int) -> str:
        """The column's name for people."""
        return f"feature_{feature}" if self.names is None else str(self.names[feature])


class Slab(NamedTuple):
    """Columns that share a dtype and a `Kind`, often a view of the user's array: never write to it.

    A missing value, or a level that training never saw, is NaN among floats, ``len(levels)`` in a CATEGORICAL
    column, and marked in `missing` otherwise.
    """

    values: Array  # (rows, columns), any strides; float32, float64 or any integer dtype, in native byte order
    features: HostArray  # (columns,) their positions in the schema, ascending
    missing: Array | None = None  # (rows, columns) bool


class Table(NamedTuple):
    """The user's table as numbers, in the space where the work runs. No feature is in two slabs."""

    slabs: tuple[Slab, ...]
    n_rows: int
    space: Space
