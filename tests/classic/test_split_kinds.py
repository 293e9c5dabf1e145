"""Multiway and interval splits, gain ratio, forced columns and ID3, against a search of every split."""

import numpy as np
import pytest
from support.naive_splits import WiderProblem, check_wider_tree
from support.tables import patterned_problem, random_parameters

import arraytree as at

CRITERIA = ["gini", "entropy", "misclassification", "gain_ratio"]


def seeds(route, most):
    return range(most if route in ("portable", "kernels") else 2)


def kinds_of_split(seed):
    rng = np.random.default_rng([seed, 3])
    return {
        "criterion": CRITERIA[rng.integers(4)],
        "categorical_split": ["subset", "multiway"][rng.integers(2)],
        "max_intervals": [2, 3, 4, 50][rng.integers(4)],
    }


def check(model, seed, params, route):
    columns, frame, y, weight = patterned_problem(seed, 90 if route in ("portable", "kernels") else 25)
    if "attribute_order" in params:
        params["attribute_order"] = [feature % len(columns) for feature in params["attribute_order"]]
        model.set_params(attribute_order=[frame.columns[feature] for feature in params["attribute_order"]])
    leaves = check_wider_tree(model.fit(frame, y, weight).tree_, WiderProblem(columns, y.tolist(), weight, params))
    assert model.apply(frame)[list(leaves)].tolist() == list(leaves.values())


def test_cart_with_every_kind_of_split(route):
    for seed in seeds(route, 60):
        params = random_parameters(seed) | kinds_of_split(seed)
        check(at.DecisionTreeClassifier(**params), seed, params, route)


def test_hunt_with_forced_columns(route):
    for seed in seeds(route, 30):
        params = kinds_of_split(seed + 100) | {"attribute_order": [seed // 2, seed // 3, seed][: 1 + seed % 3]}
        params["min_weight_fraction_leaf"] = 0.1 * (seed % 5 == 0)
        check(at.HuntClassifier(**params), seed + 100, params, route)


def test_id3(route):
    params = {"criterion": "entropy", "categorical_split": "multiway", "least_gain": 1e-6}
    for seed in seeds(route, 16):
        check(at.ID3Classifier(), seed + 200, params, route)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("odd_ones", ["missing", "zeros"])
def test_a_range_for_each_stripe(criterion, odd_ones, route):
    x = [*range(1, 61), *[None if odd_ones == "missing" else 0] * 50]
    y = [0] * 25 + [1] * 20 + [0] * 15 + [2] * 50
    for most, n_branches in [(3, 3), (9, 4)]:
        params = {"criterion": criterion, "max_intervals": most, "max_depth": 1}
        model = at.DecisionTreeClassifier(**params).fit([[value] for value in x], y)
        check_wider_tree(model.tree_, WiderProblem([x], y, None, params))
        assert model.get_n_leaves() == n_branches
    assert model.score([[value] for value in x], y) == 1


@pytest.mark.parametrize(("n_copies", "n_branches"), [(1, 2), (5, 3)])
def test_a_further_cut_needs_enough_rows_whatever_they_weigh(n_copies, n_branches, route):
    X, y = np.repeat([[0], [1], [1], [1], [2], [2], [2]], n_copies, axis=0), np.repeat([2, 0, 0, 0, 1, 1, 0], n_copies)
    model = at.DecisionTreeClassifier(criterion="entropy", max_intervals=3, max_depth=1)
    for weight in (1e-3, 1e3):
        assert model.fit(X, y, np.full(len(y), weight)).get_n_leaves() == n_branches
