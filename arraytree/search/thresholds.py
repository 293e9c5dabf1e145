"""Two-way splits of ordered columns: ``x <= threshold``, with a side for missing values."""

import numpy as np

from arraytree.backend.spaces import Array, Space, all_to_host
from arraytree.kernels.layout import CASE, Block, Level
from arraytree.lists.memory import Lists
from arraytree.search.splits import HEAVIEST, NO_ROW, Offer, Splits


def offer_thresholds(block: Block, level: Level, bar: Array, lists: Lists) -> Offer:
    scan = lists.engine.scan(block, level, bar)

    def accept(segments: Array, floor: Array, splits: Splits) -> None:
        cut = scan.first_cuts(segments, floor)
        at, side = read_cuts(cut, block.edges[segments], block.edges[segments + 1], level.cases.space)
        branch = cut & 1  # of the side without the omitted cases, which alone is marked
        splits.marks = lists.engine.mark(block.entries, *side, branch, splits.marks)
        note_cuts(block, segments, at, 1 - branch, level, lists, splits)

    return Offer(block, scan.gain, accept)


def read_cuts(cut: Array, lo: Array, hi: Array, space: Space) -> tuple[Array, tuple[Array, Array]]:
    """For cuts of ``entries[lo:hi]``: the entry after each, and the bounds of the side without the omitted cases."""
    at, omitted_left = lo + (cut >> 1), cut & 1 == 1
    return at, (space.xp.where(omitted_left, at, lo), space.xp.where(omitted_left, hi, at))


def note_cuts(block: Block, segment: Array, at: Array, rest: Array, level: Level, lists: Lists, splits: Splits) -> None:
    """Note in `splits` a threshold before each entry `at`, and the branch `rest` of its segment's omitted cases.

    The thresholds of one segment come in ascending order.
    """
    space, xp = level.cases.space, level.cases.space.xp
    lo, hi = block.edges[segment], block.edges[segment + 1]
    below = level.cases.row[block.entries[xp.maximum(at - 1, lo)] & CASE]
    above = level.cases.row[block.entries[xp.minimum(at, hi - 1)] & CASE]
    parts = (block.node[segment], block.feature[segment], lo, at, hi, rest, below, above)
    node, feature, lo, at, hi, rest, below, above = all_to_host(parts, space)
    splits.feature[node], splits.rest[node], splits.n_branches[node] = feature, rest, 1
    np.add.at(splits.n_branches, node, 1)
    saw_missing = (hi - lo < level.cases.sizes[node]) & ~lists.facts.omits_lowest[feature]
    splits.missing_branch[node] = np.where(saw_missing, rest, HEAVIEST)
    splits.cuts.append(
        (node, np.where(at > lo, below, lists.facts.lowest_row[feature]), np.where(at < hi, above, NO_ROW))
    )
