"""Known answers, awkward labels, containers, devices, and what bad input is told."""

import subprocess
import sys
import tracemalloc

import array_api_strict
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from arraytree import config_context, metrics
from arraytree.backend import primitives
from arraytree.backend.spaces import HOST, Space, home_of, to_host
from arraytree.metrics import ConfusionMatrix, UndefinedMetricWarning, counting


def test_textbook_values(space):
    true, pred = (
        space.put(np.array([1, 0, 1, 1, 0, 1, 0, 0, 1, 0])),
        space.put(np.array([1, 0, 1, 0, 0, 1, 1, 0, 1, 0])),
    )
    assert to_host(metrics.confusion_matrix(true, pred)).tolist() == [[4, 1], [1, 4]]
    for score in (metrics.accuracy_score, metrics.precision_score, metrics.recall_score, metrics.f1_score):
        assert score(true, pred) == 0.8


def test_rows_are_true_and_columns_predicted():
    true, pred = [1, 1, 1, 0, 0], [1, 0, 0, 0, 0]
    assert metrics.confusion_matrix(true, pred).tolist() == [[2, 0], [2, 1]]
    assert metrics.confusion_matrix(true, pred, labels=[1, 0]).tolist() == [[1, 2], [0, 2]]
    assert (metrics.precision_score(true, pred), metrics.recall_score(true, pred)) == (1, 1 / 3)


def test_a_defined_zero_is_not_replaced():
    assert metrics.f1_score([1, 0], [0, 0], zero_division=np.nan) == 0
    assert np.isnan(metrics.f1_score([0, 0], [0, 0], zero_division=np.nan))


@pytest.mark.parametrize("repeats", [1, 300])
@pytest.mark.parametrize(
    ("true", "pred", "accuracy"),
    [
        (pd.array([2**60, 2**60 + 1], "Int64"), pd.array([2**60 + 1, 2**60], "Int64"), 0),
        (np.array([2**60, 2**60 + 1]), np.array([2**60, 2**60], np.uint64), 0.5),
        (np.array([2**60, 2**60 + 1]), np.array([2.0**60, 2.0**60]), 0.5),
        (np.array([-1, 1]), np.array([2**64 - 1, 1], np.uint64), 0.5),
        (np.array([2**70, 1], object), np.array([2**70 + 1, 1], object), 0.5),
        (np.array([1e300, -0.0]), np.array([1e300, 0.0]), 1),
        (np.array([True, False]), np.array([1, 2], ">i4"), 0.5),
        (np.array(["2020-01-01", "2020-01-02"], "M8[ns]"), np.array(["2020-01-01", "2020-01-03"], "M8[D]"), 0.5),
    ],
)
def test_labels_compare_exactly_across_types(true, pred, accuracy, repeats):
    assert metrics.accuracy_score(true.repeat(repeats), pred.repeat(repeats)) == accuracy


@pytest.mark.parametrize("labels", [[0, 10**9], [-5, -1], [-(2**63), 2**63 - 1]])
def test_sparse_labels_give_a_small_matrix(space, labels):
    y = space.put(np.repeat(labels, 300))
    assert to_host(metrics.confusion_matrix(y, y)).tolist() == [[300, 0], [0, 300]]


def test_the_matrix_shrinks_only_without_labels():
    assert metrics.confusion_matrix([1, 1], [1, 1], labels=range(2)).tolist() == [[0, 0], [0, 2]]
    y = pd.Categorical([1, 1], categories=[0, 1])
    assert ConfusionMatrix.from_predictions(y, y).matrix.tolist() == [[0, 0], [0, 2]]
    with pytest.warns(UserWarning, match="A single label was found.*labels"):
        assert metrics.confusion_matrix(y, y).tolist() == [[2]]


@pytest.mark.parametrize("scale", [10**9, 10**18, 1e-200, 1e200])
def test_extreme_weights_do_not_overflow(space, scale):
    true, pred, weights = map(
        space.put, (np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), scale * np.array([9, 1, 1, 9]))
    )
    assert metrics.matthews_corrcoef(true, pred, sample_weight=weights) == pytest.approx(0.8)
    assert metrics.cohen_kappa_score(true, pred, sample_weight=weights) == pytest.approx(0.8)
    assert metrics.f1_score(true, pred, sample_weight=weights, average="weighted") == pytest.approx(0.9)


def test_integer_weights_add_exactly(space):
    y, weights = space.put(np.repeat([0, 1], 300)), space.put(np.full(600, 2**50 + 1))
    assert int(metrics.confusion_matrix(y, y, sample_weight=weights)[0, 0]) == 300 * (2**50 + 1)


def test_many_labels_need_no_square_table():
    true = np.arange(100_000) * 7
    pred = np.where(true % 2, true, np.roll(true, 2))
    tracemalloc.start()
    try:
        assert metrics.f1_score(true, pred, average="macro") == 0.5
        assert metrics.balanced_accuracy_score(true, pred) == 0.5
        assert metrics.matthews_corrcoef(true, pred) == pytest.approx(0.5, abs=1e-4)
        assert metrics.cohen_kappa_score(true, pred, weights="quadratic") == pytest.approx(1, abs=1e-3)
        table = ConfusionMatrix.from_predictions(true, pred)
        assert (table + table).accuracy == 0.5
        assert str(table).endswith("(the first 30 of 100000 classes)")
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


CONTAINERS = {
    "list": list,
    "column": lambda y: np.array(y)[:, None],
    "nested list": lambda y: [[label] for label in y],
    "objects": lambda y: np.array(y, object),
    "pandas": pd.Series,
    "nullable": lambda y: pd.Series(y).convert_dtypes(),
    "categorical": lambda y: pd.Categorical(y, categories=[max(y) * 2, *sorted(set(y), reverse=True)]),
    "frame": lambda y: pd.DataFrame({"y": y}),
    "polars": pl.Series,
    "arrow": lambda y: pa.chunked_array([y[:2], y[2:]]),
    "dictionary": lambda y: pa.array(y).dictionary_encode(),
}


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize("names", [[3, 5, 9], ["a", "b", "c"]])
@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_against_any_other(container, names, repeats):
    true, pred = ([names[code] for code in codes] * repeats for codes in ([2, 0, 1, 1, 0], [1, 0, 1, 0, 0]))
    wrap, weights = CONTAINERS[container], [1, 1, 2, 3, 4] * repeats
    for other in (wrap(pred), np.array(pred)):
        matrix = metrics.confusion_matrix(wrap(true), other, sample_weight=wrap(weights))
        assert type(matrix) is np.ndarray
        assert (matrix / repeats).tolist() == [[5, 0, 0], [3, 2, 0], [0, 1, 0]]
    assert metrics.recall_score(true, pred, labels=wrap(names[::-1]), average=None).tolist() == [0, 0.5, 1]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_of_indicators(frame):
    true, pred = frame({"a": [1, 0], "b": [1, 1]}), frame({"a": [True, False], "b": [False, True]})
    assert metrics.recall_score(true, pred, average=None).tolist() == [1, 0.5]


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
@pytest.mark.parametrize("n_classes", [3, 300])
def test_read_only_input_is_enough(dtype, n_classes):
    true, weights = (np.arange(900) % n_classes).astype(dtype), np.ones(900)
    true.flags.writeable = weights.flags.writeable = False
    assert metrics.f1_score(true, true, average="macro", sample_weight=weights) == 1


@pytest.mark.parametrize("backend", ["numpy", "array_api_strict"])
def test_results_come_home_from_any_backend(space, backend):
    true = space.put(np.array([0, 1, 1]))
    with config_context(backend=backend):
        matrix = metrics.confusion_matrix(true, [0, 1, 0])
        assert metrics.accuracy_score(["a", "b"], ["a", "a"]) == 0.5
    assert home_of(matrix=matrix) == space
    assert to_host(matrix).tolist() == [[1, 0], [1, 1]]


DEVICE = Space(array_api_strict, array_api_strict.Device("device1"))


@pytest.mark.parametrize("shape", [(3, 5000), (400, 5000), (2, 5000, 3)])
def test_rows_stay_on_their_device(shape, monkeypatch):
    n_classes, *size = shape
    true, pred = (DEVICE.put(y) for y in np.random.default_rng(0).integers(0, n_classes, (2, *size)))
    weights, sizes, read = DEVICE.put(np.ones(5000)), [], np.from_dlpack
    monkeypatch.setattr(np, "from_dlpack", lambda array: sizes.append(array.size) or read(array))
    metrics.classification_report(true, pred, sample_weight=weights, zero_division=0)
    if true.ndim == 1:
        metrics.confusion_matrix(true, pred, labels=[1, 0])
        metrics.cohen_kappa_score(true, pred, weights="linear")
    assert 0 < max(sizes) < 1000


def test_a_device_spreads_each_count_over_many_addresses(monkeypatch):
    slots, add = [], primitives.scatter_add
    monkeypatch.setattr(primitives, "scatter_add", lambda to, at, *rest: slots.append(at) or add(to, at, *rest))
    assert to_host(counting.tally(DEVICE.zeros(8192), None, 4, DEVICE)).tolist() == [8192, 0, 0, 0]
    assert np.bincount(to_host(slots[-1])).max() <= 8


def test_two_devices_are_refused():
    with pytest.raises(ValueError, match="different devices: y_true is in"):
        metrics.accuracy_score(DEVICE.zeros(2), array_api_strict.asarray([0, 0]))
    assert metrics.accuracy_score(DEVICE.zeros(2), HOST.zeros(2)) == 1


MARKS = [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("name", "true", "pred", "options", "message"),
    [
        ("accuracy_score", [1, "a"], ["1", "a"], {}, "y_true holds .* one type"),
        ("accuracy_score", [1, 2], ["1", "2"], {}, "y_true holds numbers, such as 1, but y_pred holds strings"),
        ("accuracy_score", ["a"], [b"a"], {}, "strings.*bytes"),
        ("accuracy_score", [1, None], [1, 1], {}, "y_true has missing labels"),
        ("accuracy_score", [1, 0], [0.7, 0.2], {}, "y_pred holds continuous values"),
        ("accuracy_score", [1, 0], [1], {}, "y_true has 2 rows but y_pred has 1"),
        ("accuracy_score", [], [], {}, "empty; a metric needs at least one row"),
        ("accuracy_score", [1, 0], [[0.3, 0.7], [0.9, 0.1]], {}, "y_pred has several columns but y_true.*argmax"),
        ("accuracy_score", MARKS, [[0, 2], [1, 1]], {}, "y_pred .* multilabel matrix of 0 and 1"),
        ("accuracy_score", MARKS, [[0, None], [1, 1]], {}, "y_pred .* multilabel matrix of 0 and 1"),
        ("accuracy_score", MARKS, [[0, 1], [1]], {}, "y_pred must be a regular array"),
        ("accuracy_score", MARKS, [[0, 1, 1]] * 2, {}, "y_true has 2 columns but y_pred has 3"),
        ("accuracy_score", np.ones((2, 2, 2)), MARKS, {}, r"y_true has shape \(2, 2, 2\)"),
        ("accuracy_score", [1], [1], {"sample_weight": [1, 2]}, "sample_weight has 2 entries but y_true has 1 rows"),
        ("accuracy_score", [1], [1], {"sample_weight": [-1]}, "sample_weight contains a negative value, -1"),
        ("accuracy_score", [1], [1], {"sample_weight": [np.inf]}, "sample_weight contains an infinite value"),
        ("accuracy_score", [1], [1], {"sample_weight": np.ma.array([1], mask=True)}, "sample_weight has missing"),
        ("accuracy_score", [1], [1], {"sample_weight": [0]}, "sample_weight is zero for every row"),
        ("accuracy_score", [1, 1], [1, 1], {"sample_weight": [1e308] * 2}, "overflow; divide it"),
        ("f1_score", ["a", "b"], ["a", "b"], {}, r"pos_label=1 .* \['a', 'b'\]. Set pos_label"),
        ("f1_score", ["a"], ["a"], {}, "Set pos_label"),
        ("f1_score", [0, 2], [0, 2], {}, r"\[0, 2\]. Set pos_label"),
        ("f1_score", [0, 1], [1, 2], {}, "multiclass, with 3 labels. Set average to 'micro'"),
        ("f1_score", MARKS, MARKS, {}, "multilabel. Set average"),
        ("f1_score", [1], [1], {"average": "samples"}, "needs multilabel data"),
        ("f1_score", [1], [1], {"average": "mean"}, "average must be one of 'binary'.*got 'mean'"),
        ("f1_score", [1], [1], {"zero_division": 2}, "zero_division must be 'warn', 0, 1 or nan; got 2"),
        ("f1_score", MARKS, MARKS, {"average": None, "labels": [2]}, "column numbers, 0 to 1.*got 2"),
        ("f1_score", MARKS, MARKS, {"average": None, "labels": ["a"]}, "column numbers.*got 'a'"),
        ("fbeta_score", [1], [1], {"beta": -1}, "beta must be a number from 0"),
        ("confusion_matrix", MARKS, MARKS, {}, "y_true has several columns.*multilabel_confusion_matrix"),
        ("confusion_matrix", [1], [1], {"labels": []}, "labels is empty"),
        ("confusion_matrix", [1], [1], {"labels": [1, 0, 1]}, "labels lists 1 more than once"),
        ("confusion_matrix", [1], [2], {"labels": [2]}, "None of labels occurs in y_true"),
        ("confusion_matrix", [1], [1], {"labels": ["1"]}, "labels holds strings"),
        ("confusion_matrix", [1], [1], {"normalize": True}, "normalize must be one of 'true'"),
        ("multilabel_confusion_matrix", [1], [1], {"samplewise": True}, "needs multilabel data"),
        ("cohen_kappa_score", [1], [1, 2], {}, "y1 has 1 rows but y2 has 2"),
        ("cohen_kappa_score", [1], [1], {"weights": [1]}, "weights must be one of 'linear'"),
        ("classification_report", [1], [1], {"target_names": ["a", "b"]}, "target_names has 2 names for 1 classes"),
        ("classification_report", [1], [1], {"digits": -1}, "digits must be a whole number"),
    ],
)
def test_errors_name_the_cause(name, true, pred, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(metrics, name)(true, pred, **options)


def test_undefined_scores_warn_at_the_callers_line():
    with pytest.warns(UndefinedMetricWarning, match="Precision is ill-defined.*zero_division") as caught:
        assert metrics.precision_score([1, 0], [0, 0]) == 0
    assert [warning.filename for warning in caught] == [__file__]
    assert metrics.precision_recall_fscore_support([1, 0], [0, 0], warn_for=["recall"])[0].tolist() == [0.5, 0]


def test_other_warnings():
    with pytest.warns(UndefinedMetricWarning, match="replace_undefined_by=0.25"):
        assert metrics.cohen_kappa_score([1], [1], replace_undefined_by=0.25) == 0.25
    with pytest.warns(UndefinedMetricWarning, match="y_true has one class"):
        assert np.isnan(metrics.balanced_accuracy_score([1], [1], adjusted=True))
    with pytest.warns(UndefinedMetricWarning, match="classes not in y_true"):
        assert metrics.balanced_accuracy_score([1, 1], [1, 2]) == 0.5
    with pytest.warns(UserWarning, match="pos_label='a' is ignored"):
        assert metrics.f1_score(["a"], ["a"], average="macro", pos_label="a") == 1
    with pytest.warns(UserWarning, match="target_names has 1 names for 2 classes"):
        assert "only" in metrics.classification_report([0, 1], [0, 1], labels=[0, 1], target_names=["only"])


def test_metrics_load_neither_scikit_learn_nor_numba():
    script = (
        "import sys, arraytree.metrics as m; m.classification_report(['a', 'b'], ['a', 'b']);"
        "print([name for name in ('sklearn', 'numba', 'scipy', 'pandas') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_weights_are_read_as_in_fit():
    assert metrics.confusion_matrix([0, 1], [0, 1], sample_weight=0.5).tolist() == [[0.5, 0], [0, 0.5]]
    with pytest.raises(TypeError, match="sample_weight holds values that are not numbers"):
        metrics.accuracy_score([1], [1], sample_weight=["1"])
