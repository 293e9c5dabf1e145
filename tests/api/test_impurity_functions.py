"""The functions of `arraytree.impurity`."""

import math

import numpy as np
import pandas as pd
import pytest

from arraytree import impurity
from arraytree.backend.spaces import home_of, to_host

FORMULAS = {
    "gini": lambda shares: 1 - sum(p * p for p in shares),
    "entropy": lambda shares: -sum(p * math.log2(p) for p in shares if p),
    "misclassification": lambda shares: 1 - max(shares),
}


def by_formula(criterion, counts):
    return FORMULAS[criterion]([count / sum(counts) for count in counts]) if sum(counts) else 0


@pytest.mark.parametrize(
    ("criterion", "values"),
    [("gini", [0, 0.278, 0.5]), ("entropy", [0, 0.650, 1]), ("misclassification", [0, 0.167, 0.5])],
)
def test_textbook_impurities(criterion, values, space):
    function, counts = getattr(impurity, criterion), space.put(np.array([[0, 6], [1, 5], [3, 3]]))
    together = function(counts)
    assert home_of(result=together) == space and together.dtype == space.xp.float64
    assert to_host(together).round(3).tolist() == values
    assert [round(function(counts[row, :]), 3) for row in range(3)] == values
    assert type(function(counts[0, :])) is float


@pytest.mark.parametrize(("children", "gain"), [([[5, 2], [1, 4]], 0.1286), ([[4, 3], [2, 3]], 0.0143)])
def test_textbook_gains(children, gain, space):
    assert round(impurity.gain(space.put(np.array(children))), 4) == gain


@pytest.mark.parametrize("criterion", FORMULAS)
def test_batches_of_gains_with_empty_children(criterion, space):
    splits = np.random.default_rng(0).choice([0, 0, 0, 1, 2.5], (40, 3, 3))
    splits[:, 0, 0] += 1
    expected = [
        by_formula(criterion, split.sum(axis=0)) - sum(c.sum() * by_formula(criterion, c) for c in split) / split.sum()
        for split in splits
    ]
    gains = to_host(impurity.gain(space.put(splits), criterion))
    assert gains == pytest.approx(expected, abs=1e-12)
    assert gains.min() >= 0


@pytest.mark.parametrize("scale", [5e-324, 1e-200, 5e307])
@pytest.mark.parametrize("criterion", FORMULAS)
def test_the_scale_does_not_matter(criterion, scale, space):
    counts = np.array([[3.0, 1], [0, 2]])
    assert impurity.gain(space.put(counts * scale), criterion) == pytest.approx(impurity.gain(counts, criterion))


def test_vanishing_counts():
    assert [impurity.gini([0, 0]), impurity.entropy([1, 1e-320]), impurity.gain([[0, 0], [0, 0]])] == [0, 0, 0]


def test_a_cross_tabulation_under_the_alias():
    assert impurity.gain(pd.crosstab([1, 1, 2, 2], [0, 0, 1, 1]), "log_loss") == 1


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("gini", [3], r"counts has shape \(\); pass one count for each class"),
        ("gini", [[]], r"counts has shape \(0,\)"),
        ("gini", [[1, -1]], "counts holds a negative"),
        ("gini", [["1", "2"]], "counts must be a regular array of numbers"),
        ("gini", [{"a": 1}], "counts must be a regular array of numbers"),
        ("entropy", [[1, np.nan]], "missing value"),
        ("entropy", [np.ma.array([1, 2], mask=[1, 0])], "missing value"),
        ("gain", [[[1, 2], [3]]], "children_counts must be a regular array"),
        ("gain", [[1, 2]], "children_counts has shape .* for each child"),
        ("gain", [[[1, 2]], "twoing"], "criterion must be 'gini', .* got 'twoing'"),
    ],
)
def test_bad_counts(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(impurity, function)(*arguments)
