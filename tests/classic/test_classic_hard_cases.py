"""Small inputs of the kinds that break tree learners, for Hunt, ID3, C4.5 and the wider kinds of split."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import arraytree as at

pytestmark = pytest.mark.usefixtures("route")
BIGGEST = np.iinfo(np.int64).max
MODELS = {
    "hunt": at.HuntClassifier(criterion="gain_ratio", categorical_split="multiway", max_intervals=3),
    "id3": at.ID3Classifier(),
    "c45": at.C45Classifier(),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


def column(values, dtype=None):
    return np.array(values, dtype)[:, None]


def fit(model, X, y, weight=None):
    """Each row four times, which is enough for C4.5 to keep a split."""
    rows = np.arange(len(y)).repeat(4)
    X = X.iloc[rows] if isinstance(X, pd.DataFrame) else np.array(X)[rows]
    return model.fit(X, pd.Series(y).iloc[rows], None if weight is None else np.array(weight)[rows])


def lines(model):
    """The printed branches, without the mark of the way for missing values, which C4.5 does not have."""
    return at.export_text(model).split("\n\n")[0].replace(" *:", ":").splitlines()


NEIGHBOURS = [
    column([1e-9, 5e-8]),
    column([1, np.nextafter(1, 2)]),
    column([0, 5e-324]),
    column([1e-45, 3e-45], np.float32),
    column([BIGGEST - 1, BIGGEST]),
    column([2**64 - 2, 2**64 - 1], np.uint64),
    column(["2024-01-01T00:00:00", "2024-01-01T00:00:30"], "datetime64[ns]"),
    column([1.5e308, 1.7e308]),
    column([1, np.inf]),
    column([-np.inf, 1]),
    column([-np.inf, np.inf]),
    column([False, True]),
    column(["01", "1"]),
]


def test_neighbours_are_separated(model, route):
    for X in NEIGHBOURS[:: 4 if route == "strict" else 1]:
        assert fit(model, X, [0, 1]).get_n_leaves() == 2, X
        assert model.predict(X).tolist() == [0, 1], X


@pytest.mark.parametrize("values", [[2**60, 2**60 + 1, 2**60 + 2], [-np.inf, 0, np.inf], [1e-9, 2e-9, 3e-9]])
def test_three_neighbours_get_three_ranges(values):
    model = fit(at.HuntClassifier(max_intervals=3), column(values), [0, 1, 2])
    assert (model.get_depth(), model.predict(column(values)).tolist()) == (1, [0, 1, 2])


def test_signed_zeros_are_one_value(model):
    assert fit(model, column([-0.0, 0.0]), [0, 1]).get_n_leaves() == 1


@pytest.mark.parametrize("asked", [np.float32, np.float64])
def test_left_exactly_when_at_most_the_threshold(model, asked):
    cut = 0.2 if isinstance(model, at.C45Classifier) else 0.3
    assert lines(fit(model, column([0.2, 0.4]), [0, 1]))[0] == f"feature_0 <= {cut}: 0 (4/4)"
    x = np.array([np.nextafter(asked(cut), asked(0)), cut, np.nextafter(asked(cut), asked(1))], asked)
    assert model.predict(x[:, None]).tolist() == [int(value > cut) for value in x.tolist()]


@pytest.mark.parametrize("name", ["hunt", "id3"])
def test_missing_values_without_sharing(name):
    model, missing = clone(MODELS[name]), column([np.nan])
    assert lines(fit(model, column([1, 2, np.nan]), [0, 0, 1]))[1] == "feature_0 is missing: 1 (4/4)"
    assert lines(fit(model, column(["a", "b", None]), [0, 0, 1]))[2] == "feature_0 is missing: 1 (4/4)"
    assert model.predict([["z"]]).tolist() == [1]
    assert fit(model, column([1, 2, 3, np.nan]), [0, 1, 1, 0]).predict(missing).tolist() == [0]
    assert fit(model, column([0, 1, 1]), [0, 1, 1], [5, 1, 1]).predict(missing).tolist() == [0]


def test_c45_shares_a_missing_value_by_weight():
    model, missing = fit(at.C45Classifier(), column([0, 1, 1]), [0, 1, 1], [6, 1, 1]), column([np.nan])
    assert (model.predict_proba(missing).tolist(), model.apply(missing).tolist()) == ([[0.75, 0.25]], [0])


def test_rows_of_zero_weight_do_not_place_thresholds(model):
    fit(model, column([0, 1, 10]), [0, 1, 1], [1, 0, 1])
    assert model.tree_.cut.tolist() == [0 if isinstance(model, at.C45Classifier) else 5]


@pytest.mark.parametrize("weight", [[1e-200] * 4, [1e200] * 4, [1e200, 1e-200, 1e-200, 1e200], [1e307, 2e307] * 2])
def test_extreme_weights(model, weight):
    X = column([0, 1, 2, 3])
    assert model.fit(X, [0, 0, 1, 1], weight).predict(X[[0, 3]]).tolist() == [0, 1]
    assert model.feature_importances_.tolist() == [1]


def test_weight_for_an_absent_class(model):
    fit(model.set_params(class_weight={0: 1, 1: 2, 2: 5}), column([0, 1]), [0, 1])
    assert model.tree_.weighted_n_node_samples.tolist() == [12, 4, 8]


def test_importances(model):
    fit(model, [[0, 0], [0, 1], [1, 0], [1, 1]] * 3, [0, 0, 0, 1] * 3)
    entropy = at.impurity.entropy([3, 1])
    assert model.feature_importances_ == pytest.approx([1 - 0.5 / entropy, 0.5 / entropy])


def test_only_hunt_learns_xor(model):
    fit(model, [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]], [0, 1, 1, 0])
    assert model.get_n_leaves() == (4 if isinstance(model, at.HuntClassifier) else 1)


def test_ties_go_to_the_first_column(model):
    for X in ({"a": [0, 1], "b": ["p", "q"], "c": [0.0, 1.0]}, {"b": ["p", "q"], "a": [0, 1]}):
        assert fit(model, pd.DataFrame(X), [0, 1]).tree_.feature[0] == 0


def test_a_known_level_without_a_branch_gets_the_nodes_own_answer(model):
    fit(model, pd.DataFrame({"x": pd.Categorical(["a", "a", "a", "c"], list("abcd"))}), [0, 0, 0, 1])
    asked, own = pd.DataFrame({"x": ["b", "d", "z", None]}), [0.75, 0.25]
    as_missing = own if isinstance(model, at.C45Classifier) else [1, 0]
    assert model.predict_proba(asked).tolist() == [own, own, as_missing, as_missing]
    assert lines(model)[2] == "x is another known level: 0 (no rows)"


def test_ordered_categories_split_by_their_order(model):
    X = pd.DataFrame({"size": pd.Categorical(["S", "M", "L"], ["S", "M", "L"], ordered=True)})
    assert lines(fit(model, X, [0, 0, 1]))[0] == "size <= 'M': 0 (8/8)"


def test_tied_classes_follow_the_declared_order(model):
    y = pd.Categorical(["a", "b"], ["unused", "b", "a"])
    first = "a" if isinstance(model, at.HuntClassifier) else "b"
    model = pickle.loads(pickle.dumps(fit(model, column([0, 0]), y)))
    assert (model.classes_.tolist(), model.predict(column([0])).tolist()) == (["a", "b"], [first])
    assert lines(model) == [f"all rows: {first} (4/8)"]


def test_a_tie_between_shared_branches_follows_the_declared_order():
    model = fit(at.C45Classifier(), column([0, 1]), pd.Categorical(["a", "b"], ["b", "a"]))
    assert model.predict(column([0, 1, np.nan])).tolist() == ["a", "b", "b"]


@pytest.mark.parametrize(("declared", "cut"), [("ab", 4), ("abcde", 2)])
def test_unused_classes_lower_the_cases_that_c45_asks_of_a_side(declared, cut):
    y = pd.Categorical(["a"] * 3 + ["b"] * 97, list(declared))
    assert at.C45Classifier(pruning=None).fit(column(range(100)), y).tree_.threshold[0] == cut


@pytest.mark.parametrize("names", [["a", "b"], [5, 3]])
def test_columns_are_matched_by_name(model, names):
    X = pd.DataFrame([[0, 1], [1, 0]], columns=names)
    assert fit(model, X, [0, 1]).predict(X[names[::-1]]).tolist() == [0, 1]


def test_time_units_may_change(model):
    days = ["2024-01-01", "2024-01-01", "2024-01-03", "NaT"]
    fit(model, column(days, "datetime64[ns]"), [0, 0, 1, 0])
    assert model.predict(column(days, "datetime64[us]")).tolist() == [0, 0, 1, 0]
    assert lines(model)[0].startswith("feature_0 <= 2024-01-0")


def test_columns_that_are_all_missing_or_constant(model):
    X = pd.DataFrame({"a": [None] * 3, "b": [np.nan] * 3, "c": ["x"] * 3, "d": [2] * 3})
    assert fit(model, X, [0, 1, 1]).predict(X).tolist() == [1, 1, 1]
    assert fit(model, X[["b"]], [0, 1, 1]).get_n_leaves() == 1
    assert fit(model, X.assign(e=pd.array([1, pd.NA, 3])), [0, 1, 1]).tree_.feature[0] == 4


def test_labels_keep_their_type(model):
    for y in (pd.array([2**60, 2**60 + 1]), [False, True]):
        predicted = fit(model, column([0, 1]), y).predict(column([0, 1, np.nan])).tolist()
        assert predicted[:2] == list(y)
        assert isinstance(predicted[2], bool) == isinstance(y[0], bool)


def test_arguments_are_left_alone(model):
    X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1], [np.nan, 0]] * 4)
    y, weight = np.array([0, 0, 0, 1, 0] * 4), np.linspace(1, 2, 20)
    for array in (X, y, weight):
        array.setflags(write=False)
    assert model.fit(X, y, weight).score(X, y) == 1


def test_one_class(model):
    assert fit(model, column([0, 1]), [7, 7]).predict_proba(column([np.nan])).tolist() == [[1]]
    assert lines(model) == ["all rows: 7 (8/8)"]


def test_an_empty_batch(model):
    X = np.empty((0, 1))
    fit(model, column([0, 1]), ["a", "b"])
    assert (model.predict(X).shape, model.predict_proba(X).shape, model.apply(X).shape) == ((0,), (0, 2), (0,))


def test_names_that_look_like_code_stay_intact(model):
    names = sorted(["R&D<x", "O'Hare", 'a"b\\c', "$x$", "</svg>", "Zürich"])
    fit(model, pd.DataFrame({"{0}%s": names}), names)
    assert lines(model) == [f"{{0}}%s = {name!r}: {name} (4/4)" for name in names]


def test_a_level_for_every_few_rows(model, route):
    n_levels = 300 if route == "strict" else 20_000
    X, y = column(range(n_levels)), np.arange(n_levels) % 3
    assert fit(model.set_params(categorical_features=[0]), X, y).get_n_leaves() == n_levels
    assert model.score(X, y) == 1


def test_a_tree_deeper_than_the_call_stack_survives_pruning(route):
    n_rows = 1100 if route == "kernels" else 12
    X, y = column(range(n_rows)), np.arange(n_rows) % 2
    model = pickle.loads(pickle.dumps(copy.deepcopy(at.C45Classifier().fit(X, y, np.full(n_rows, 1e4)))))
    assert (model.get_depth(), model.score(X, y)) == (n_rows - 1, 1)
    assert len(lines(model)) == 2 * n_rows - 2
    assert model.predict_proba(column([np.nan]))[0] == pytest.approx([0.5, 0.5])
