"""Checks of the estimators' parameters, and their meaning as a grower's `Policy`."""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from arraytree.grow.grower import Policy
from arraytree.impurity import criterion_name
from arraytree.kernels.layout import Criterion
from arraytree.schema import Schema
from arraytree.search.choose import Splitter

CRITERIA = ("gini", "entropy", "log_loss", "misclassification", "gain_ratio")


def splitting_policy(
    criterion: Any, categorical_split: Any, max_intervals: Any, max_depth: Any, forced: tuple[int, ...] = ()
) -> Policy:
    """The policy that splits as these parameters say until nodes are pure."""
    by_ratio = choice("criterion", criterion, CRITERIA) == "gain_ratio"
    multiway = choice("categorical_split", categorical_split, ("subset", "multiway")) == "multiway"
    if not (_is_whole(max_intervals) and max_intervals >= 2):
        raise ValueError(f"max_intervals must be a whole number of at least 2; got {max_intervals!r}.")
    return Policy(
        Criterion.ENTROPY if by_ratio else Criterion[criterion_name(criterion).upper()],
        Splitter(multiway, int(max_intervals), by_ratio, forced),
        optional_count("max_depth", max_depth, 1),
    )


def cart_policy(model: Any, n_rows: int) -> Policy:
    """The policy that an estimator with CART's splitting and stopping parameters asks for."""
    return replace(
        splitting_policy(model.criterion, model.categorical_split, model.max_intervals, model.max_depth),
        min_size_to_split=_rows("min_samples_split", model.min_samples_split, 2, n_rows),
        min_size=_rows("min_samples_leaf", model.min_samples_leaf, 1, n_rows),
        min_weight_share=number("min_weight_fraction_leaf", model.min_weight_fraction_leaf, 0, 0.5),
        min_decrease=number("min_impurity_decrease", model.min_impurity_decrease, 0, math.inf),
        min_purity=number("min_purity", model.min_purity, 0, 1),
    )


def choice(name: str, value: Any, choices: tuple[Any, ...]) -> Any:
    if not (value is None or isinstance(value, (str, bool, np.bool_))) or value not in choices:
        *others, last = map(repr, choices)
        raise ValueError(f"{name} must be {', '.join(others)} or {last}; got {value!r}.")
    return value


def optional_count(name: str, value: Any, least: int) -> int | None:
    if value is not None and not (_is_whole(value) and value >= least):
        raise ValueError(f"{name} must be None or a whole number of at least {least}; got {value!r}.")
    return None if value is None else int(value)


def number(name: str, value: Any, least: float, most: float) -> float:
    given: Any = value
    if not isinstance(value, Real) or isinstance(value, bool) or not least <= given <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a number {span}; got {value!r}.")
    return float(min(given, 1e100))  # beyond any gain or count, and safe to multiply


def feature_positions(name: str, columns: Any, schema: Schema) -> tuple[int, ...]:
    """The positions of columns given by label or, if no column has that label, by position."""
    if columns is None:
        return ()
    if isinstance(columns, (str, Mapping, Set)) or not isinstance(columns, Iterable):
        raise TypeError(f"{name} must be a list of column names or positions; got {columns!r}.")
    names, positions = list(schema.names or ()), []
    for column in columns:
        if column not in names and not (_is_whole(column) and 0 <= column < len(schema.columns)):
            known = f"one of its names, such as {names[0]!r}, or " if names else ""
            raise ValueError(
                f"{name} has {column!r}, which is no column of X. Use {known}a position below {len(schema.columns)}."
            )
        positions.append(names.index(column) if column in names else int(column))
    return tuple(positions)


def _rows(name: str, value: Any, least: int, n_rows: int) -> int:
    if _is_whole(value) and value >= least:
        return min(int(value), n_rows + 1)
    if isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= 1:
        return max(least, math.ceil(float(value) * n_rows * (1 - 1e-12)))  # 0.07 of 100 is 7, however it rounds
    raise ValueError(
        f"{name} must be a whole number of at least {least}, or a float in (0, 1] for a share of the rows; "
        f"got {value!r}."
    )


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
