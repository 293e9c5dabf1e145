"""Grows a tree a level at a time: stop, search, split the cases, move the lists."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arraytree.backend.spaces import HOST, Array, HostArray
from arraytree.impurity import impurity_of
from arraytree.kernels.layout import Cases, Criterion, Level, Moves
from arraytree.lists.cases import Root, Sums, add_up, split_cases
from arraytree.lists.memory import Lists
from arraytree.search.choose import Splitter
from arraytree.search.splits import Splits
from arraytree.search.ties import MARGIN

CART = Splitter()
NEARLY = 1 - 1e-10  # a bound on weight that is met but for rounding is met


@dataclass(frozen=True)
class Policy:
    """How an algorithm splits, and when it stops."""

    criterion: Criterion = Criterion.GINI
    splitter: Callable[[Lists, Level, Array | None], Splits] = CART  # (lists, level, each node's least gain)
    max_depth: int | None = None
    min_size_to_split: int = 2  # cases
    min_size: int = 1  # cases in a branch
    min_weight_share: float = 0.0  # of the root's, in a branch
    min_decrease: float = 0.0  # gain times the node's share of the root's weight
    min_purity: float = 1.0
    cuts_at_seen_values: bool = False  # a threshold drops from the midpoint to the nearest training value


class Storey(NamedTuple):
    """The nodes of one level, on the host."""

    size: HostArray
    width: HostArray  # how many of `classes` and `totals` belong to each node
    classes: HostArray
    totals: HostArray
    total: HostArray
    unit: HostArray
    impurity: HostArray
    splits: Splits | None  # None if all are leaves


def grow(lists: Lists, root: Root, policy: Policy) -> list[Storey]:
    """The tree's levels, from the root down. The children of a level's nodes are the next level, in order."""
    cases, whole, put = root.cases, root.whole, root.cases.space.put
    omits_lowest = put(lists.facts.omits_lowest)
    criterion = policy.criterion.name.lower()
    storeys: list[Storey] = []
    moves: Moves | None = None
    while True:
        sums = add_up(cases, whole)
        impurity = impurity_of(sums.totals, sums.total, criterion, HOST)
        by_class = cases.classes.ravel()[cases.in_use], sums.totals.ravel()[cases.in_use]
        storeys.append(Storey(cases.sizes, cases.width, *by_class, sums.total, sums.unit, impurity, None))
        root_total = storeys[0].total[0] * storeys[0].unit[0] / sums.unit  # in each node's unit
        min_total = _min_total(sums, root_total, policy)
        is_open = _is_open(cases, sums, impurity, min_total, policy)
        if len(storeys) - 1 == policy.max_depth or not is_open.any():
            return storeys
        if moves is not None:
            moves.is_open[:] = is_open
            lists.advance(moves)
        min_gain = put(policy.min_decrease * root_total / sums.total) if policy.min_decrease else None
        level = Level(
            cases=cases,
            amount=sums.amount,
            totals=put(sums.totals),
            total=put(sums.total),
            size=put(cases.sizes),
            width=put(cases.width),
            second=put(cases.edges[:-1] + cases.counts[:, 0]),
            impurity=put(impurity),
            margin=put(MARGIN * impurity),
            min_total=put(min_total),
            unit=put(sums.unit * root.scale),
            depth=len(storeys) - 1,
            min_size=policy.min_size,
            omits_lowest=omits_lowest,
            criterion=policy.criterion,
        )
        splits = policy.splitter(lists, level, min_gain)
        if not splits.n_branches.any():
            return storeys
        moves = split_cases(cases, sums, splits.marks, splits.n_branches, splits.rest, lists.engine)
        splits.marks = None
        storeys[-1] = storeys[-1]._replace(splits=splits)
        cases, whole = moves.after, whole and moves.copies is None


def _min_total(sums: Sums, root_total: HostArray, policy: Policy) -> HostArray:
    if not policy.min_weight_share:
        return np.ones_like(sums.total)
    least = np.ceil(policy.min_weight_share * NEARLY * root_total)
    return np.clip(least, 1, sums.total).astype(np.int64)


def _is_open(cases: Cases, sums: Sums, impurity: HostArray, min_total: HostArray, policy: Policy) -> HostArray:
    is_open = (impurity > 0) & (cases.sizes >= max(policy.min_size_to_split, 2 * policy.min_size))
    if policy.min_weight_share:
        is_open &= sums.total - min_total >= min_total
    if policy.min_purity < 1:
        is_open &= sums.totals.max(axis=1) < policy.min_purity * NEARLY * sums.total
    return is_open
