"""Two-way splits of ordered columns: ``x <= threshold``, with a side for missing values."""

import numpy as np

from arraytree.backend.spaces import Array, all_to_host
from arraytree.kernels.layout import CASE, Block, Level
from arraytree.lists.memory import Lists
from arraytree.search.splits import HEAVIEST, NO_ROW, Offer, Splits


def offer_thresholds(block: Block, level: Level, bar: Array, lists: Lists) -> Offer:
    scan = lists.engine.scan(block, level, bar)

    def accept(segments: Array, floor: Array, splits: Splits) -> None:
        xp = level.cases.space.xp
        cut = scan.first_cuts(segments, floor)
        lo, hi = block.edges[segments], block.edges[segments + 1]
        at, omitted_left = lo + (cut >> 1), cut & 1
        # Only the side without the omitted cases is marked.
        is_right = omitted_left == 1
        marked = xp.where(is_right, at, lo), xp.where(is_right, hi, at)
        splits.marks = lists.engine.mark(block.entries, *marked, omitted_left, splits.marks)
        note_cuts(block, segments, at, 1 - omitted_left, level, lists, splits)

    return Offer(block, scan.gain, accept)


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
