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

        below = level.cases.row[block.entries[xp.maximum(at - 1, lo)] & CASE]
        above = level.cases.row[block.entries[xp.minimum(at, hi - 1)] & CASE]
        parts = (block.node[segments], block.feature[segments], cut, hi - lo, below, above)
        node, feature, cut, length, below, above = all_to_host(parts, level.cases.space)
        splits.feature[node], splits.n_branches[node] = feature, 2
        splits.rest[node] = rest = ~cut & 1
        saw_missing = (length < level.cases.sizes[node]) & ~lists.facts.omits_lowest[feature]
        splits.missing_branch[node] = np.where(saw_missing, rest, HEAVIEST)
        below = np.where(cut > 1, below, lists.facts.lowest_row[feature])
        splits.cuts.append((node, below, np.where(cut >> 1 < length, above, NO_ROW)))

    return Offer(block, scan.gain, accept)
