"""The outcome of searching one level."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arraytree.backend.spaces import Array, HostArray
from arraytree.kernels.layout import Block, Cases

HEAVIEST = -2  # in place of a branch: the one with the most weight, or the last of those
NO_ROW = -1  # in place of a row: the threshold lies above every value


class Splits:
    """Each node's split, filled in block by block. All is on the host except `marks`."""

    def __init__(self, cases: Cases) -> None:
        table = np.zeros((5, len(cases.counts)), np.int64)
        self.feature, self.n_branches = table[0], table[1]  # no branches: a leaf
        self.rest = table[2]  # the branch of the unmarked cases, or SHARED
        self.missing_branch = table[3]  # or SHARED, or HEAVIEST
        self.is_multiway = table[4]  # a branch for each level
        self.marks = cases.space.zeros(cases.row.shape[0], cases.space.xp.int32)  # a case's branch + 1, or 0
        self.cuts: list[tuple[HostArray, HostArray, HostArray]] = []  # node, and a row on either side of a threshold
        self.levels: list[tuple[HostArray, HostArray, HostArray]] = []  # node, level and its branch


class Offer(NamedTuple):
    """What a block has for the choice among columns."""

    block: Block
    gain: Array  # (segments,) as in `Scan`
    accept: Callable[[Array, Array, Splits], None]  # (the segments that won, each node's floor for ties, splits)
    information: Callable[[], Array] | None = None  # each split's; only where every segment's gain is exact
