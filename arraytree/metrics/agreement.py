"""Agreement beyond chance. Counts become shares before they are multiplied, so no weights overflow."""

import math
from typing import Any, Literal

from arraytree.backend.gpu import on_input_device
from arraytree.backend.spaces import HostArray
from arraytree.metrics.confusion import select
from arraytree.metrics.inputs import read_pairs
from arraytree.metrics.outcomes import check_choice, warn


@on_input_device
def matthews_corrcoef(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The correlation of true and predicted classes, from -1 to 1; 0 if either side has a single class.

    >>> matthews_corrcoef([0, 0, 1, 1], [1, 1, 0, 0])
    -1.0
    """
    outcomes = read_pairs(y_true, y_pred, sample_weight)[0].outcomes()
    total = outcomes.support.sum()
    tp, fp, fn = outcomes.tp / total, outcomes.fp / total, outcomes.fn / total
    true, pred = tp + fn, tp + fp
    spread = math.sqrt(_disagreement(true, true) * _disagreement(pred, pred))
    return min(1.0, max(-1.0, (_disagreement(true, pred) - float(fn.sum())) / spread)) if spread else 0.0


@on_input_device
def cohen_kappa_score(
    y1: Any,
    y2: Any,
    *,
    labels: Any = None,
    weights: Literal["linear", "quadratic"] | None = None,
    sample_weight: Any = None,
    replace_undefined_by: float = math.nan,
) -> float:
    """One minus the disagreement of two raters over the disagreement expected by chance.

    `weights` makes a disagreement cost the distance between the two labels' positions, or its square. Rows with a
    label outside `labels` are left out. If no disagreement is expected, it warns and gives `replace_undefined_by`.

    >>> cohen_kappa_score(["no", "no", "yes", "yes"], ["no", "yes", "yes", "yes"])
    0.5
    """
    check_choice("weights", weights, ("linear", "quadratic", None))
    pairs = select(read_pairs(y1, y2, sample_weight, ("y1", "y2"))[0], labels, "y1")
    outcomes = pairs.outcomes()
    total = float(outcomes.support.sum()) or 1.0
    expected = _disagreement(outcomes.support / total, (outcomes.tp + outcomes.fp) / total, weights)
    if expected == 0:
        warn(
            "Cohen's kappa is undefined when y1 and y2 have fewer than two labels between them (within labels), "
            f"and is set to replace_undefined_by={replace_undefined_by}."
        )
        return replace_undefined_by
    xp = pairs.space.xp
    distance = xp.astype(xp.abs(pairs.true - pairs.pred), xp.float64)
    cost = xp.sign(distance) if weights is None else distance if weights == "linear" else distance**2
    shares = 1 / total if pairs.weights is None else xp.astype(pairs.weights, xp.float64) / total
    return 1 - float(xp.sum(cost * shares)) / expected  # device-to-host read


def _disagreement(first: HostArray, second: HostArray, weights: str | None = None) -> float:
    """The expected cost of independent draws from two distributions over the classes, in linear time.

    Every term is non-negative, so a rare class is not lost to cancellation.
    """
    cost = 0.0
    for lower, upper in ((first, second), (second, first)):
        # reach[j] becomes the sum over i <= j of lower[i] times the cost of the distance from i to j + 1.
        reach = lower.cumsum()
        if weights is not None:
            reach = reach.cumsum()
        if weights == "quadratic":
            reach = 2 * reach.cumsum() - reach  # d * d is twice the d-th triangular number, less d
        cost += float(reach[:-1] @ upper[1:])
    return cost
