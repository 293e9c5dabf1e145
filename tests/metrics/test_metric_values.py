"""Every metric against scikit-learn and against plain loops, on each route that the counting can take."""

import warnings
from collections import Counter

import numpy as np
import pytest
import sklearn.metrics
from scipy import sparse

from arraytree import config_context, metrics
from arraytree.backend.spaces import home_of, to_host
from arraytree.metrics import counting

SCORES = ["precision_score", "recall_score", "f1_score", "jaccard_score"]
VALUES = {
    "from zero": np.arange(5),
    "gaps": np.array([3, 4, 9, 100, 255], np.uint8),
    "negative": np.array([-128, -1, 0, 5, 127], np.int8),
    "shifted": 1000 + np.arange(5),
    "wide": np.array([-300, 0, 7, 300, 600]),
    "sparse": np.array([-(10**9), 0, 1, 10**9, 2**60]),
    "floats": np.array([-2.0, 0.0, 1.0, 3.0, 40.0], np.float32),
    "booleans": np.array([False, True]),
    "strings": np.array(["", "01", "1", "Zürich", "a"]),
}


def draw(rng, values, n_rows):
    """Labels of which some are only true and some only predicted, with weights of any kind."""
    true, pred = (rng.choice(rng.permutation(values)[: rng.integers(2, 6)], n_rows) for _ in range(2))
    pred = np.where(rng.random(n_rows) < 0.4, true, pred)
    return true, pred, draw_weights(rng, n_rows)


def draw_weights(rng, n_rows):
    weights = [None, rng.integers(0, 3, n_rows), rng.random(n_rows) * rng.integers(0, 2, n_rows)][rng.integers(3)]
    if weights is not None:
        weights[-1] = 1
    return weights


def put(space, data):
    return space.put(data) if isinstance(data, np.ndarray) and data.dtype.kind != "U" else data


def assert_same(ours, theirs, home):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = tuple(ours.values()), tuple(theirs.values())
    if isinstance(theirs, tuple):
        for mine, other in zip(ours, theirs, strict=True):
            assert_same(mine, other, home)
    elif isinstance(theirs, np.ndarray):
        assert home_of(ours=ours) == home
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(to_host(ours), theirs, rtol=1e-10, atol=1e-10)
    elif theirs is None:
        assert ours is None
    else:
        assert type(ours) is float
        assert ours == pytest.approx(theirs, abs=1e-10, nan_ok=True)


def check(space, name, true, pred, **options):
    """The same values as scikit-learn, in the input's space, and no warning unless it gives one."""
    arguments = {key: put(space, value) for key, value in options.items()}
    with warnings.catch_warnings(record=True) as our_warnings:
        warnings.simplefilter("always")
        ours = getattr(metrics, name)(put(space, true), put(space, pred), **arguments)
    with warnings.catch_warnings(record=True) as their_warnings:
        warnings.simplefilter("always")
        theirs = getattr(sklearn.metrics, name)(true, pred, **options)
    assert_same(ours, theirs, home_of(true=put(space, true), weights=arguments.get("sample_weight")))
    assert all(issubclass(warning.category, UserWarning) for warning in our_warnings)
    # scikit-learn's fbeta_score is silent about 0 / 0 at the two ends of beta's range.
    if name in SCORES or (our_warnings and options.get("beta") not in (0, np.inf)):
        assert bool(our_warnings) == bool(their_warnings)


@pytest.mark.parametrize("n_rows", [9, 500])
@pytest.mark.parametrize("kind", VALUES)
def test_single_labels_agree_with_scikit_learn(space, kind, n_rows):
    rng = np.random.default_rng([n_rows, *kind.encode()])
    for with_labels in (False, True):
        true, pred, weights = draw(rng, VALUES[kind], n_rows)
        labels = rng.permutation(np.union1d(true[:1], rng.choice(VALUES[kind], 3))) if with_labels else None
        weighted = {"sample_weight": weights}
        chosen = weighted | {"labels": labels}
        check(space, "accuracy_score", true, pred, normalize=with_labels, **weighted)
        check(space, "balanced_accuracy_score", true, pred, **weighted)
        check(space, "matthews_corrcoef", true, pred, **weighted)
        check(space, "multilabel_confusion_matrix", true, pred, **chosen)
        check(space, "confusion_matrix", true, pred, normalize=rng.choice([None, "true", "pred", "all"]), **chosen)
        check(space, "cohen_kappa_score", true, pred, weights=rng.choice([None, "linear", "quadratic"]), **chosen)
        for name, average in zip(rng.permutation(SCORES), [None, "micro", "macro", "weighted"], strict=True):
            check(space, name, true, pred, average=average, **chosen)


@pytest.mark.parametrize("zero_division", ["warn", 0, 1, np.nan])
@pytest.mark.parametrize("beta", [0, 0.5, 2, np.inf])
def test_every_average_and_substitute_agrees_with_scikit_learn(space, beta, zero_division):
    rng = np.random.default_rng([int(min(beta, 9) * 2), *str(zero_division).encode()])
    for average in [None, "binary", "micro", "macro", "weighted"]:
        true, pred, weights = draw(rng, np.arange(2 if average == "binary" else 5), 4)
        options = {"sample_weight": weights, "zero_division": zero_division, "beta": beta, "average": average}
        options |= {"pos_label": int(rng.integers(2))} if average == "binary" else {"labels": rng.permutation(6)[:3]}
        check(space, "precision_recall_fscore_support", true, pred, **options)
        check(space, "fbeta_score", true, pred, **options)


@pytest.mark.parametrize("seed", range(6))
def test_multilabel_agrees_with_scikit_learn(space, seed):
    rng = np.random.default_rng(seed)
    true, pred = (rng.random((2, 12, 4)) < 0.35).astype([bool, np.int64, np.float64][seed % 3])
    weighted = {"sample_weight": draw_weights(rng, 12)}
    chosen = weighted | {"labels": rng.permutation(4)[:3] if seed % 2 else None}
    check(space, "accuracy_score", true, pred, **weighted)
    check(space, "jaccard_score", true, pred, average="samples", **chosen)
    check(space, "classification_report", true, pred, output_dict=True, **chosen)
    for samplewise in (False, True):
        check(space, "multilabel_confusion_matrix", true, pred, samplewise=samplewise, **chosen)
    for average in [None, "micro", "macro", "weighted", "samples"]:
        options = chosen | {"average": average, "zero_division": [0, 1, np.nan][seed // 2]}
        check(space, "precision_recall_fscore_support", true, pred, **options)


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.coo_matrix, np.ndarray.tolist])
def test_multilabel_containers_give_the_dense_answer(container):
    rng = np.random.default_rng(0)
    true, pred = rng.integers(0, 2, (2, 30, 3))
    for weights in (None, rng.random(30)):
        for other in (container(pred), pred):
            for samplewise in (False, True):
                options = {"sample_weight": weights, "labels": [2, 0], "samplewise": samplewise}
                np.testing.assert_allclose(
                    metrics.multilabel_confusion_matrix(container(true), other, **options),
                    metrics.multilabel_confusion_matrix(true, pred, **options),
                )
            assert metrics.accuracy_score(container(true), other) == np.mean((true == pred).all(axis=1))


def test_sparse_multilabel_data_stays_sparse():
    identity = sparse.eye_array(300_000, format="csr")
    assert metrics.f1_score(identity, identity, average="samples") == 1


@pytest.mark.parametrize("options", [{}, {"labels": [2, 0], "digits": 4}, {"target_names": ["a", "b" * 20, "c"]}])
def test_report_is_scikit_learns_text(space, options):
    true, pred = np.random.default_rng(0).integers(0, 3, (2, 50))
    expected = sklearn.metrics.classification_report(true, pred, **options)
    assert metrics.classification_report(space.put(true), space.put(pred), **options) == expected
    check(space, "classification_report", true, pred, output_dict=True, sample_weight=true + 0.5, **options)


def test_adjusted_balanced_accuracy(space):
    check(space, "balanced_accuracy_score", *np.random.default_rng(0).integers(0, 3, (2, 50)), adjusted=True)


def count_by_loop(true, pred, weights):
    cells = Counter()
    for row, pair in enumerate(zip(true.tolist(), pred.tolist(), strict=True)):
        cells[pair] += 1 if weights is None else weights[row].item()
    labels = sorted({label for pair in cells for label in pair})
    return labels, [[cells[a, b] for b in labels] for a in labels]


def assert_counts(space, true, pred, weights):
    labels, expected = count_by_loop(true, pred, weights)
    arguments = {"y_true": put(space, true), "y_pred": put(space, pred), "sample_weight": put(space, weights)}
    table = metrics.ConfusionMatrix.from_predictions(**arguments)
    assert to_host(table.labels).tolist() == labels
    for matrix in (to_host(table.matrix), to_host(metrics.confusion_matrix(**arguments))):
        assert matrix.dtype == (np.int64 if weights is None else weights.dtype)
        np.testing.assert_allclose(matrix, expected, rtol=1e-12)
    everything = range(len(labels))
    np.testing.assert_allclose(to_host(table.tp), [expected[k][k] for k in everything])
    np.testing.assert_allclose(to_host(table.fn), [sum(expected[k][:k] + expected[k][k + 1 :]) for k in everything])
    np.testing.assert_allclose(
        to_host(table.fp), [sum(expected[j][k] for j in everything if j != k) for k in everything]
    )


@pytest.mark.parametrize("kind", VALUES)
def test_counts_agree_with_a_loop(space, kind, monkeypatch):
    monkeypatch.setattr(counting, "CHUNK", 256)
    rng = np.random.default_rng(list(kind.encode()))
    for n_rows in (30, 400, 401, 1025, 1500):
        true, pred, weights = draw(rng, VALUES[kind], n_rows)
        assert_counts(space, np.sort(true), pred[::-1], weights)  # each chunk has its own range


@pytest.mark.parametrize(("n_classes", "n_rows"), [(3, 999), (4, 20_000), (4, 20_001), (16, 3000), (256, 3000)])
def test_counts_at_the_edges_of_each_table_size(space, n_classes, n_rows):
    assert_counts(space, *np.random.default_rng(0).integers(0, n_classes, (2, n_rows)), None)


def test_one_wide_chunk_among_narrow_ones(space, monkeypatch):
    monkeypatch.setattr(counting, "CHUNK", 256)
    true, pred = np.random.default_rng(0).integers(0, 3, (2, 1000))
    true[700] = 10**12
    assert_counts(space, true, pred, None)


def test_float_sums_do_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr(counting, "CHUNK", 256)
    rng = np.random.default_rng(0)
    (true, pred), weights = rng.integers(0, 3, (2, 9000)), rng.random(9000)
    tables = []
    for n_jobs in (1, 3):
        with config_context(n_jobs=n_jobs):
            tables.append(metrics.confusion_matrix(true, pred, sample_weight=weights).tolist())
    assert tables[0] == tables[1]
