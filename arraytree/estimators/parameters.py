"""Checks of the estimators' parameters, and their meaning as a grower's `Policy`."""

import math
from numbers import Integral, Real
from typing import Any

from arraytree.grow.grower import Policy
from arraytree.impurity import criterion_name
from arraytree.kernels.layout import Criterion


def cart_policy(model: Any, n_rows: int) -> Policy:
    """The policy that an estimator with CART's criterion and stopping parameters asks for."""
    return Policy(
        criterion=Criterion[criterion_name(model.criterion).upper()],
        max_depth=optional_count("max_depth", model.max_depth, 1),
        min_size_to_split=_rows("min_samples_split", model.min_samples_split, 2, n_rows),
        min_size=_rows("min_samples_leaf", model.min_samples_leaf, 1, n_rows),
        min_weight_share=number("min_weight_fraction_leaf", model.min_weight_fraction_leaf, 0, 0.5),
        min_decrease=number("min_impurity_decrease", model.min_impurity_decrease, 0, math.inf),
        min_purity=number("min_purity", model.min_purity, 0, 1),
    )


def optional_count(name: str, value: Any, least: int) -> int | None:
    if value is not None and not (_is_whole(value) and value >= least):
        raise ValueError(f"{name} must be None or a whole number of at least {least}; got {value!r}.")
    return None if value is None else int(value)


def number(name: str, value: Any, least: float, most: float) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not least <= float(value) <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a number {span}; got {value!r}.")
    return float(value)


def _rows(name: str, value: Any, least: int, n_rows: int) -> int:
    if _is_whole(value) and value >= least:
        return min(int(value), n_rows + 1)
    if isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= 1:
        return max(least, math.ceil(float(value) * n_rows))
    raise ValueError(
        f"{name} must be a whole number of at least {least}, or a float in (0, 1] for a share of the rows; "
        f"got {value!r}."
    )


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
