"""`ConfusionMatrix`: its counts and scores, sums, printing and pickling."""

import pickle

import numpy as np
import pandas as pd
import pytest

from arraytree import metrics
from arraytree.backend.spaces import home_of, to_host
from arraytree.metrics import ConfusionMatrix, UndefinedMetricWarning


def test_counts_and_scores_per_class(space):
    table = ConfusionMatrix(space.put(np.array([[5, 1, 0], [2, 3, 1], [0, 0, 4]])), labels=[7, 3, 5])
    expected = {
        "labels": [7, 3, 5],
        "tp": [5, 3, 4],
        "fn": [1, 3, 0],
        "fp": [2, 1, 1],
        "tn": [8, 9, 11],
        "support": [6, 6, 4],
        "precision": [5 / 7, 3 / 4, 4 / 5],
        "recall": [5 / 6, 3 / 6, 1],
        "specificity": [8 / 10, 9 / 10, 11 / 12],
        "f1": [10 / 13, 6 / 10, 8 / 9],
    }
    for name, values in expected.items():
        assert home_of(result=getattr(table, name)) == space
        assert to_host(getattr(table, name)).tolist() == values, name
    assert table.accuracy == 0.75
    assert to_host(table.fbeta(0)).tolist() == expected["precision"]
    assert to_host(table.normalized()).diagonal().tolist() == expected["recall"]
    assert to_host(table.normalized("pred")).diagonal().tolist() == expected["precision"]


@pytest.mark.parametrize("n_classes", [6, 400])
@pytest.mark.parametrize("weighted", [False, True])
def test_batches_add_up_to_the_whole(space, n_classes, weighted):
    rng = np.random.default_rng(n_classes)
    true, pred = np.sort(rng.integers(0, n_classes, 900)), rng.integers(-1, n_classes, 900)
    weights = rng.integers(0, 4, 900) / 2

    def count(rows):
        sample_weight = weights[rows] if weighted else None
        return ConfusionMatrix.from_predictions(space.put(true[rows]), pred[rows], sample_weight=sample_weight)

    total = sum(count(rows) for rows in (slice(2), slice(2, 5), slice(5, 600), slice(600, None)))
    assert total == count(slice(None))
    assert total != count(slice(899)) + count(slice(None))
    assert home_of(matrix=total.matrix) == space


def test_a_sum_goes_by_label():
    left, right = ConfusionMatrix([[1, 2], [3, 4]], ["y", "n"]), ConfusionMatrix([[10, 20], [30, 40]], ["n", "y"])
    assert left + right == ConfusionMatrix([[41, 32], [23, 14]], ["y", "n"])
    assert left + ConfusionMatrix([[0.5]], ["a"]) == ConfusionMatrix([[0.5, 0, 0], [0, 4, 3], [0, 2, 1]], list("any"))
    with pytest.raises(ValueError, match=r"the left matrix holds strings.*the right matrix holds numbers"):
        left + ConfusionMatrix([[1]])
    with pytest.raises(TypeError):
        left + 1


def test_a_sum_too_large_for_integers_becomes_floats():
    assert sum([ConfusionMatrix([[2**61]])] * 8).matrix.tolist() == [[2.0**64]]


def test_labels_choose_the_rows(space):
    true, pred = space.put(np.array([0, 1, 2, 900])), space.put(np.array([0, 2, 2, 900]))
    assert ConfusionMatrix.from_predictions(true, pred, labels=[2, 0]) == ConfusionMatrix([[1, 0], [0, 1]], [2, 0])
    empty = ConfusionMatrix.from_predictions(true, pred, labels=[5], zero_division=np.nan)
    assert np.asarray(empty + empty).tolist() == [[0]]
    assert np.isnan(empty.accuracy)


def test_declared_levels_of_either_side_are_classes():
    true, pred = pd.Categorical(["b"], categories=["c", "b"]), pd.Categorical(["b"], categories=["b", "a"])
    table = ConfusionMatrix.from_predictions(true, pred)
    assert table.labels.tolist() == ["a", "b", "c"]
    with pytest.warns(UndefinedMetricWarning, match="Specificity is ill-defined"):
        assert table.specificity.tolist() == [1, 0, 1]


def test_printing():
    table = ConfusionMatrix.from_predictions(["no", "no", "yes"], ["no", "no", "no"], sample_weight=[0.1, 0.2, 1000])
    assert str(table).splitlines() == [
        "true \\ predicted      no  yes",
        "no                   0.3  0.0",
        "yes               1000.0  0.0",
    ]


def test_report_is_the_functions():
    true, pred = np.random.default_rng(0).integers(0, 3, (2, 40))
    assert ConfusionMatrix.from_predictions(true, pred).report() == metrics.classification_report(true, pred)


def test_it_shares_no_memory_with_inputs_or_results():
    y, labels, weights = np.arange(500), np.arange(500), np.ones(500)
    table = ConfusionMatrix.from_predictions(y, y, labels=labels, sample_weight=weights)
    for array in (y, labels, weights, table.labels, table.matrix, table.tp, table.fn, table.fp, table.tn):
        array[...] = 9
    assert table == ConfusionMatrix(np.eye(500))
    assert table.f1.min() == table.specificity.min() == 1


def test_a_pickle_loads_on_the_host(space):
    table = ConfusionMatrix(space.put(np.array([[1, 0], [2, 0]])), ["a", "b"], zero_division=1)
    loaded = pickle.loads(pickle.dumps(table))
    assert loaded == table
    assert loaded.precision.tolist() == [1 / 3, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"matrix": [[1, 2]]}, r"square table.*\(1, 2\)"),
        ({"matrix": [[-1]]}, "matrix contains a negative value"),
        ({"matrix": [[1]], "labels": [0, 1]}, "labels has 2 entries but matrix has 1 rows"),
        ({"matrix": [[1]], "zero_division": "zero"}, "zero_division must be"),
    ],
)
def test_bad_tables_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ConfusionMatrix(**arguments)
