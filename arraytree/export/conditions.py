"""The condition on each branch of a tree, in words. Every output takes its words from here."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from arraytree.schema import Column, Kind
from arraytree.tree.nodes import Tree

DEFAULT_MARK = "*"


class Wording:
    """Words for one tree. `decimals` rounds thresholds for display; None prints them in full."""

    def __init__(self, tree: Tree, feature_names: Sequence[Any] | None = None, decimals: int | None = None) -> None:
        self._tree, self._names, self._decimals = tree, feature_names, decimals

    def conditions(self, node: int) -> list[str]:
        """What holds on each branch of a node.

        The branch for missing values says so if training had any in the column, and is marked otherwise.
        """
        tree = self._tree
        feature, default = int(tree.feature[node]), int(tree.missing_branch[node])
        name = plain(tree.schema.name(feature) if self._names is None else self._names[feature])
        column = tree.schema.columns[feature]
        tests = self._subsets(node, column) if column.kind == Kind.CATEGORICAL else self._ranges(node, column)
        if not tests[default]:
            tests[default] = "{} is missing"
        else:
            tests[default] += " or missing" if tree.has_missing[feature] else f" {DEFAULT_MARK}"
        return [test.replace("{}", name, 1) for test in tests]

    def _subsets(self, node: int, column: Column) -> list[str]:
        tree = self._tree
        span = slice(tree.level_edges[node], tree.level_edges[node + 1])
        groups: list[list[str]] = [[] for _ in tree.children(node)]
        for level, branch in zip(tree.level[span].tolist(), tree.level_branch[span].tolist(), strict=True):
            groups[branch].append(quoted(column.levels[level]))
        return [
            "" if not group else "{} = " + group[0] if len(group) == 1 else "{} in {" + ", ".join(group) + "}"
            for group in groups
        ]

    def _ranges(self, node: int, column: Column) -> list[str]:
        cut = self._tree.exact_cut(self._tree.cut_edges[node])
        if cut == math.inf:
            return ["{} is present", ""]
        if column.kind == Kind.BOOLEAN:
            return ["{} = False", "{} = True"]
        return ["{} <= " + self._threshold(cut, column), "{} > " + self._threshold(cut, column)]

    def _threshold(self, cut: float, column: Column) -> str:
        if column.kind == Kind.ORDERED:
            return quoted(column.levels[math.floor(cut)])
        if column.kind == Kind.DATETIME:
            moment = np.array(int(cut)).astype(f"datetime64[{column.unit}]")
            return str(np.datetime_as_string(moment, "auto", "naive" if column.time_zone is None else "UTC"))
        if column.kind == Kind.DURATION:
            return _duration(int(cut), column.unit)
        if isinstance(cut, int) or (cut.is_integer() and abs(cut) < 2**64):
            return str(int(cut))
        return repr(cut) if self._decimals is None else f"{cut:.{self._decimals}f}"


def plain(name: Any) -> str:
    """A name or label as it is, unless that would hide or break something."""
    text = str(name)
    return text if text and text.isprintable() and text == text.strip() else repr(text)


def quoted(level: Any) -> str:
    return repr(level) if isinstance(level, str) else plain(level)


def _duration(ticks: int, unit: str) -> str:
    """In the largest unit that keeps it whole."""
    span = np.array(ticks).astype(f"timedelta64[{unit}]")
    if unit in ("Y", "M"):
        return str(span)
    larger = (span.astype(f"timedelta64[{name}]") for name in ("D", "h", "m", "s", "ms", "us", "ns"))
    return str(next((rounded for rounded in larger if rounded == span), span))
