"""``sample_weight`` and ``class_weight`` as one weight per row."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from arraytree.backend.primitives import bincount
from arraytree.backend.spaces import HOST, Array, HostArray, Space, to_host
from arraytree.columns.classes import Target, check_length
from arraytree.columns.objects import describe, families
from arraytree.columns.sources import read_vector


def read_weights(sample_weight: Any, class_weight: Any, target: Target, space: Space) -> Array | None:
    """The float64 product of both weights for each row, or None if neither is given. It may be the caller's array."""
    if sample_weight is None and class_weight is None:
        return None
    xp, weights, name = space.xp, None, "sample_weight"
    if sample_weight is not None:
        weights = _row_weights(sample_weight, target.codes.shape[0], space)
        _check_range(weights, name, space)
    if class_weight is not None:
        by_class = xp.take(space.put(_class_weights(class_weight, target, space)), target.codes)
        name = "class_weight" if weights is None else "sample_weight times class_weight"
        with np.errstate(over="ignore", under="ignore"):
            weights = by_class if weights is None else weights * by_class
        _check_range(weights, name, space)
    if not xp.max(weights) > 0:
        raise ValueError(f"{name} is zero for every row. Give at least one row a positive weight.")
    return weights


def _row_weights(sample_weight: Any, n_rows: int, space: Space) -> Array:
    if isinstance(sample_weight, Real) or getattr(sample_weight, "ndim", None) == 0:
        return space.full(n_rows, float(sample_weight), space.xp.float64)
    vector = read_vector(sample_weight, "sample_weight")
    check_length(vector.values, n_rows, "sample_weight", "weight")
    if vector.dtype_kind not in "biuf":
        raise TypeError("sample_weight holds values that are not numbers. Pass one number per row.")
    vector = vector.decoded()
    if vector.missing is not None:
        raise ValueError(
            "sample_weight has missing values (None, NaN or null). Give those rows a weight; 0 leaves them out."
        )
    return space.xp.astype(space.put(vector.values), space.xp.float64, copy=False)


def _class_weights(class_weight: Any, target: Target, space: Space) -> HostArray:
    """One weight for each class."""
    n_classes = len(target.classes)
    if isinstance(class_weight, str) and class_weight == "balanced":
        return target.codes.shape[0] / (n_classes * to_host(bincount(target.codes, n_classes, space)))
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict from label to weight, got {class_weight!r}.")
    labels = list(target.classes) if target.classes.dtype.kind in "mM" else target.classes.tolist()
    expected = families(labels)
    for key, weight in class_weight.items():
        if families([key]) != expected:
            raise ValueError(
                f"class_weight has the key {key!r}, but the labels in y are {describe(expected)}, such as "
                f"{labels[0]!r}. Use the labels themselves as keys."
            )
        if families([weight]) != {"numbers"}:
            raise TypeError(f"class_weight gives class {key!r} the weight {weight!r}. Use a number.")
    _check_range(np.array([0, *class_weight.values()], np.float64), "class_weight", HOST)
    if target.classes.dtype.kind in "mM":
        class_weight = {np.array(key, target.classes.dtype)[()]: weight for key, weight in class_weight.items()}
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)


def _check_range(weights: Array, name: str, space: Space) -> None:
    for extreme in (float(space.xp.min(weights)), float(space.xp.max(weights))):
        if not 0 <= extreme < np.inf:
            fault = (
                "NaN" if np.isnan(extreme) else "an infinite value" if extreme > 0 else f"a negative value, {extreme}"
            )
            raise ValueError(f"{name} contains {fault}. Weights must be finite and at least 0.")
