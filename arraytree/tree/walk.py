"""From a table's rows to their leaves' answers.

The engines walk a matrix of floats. A table that is one already is walked as it is; any other is converted a batch
at a time, and only in the columns that the tree tests.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from arraytree.backend.gpu import SMALLEST_NORMAL, widen_subnormals
from arraytree.backend.spaces import Array, HostArray, Space
from arraytree.backend.threads import Team
from arraytree.config import thread_count
from arraytree.kernels.layout import LOOKUP, Routes
from arraytree.kernels.select import STEP_COST, choose_engine
from arraytree.schema import Slab, Table
from arraytree.tree.nodes import Tree

WIDE = 2.0**53  # from here on, float64 cannot tell all integers apart
BATCH_CELLS = 1 << 21


class Part(NamedTuple):
    """How one slab's columns enter the matrix."""

    slab: int
    columns: Array | None  # those to take; None for all
    cuts: Array | None  # if set, the one column is replaced by the number of these cuts below each value


class Plan(NamedTuple):
    routes: Routes
    parts: list[Part] | None  # None if the table's one slab is the matrix
    width: int


class Walker:
    """Walks tables down one tree. It keeps the plan for the last layout of table that it saw."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._last: tuple[Any, Plan] | None = None

    def answers(self, table: Table, answer: Array | None, n_jobs: int | None) -> Array:
        """``answer[leaf]`` for each row's leaf, or the leaves themselves. `answer` is in the table's space."""
        space, n_rows = table.space, table.n_rows
        if self.tree.node_count == 1 or n_rows == 0:
            return _looked_up(answer, space.zeros(n_rows), space)
        if space.is_cuda and (abs(self.tree.cut) < SMALLEST_NORMAL).any():
            slabs = (slab._replace(values=widen_subnormals(slab.values, space.xp)) for slab in table.slabs)
            table = table._replace(slabs=tuple(slabs))
        plan, depth = self._plan(table), self.tree.max_depth
        engine = choose_engine(space, "predict", (n_rows + STEP_COST // 4) * min(depth, 32))

        def leaves(first: int, stop: int) -> Array:
            if plan.parts is None:
                return engine.walk(table.slabs[0].values[first:stop, :], plan.routes)
            columns = [_as_floats(table.slabs[part.slab], part, first, stop, space) for part in plan.parts]
            return engine.walk(space.xp.concat(columns).T, plan.routes)

        step = engine.room // 32 if space.is_host else engine.room
        if plan.parts is not None:
            step = max(1024, min(step, max(BATCH_CELLS, engine.room) // plan.width))
        if n_rows <= step:
            return _looked_up(answer, leaves(0, n_rows), space)
        batches = [(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]
        if not space.is_host:
            return _looked_up(answer, space.xp.concat([leaves(*batch) for batch in batches]), space)
        return _in_threads(leaves, batches, np.arange(self.tree.node_count) if answer is None else answer, n_jobs)

    def _plan(self, table: Table) -> Plan:
        layout = (table.space, [(slab.values.dtype, slab.features.tobytes()) for slab in table.slabs])
        last = self._last
        if last is None or last[0] != layout:
            last = self._last = (layout, _make_plan(self.tree, table))
        return last[1]


def _looked_up(answer: Array | None, leaves: Array, space: Space) -> Array:
    if answer is None:
        return leaves
    return answer[leaves] if space.is_host else space.xp.take(answer, leaves, axis=0)


def _in_threads(
    leaves: Callable[[int, int], HostArray], batches: list[tuple[int, int]], answer: HostArray, n_jobs: int | None
) -> HostArray:
    out = np.empty((batches[-1][1], *answer.shape[1:]), answer.dtype)
    with Team(thread_count(n_jobs)) as team:
        # The mode "clip" spares `take` a buffer.
        team.map(lambda batch: answer.take(leaves(*batch), 0, out[batch[0] : batch[1]], "clip"), batches)
    return out


def _as_floats(slab: Slab, part: Part, first: int, stop: int, space: Space) -> Array:
    """A part's (columns, rows) stretch of the matrix."""
    xp = space.xp

    def taken(array: Array) -> Array:
        rows = array[first:stop, :]
        if part.columns is None:
            return rows.T
        return rows.T[part.columns] if space.is_host else xp.take(rows, part.columns, axis=1).T

    values = taken(slab.values)
    if part.cuts is not None:
        values = xp.searchsorted(part.cuts, values[0, :])[None, :]
    values = xp.astype(values, xp.float64, copy=False)
    return values if slab.missing is None else xp.where(taken(slab.missing), xp.nan, values)


def _make_plan(tree: Tree, table: Table) -> Plan:
    space, xp = table.space, table.space.xp
    column, cut = np.zeros(len(tree.schema.columns), np.int64), tree.cut.copy()
    if len(table.slabs) == 1 and xp.isdtype(table.slabs[0].values.dtype, "real floating"):
        features = table.slabs[0].features
        column[features] = np.arange(len(features))
        return Plan(_routes(tree, column, cut, space), None, len(features))

    cut_feature = tree.feature.repeat(np.diff(tree.cut_edges))
    is_used, is_wide = np.zeros((2, len(column)), bool)
    is_used[tree.used_features] = is_wide[cut_feature[(abs(cut) >= WIDE) & np.isfinite(cut)]] = True
    parts, width = [], 0
    for position, slab in enumerate(table.slabs):
        is_ranked = is_wide[slab.features] & (slab.values.dtype in (xp.int64, xp.uint64))
        groups = [(is_used[slab.features] & ~is_ranked).nonzero()[0], *is_ranked.nonzero()[0][:, None]]
        for columns in (group for group in groups if len(group)):
            features, ladder = slab.features[columns], None
            if is_ranked[columns[0]]:
                cuts = (cut_feature == features[0]).nonzero()[0]
                ladder, cut[cuts] = _ranked(tree, cuts, np.int64 if slab.values.dtype == xp.int64 else np.uint64)
            taken = None if len(columns) == len(slab.features) else space.put(columns)
            parts.append(Part(position, taken, None if ladder is None else space.put(ladder)))
            column[features] = width + np.arange(len(features))
            width += len(features)
    return Plan(_routes(tree, column, cut, space), parts, width)


def _ranked(tree: Tree, cuts: HostArray, dtype: Any) -> tuple[HostArray, HostArray]:
    """Some cuts as a sorted ladder of integers, and each one's rung: x <= cut just if no more rungs are below x."""
    least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    floors = [math.floor(max(least - 1, min(tree.exact_cut(cut), most))) for cut in cuts]
    ladder = np.array(sorted({max(least, floor) for floor in floors}), dtype)
    rung = {floor: position for position, floor in enumerate(ladder.tolist())}
    return ladder, np.array([rung.get(floor, -1) for floor in floors], np.float64)


def _routes(tree: Tree, column: HostArray, cut: HostArray, space: Space) -> Routes:
    node, splits = np.arange(tree.node_count), tree.n_children > 0
    n_levels = np.diff(tree.level_edges)
    threshold, has_cut = np.full(tree.node_count, np.inf), splits & (n_levels == 0)
    threshold[has_cut] = cut[tree.cut_edges[:-1][has_cut]]
    flags = np.where(n_levels > 0, LOOKUP, tree.missing_branch)
    link = np.where(splits, tree.first_child << 32 | column[tree.feature * splits] << 2 | flags, node << 32)
    key = node.repeat(n_levels) << 32 | tree.level
    routes = (threshold, link, tree.level_edges, key, tree.level_branch, tree.missing_branch)
    return Routes(*(space.put(np.array(part)) for part in routes))
