"""Small inputs of the kinds that break tree learners."""

import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import arraytree as at

pytestmark = pytest.mark.usefixtures("route")
BIGGEST = np.iinfo(np.int64).max


def column(values, dtype=None):
    return np.array(values, dtype)[:, None]


def fit(X, y, weight=None, **params):
    return at.DecisionTreeClassifier(**params).fit(X, y, weight)


@pytest.mark.parametrize(
    "X",
    [
        column([1e-9, 5e-8]),
        column([1, 1 + 1e-9]),
        column([1, np.nextafter(1, 2)]),
        column([1, np.nextafter(np.float32(1), 2)], np.float32),
        column([0, 5e-324]),
        column([1e-45, 3e-45], np.float32),
        column([2**60, 2**60 + 1]),
        column([BIGGEST - 1, BIGGEST]),
        column([-BIGGEST - 1, BIGGEST]),
        column([2**64 - 2, 2**64 - 1], np.uint64),
        column(["2024-01-01T00:00:00", "2024-01-01T00:00:30"], "datetime64[ns]"),
        column([1.5e308, 1.7e308]),
        column([1, np.inf]),
        column([-np.inf, 1]),
        column([-np.inf, np.inf]),
        column([False, True]),
    ],
    ids=lambda X: str(X.ravel().tolist()),
)
def test_neighbours_are_separated(X):
    model = fit(X, [0, 1])
    assert model.get_n_leaves() == 2
    assert model.predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32, np.uint64])
def test_unsigned_columns_and_labels(dtype):
    values = np.array([3, 3, 9, 9, np.iinfo(dtype).max, np.iinfo(dtype).max], dtype)
    for model in (at.DecisionTreeClassifier(), at.C45Classifier()):
        assert model.fit(values[:, None], values).score(values[:, None], values) == 1


def test_signed_zeros_are_one_value():
    assert fit(column([-0.0, 0.0]), [0, 1]).get_n_leaves() == 1
    assert fit(column([-0.0, 0.0, 0.5, -0.5], np.float32), [0, 1, 1, 0]).get_n_leaves() == 3


@pytest.mark.parametrize("trained", [np.float32, np.float64])
@pytest.mark.parametrize("asked", [np.float32, np.float64])
def test_left_exactly_when_at_most_the_threshold(trained, asked):
    model = fit(column([0.2, 0.4], trained), [0, 1])
    assert model.tree_.threshold[0] == 0.3
    x = np.array([np.nextafter(asked(0.3), asked(0)), 0.3, np.nextafter(asked(0.3), asked(1))], asked)
    assert model.predict(x[:, None]).tolist() == [int(value > 0.3) for value in x.tolist()]


def test_large_integers_are_compared_exactly_whatever_was_trained():
    on_floats = fit(column([2.0**60 - 1024, 2.0**60 + 1024]), [0, 1])
    assert on_floats.tree_.threshold[0] == 2**60
    assert on_floats.predict(column([2**60, 2**60 + 1])).tolist() == [0, 1]
    on_integers = fit(column([2**60 + 200, 2**60 + 202]), [0, 1])
    assert on_integers.predict(column([2.0**60, 2.0**60 + 256])).tolist() == [0, 1]
    assert fit(column([-(2**62), -(2**61)]), [0, 1]).predict(column([0], np.uint64)).tolist() == [1]


@pytest.mark.parametrize(("low", "high", "cut"), [(0.001, 0.003, 0.002), (-0.1, 0.3, 0.1), (1e-30, 5e-30, 3e-30)])
def test_thresholds_are_short_decimals(low, high, cut):
    assert at.export_text(fit(column([low, high]), [0, 1])).startswith(f"feature_0 <= {cut}:")


def test_missing_against_present():
    model = fit(column([1, 2, np.nan, np.nan]), [0, 0, 1, 1])
    assert at.export_text(model).splitlines()[:2] == ["feature_0 is present: 0 (2/2)", "feature_0 is missing: 1 (2/2)"]
    assert model.predict(column([np.inf, np.nan])).tolist() == [0, 1]


def test_missing_values_follow_the_learned_direction():
    assert fit(column([1, 2, 3, np.nan]), [0, 1, 1, 0]).predict(column([np.nan])).tolist() == [0]


def test_unseen_missing_values_take_the_heavier_branch():
    assert fit(column([0, 1, 1]), [0, 1, 1], [5, 1, 1]).predict(column([np.nan])).tolist() == [0]


def test_rows_of_zero_weight_do_not_place_thresholds():
    assert fit(column([0, 1, 10]), [0, 1, 1], [1, 0, 1]).tree_.threshold[0] == 5


def test_a_class_of_zero_weight_keeps_its_column():
    model = fit(column([0, 1, 2, 3]), [0, 1, 2, 2], [0, 1, 1, 1])
    assert model.predict_proba(column([0, 3])).tolist() == [[0, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize("weight", [[1e-200] * 4, [1e200] * 4, [1e200, 1e-200, 1e-200, 1e200], [1e307, 2e307] * 2])
def test_extreme_weights(weight):
    model = fit(column([0, 1, 2, 3]), [0, 0, 1, 1], weight)
    assert model.predict(column([0, 1, 2, 3])).tolist() == [0, 0, 1, 1]
    assert model.feature_importances_.tolist() == [1]


def test_a_light_class_is_still_found():
    model = fit(column(range(50)), np.arange(50) >= 40, np.where(np.arange(50) >= 40, 1e-15, 1))
    assert model.tree_.cut.tolist() == [39.5]


@pytest.mark.parametrize("weight", [[0.1] * 6, [0.1, 0.2, 0.3, 0.3, 0.1, 0.2]])
def test_a_bound_met_exactly(weight):
    assert fit(column(range(6)), [0, 0, 0, 1, 1, 1], weight, min_weight_fraction_leaf=0.5).tree_.threshold[0] == 2.5


def test_tied_classes_go_to_the_first_whatever_the_rounding():
    assert fit(column([0, 0, 0]), [1, 1, 0], [0.1, 0.2, 0.3]).predict(column([0])).tolist() == [0]


def test_weight_for_an_absent_class():
    model = fit(column([0, 1]), [0, 1], class_weight={0: 1, 1: 2, 2: 5})
    assert model.tree_.weighted_n_node_samples.tolist() == [3, 1, 2]


def test_importances():
    model = fit(np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], 10, axis=0), np.repeat([0, 0, 0, 1], 10))
    assert model.feature_importances_ == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize("criterion", ["gini", "entropy", "misclassification"])
def test_splits_of_zero_gain_learn_xor(criterion):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert fit(X, y, criterion=criterion).score(X, y) == 1
    assert fit(X, y, criterion=criterion, max_depth=1).feature_importances_.tolist() == [0, 0]


def test_ties_go_to_the_first_column():
    assert fit([[0, 0], [1, 1]], [0, 1]).tree_.feature[0] == 0


def test_levels_without_a_branch_go_the_way_of_missing_values():
    X = pd.DataFrame({"x": pd.Categorical(["a", "a", "c"], list("abcd"))})
    assert fit(X, [0, 0, 1]).predict(pd.DataFrame({"x": ["b", "d", "z", None, "c"]})).tolist() == [0, 0, 0, 0, 1]


def test_ordered_categories_split_by_their_order():
    X = pd.DataFrame({"size": pd.Categorical(["S", "M", "L", "L"], ["S", "M", "L"], ordered=True)})
    model = fit(X, [0, 1, 0, 0], max_depth=1)
    assert at.export_text(model).startswith("size <= 'M': 0 (1/2)\nsize > 'M' *: 0 (2/2)")


def test_text_that_looks_like_numbers():
    assert fit([["01"], ["1"]], [0, 1]).predict([["1"], ["01"]]).tolist() == [1, 0]


@pytest.mark.parametrize("names", [["a", "b"], [5, 3]])
def test_columns_are_matched_by_name(names):
    X = pd.DataFrame([[0, 1], [1, 0]], columns=names)
    model = fit(X, [0, 1])
    assert model.predict(X[names[::-1]]).tolist() == [0, 1]
    with pytest.raises(ValueError, match=str(names[0])):
        model.predict(X[names[1:]])


def test_time_units_may_change():
    days = ["2024-01-01", "2024-01-03", "NaT"]
    model = fit(column(days, "datetime64[ns]"), [0, 1, 0])
    assert model.predict(column(days, "datetime64[us]")).tolist() == [0, 1, 0]
    assert at.export_text(model).startswith("feature_0 <= 2024-01-02 or missing: 0 (2/2)")


def test_columns_that_are_all_missing_or_constant():
    X = pd.DataFrame({"a": [None] * 3, "b": [np.nan] * 3, "c": ["x"] * 3, "d": [2] * 3})
    assert fit(X, [0, 1, 1]).predict(X).tolist() == [1, 1, 1]
    assert fit(X.assign(e=pd.array([1, pd.NA, 3])), [0, 1, 1]).tree_.feature[0] == 4


@pytest.mark.parametrize("y", [pd.array([2**60, 2**60 + 1]), [False, True], np.array([3, 4], object), ["a", "b"]])
def test_labels_keep_their_type(y):
    predicted = fit(column([0, 1]), y).predict(column([0, 1])).tolist()
    assert predicted == list(y)
    assert isinstance(predicted[0], bool) == isinstance(y[0], bool)


def test_arguments_are_left_alone():
    X, y, weight = np.array([[3.0, 1], [1, np.nan], [2, 0]]), np.array([1, 0, 1]), np.array([0.5, 2, 1])
    for array in (X, y, weight):
        array.setflags(write=False)
    assert fit(X, y, weight, class_weight="balanced").predict(X).tolist() == [1, 0, 1]


def test_one_class():
    model = fit(column([0, 1]), [7, 7])
    assert (model.predict(column([5])).tolist(), model.predict_proba(column([5])).tolist()) == ([7], [[1]])
    assert (model.get_depth(), model.get_n_leaves(), model.feature_importances_.tolist()) == (0, 1, [0])
    assert at.export_text(model).startswith("all rows: 7 (2/2)")


def test_an_empty_batch():
    model, X = fit(column([0, 1]), ["a", "b"]), np.empty((0, 1))
    assert (model.predict(X).shape, model.predict_proba(X).shape, model.apply(X).shape) == ((0,), (0, 2), (0,))


def test_log_probabilities():
    model = fit(column([0, 1, 1]), [0, 0, 1])
    assert model.predict_log_proba(column([0, 1])).tolist() == [[0, -math.inf], [math.log(0.5)] * 2]


def test_a_deep_tree(route):
    n_rows = {
        "kernels": 10_000,
        "portable": 1500,
    }.get(route, 30)
    X, y = column(range(n_rows)), np.arange(n_rows) % 2
    model = pickle.loads(pickle.dumps(copy.deepcopy(fit(X, y))))
    assert model.get_depth() == n_rows - 1
    assert model.score(X, y) == 1
    assert len(at.export_text(model)) < 500 * n_rows
