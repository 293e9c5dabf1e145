"""The tree is the same for any engine, thread count, row order and scale."""

import numpy as np
import pytest
from sklearn.base import clone
from support.gpu_route import simulated_gpu, use_engine
from support.tables import assert_same_tree, learnable_table

import arraytree as at
from arraytree.lists import memory
from arraytree.search import branches

MODELS = {
    "c45": at.C45Classifier(max_depth=7),
    "id3": at.ID3Classifier(max_depth=5),
    "ratio": at.DecisionTreeClassifier(criterion="gain_ratio", max_intervals=4, min_samples_leaf=3, max_depth=5),
    "forced": at.HuntClassifier(criterion="entropy", attribute_order=["few", "zeros"], max_intervals=3, max_depth=5),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def fit(model, X, y, weight=None, **config):
    with at.config_context(**{"kernels": "never"} | config):
        model = clone(model).fit(X, y, weight)
        return model, model.predict_proba(X)


@each_model
@pytest.mark.parametrize(("n_classes", "weighted"), [(2, False), (5, True)])
def test_engines_threads_blocks_and_row_order(model, n_classes, weighted, monkeypatch):
    X, y = learnable_table(n_classes, 1000, n_classes)
    rng = np.random.default_rng(0)
    weight, order = 0.5 + rng.exponential(size=len(y)) if weighted else np.ones(len(y)), rng.permutation(len(y))
    expected, proba = fit(model, X, y, weight, n_jobs=1)
    assert expected.get_depth() > 3

    def check(rows=slice(None), **config):
        other, other_proba = fit(model, X.iloc[rows], y[rows], weight[rows], **config)
        assert_same_tree(other, expected)
        np.testing.assert_allclose(other_proba, proba[rows], rtol=0, atol=1e-10)

    check(order, kernels="always")
    monkeypatch.setattr(memory, "SMALLEST_BLOCK", 64)
    monkeypatch.setattr(branches, "ROOM", 16)
    check(kernels="always", n_jobs=3)
    monkeypatch.undo()
    use_engine(monkeypatch, simulated_gpu())
    check(kernels="always")


@each_model
def test_data_on_another_device(model, space):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 4, (60, 2)), rng.normal(size=60), rng.random(60) < 0.3])
    y, weight = (X[:, 0] + (X[:, 2] > 0)).astype(int) % 3, 2 * rng.random(60)
    X[:, 1:3][rng.random((60, 2)) < 0.2] = np.nan
    model = clone(model).set_params(categorical_features=[0, 1], max_depth=3)
    if "attribute_order" in model.get_params():
        model.set_params(attribute_order=[1, 3])
    expected, _ = fit(model, X, y, weight)
    model, _ = fit(model, space.put(X), space.put(y), space.put(weight), kernels="auto")
    assert_same_tree(model, expected)
    for method in ("predict", "predict_proba", "apply"):
        result, wanted = getattr(model, method)(space.put(X)), space.put(getattr(expected, method)(X))
        assert (result.device, result.dtype, result.shape) == (wanted.device, wanted.dtype, wanted.shape)
        assert space.xp.all(space.xp.abs(space.xp.astype(result - wanted, space.xp.float64)) < 1e-12)


@pytest.mark.parametrize("name", MODELS)
def test_the_scale_of_the_weights(name):
    X, y = learnable_table(0, 300, 3)
    weight = np.random.default_rng(0).choice([0.1, 0.2, 0.3, 0.7], len(y))
    expected, _ = fit(MODELS[name], X, y, weight)
    for scale in (1e-200, 0.37) if name == "c45" else (1e-200, 1e200):  # C4.5 rescales only those that average below 1
        assert_same_tree(expected, fit(MODELS[name], X, y, weight * scale)[0], 1 if name == "c45" else scale)


def test_c45_reads_whole_weights_as_repeated_rows(kernels):
    X, y = learnable_table(1, 300, 3)
    weight = np.random.default_rng(0).integers(0, 4, len(y))
    model = at.C45Classifier().fit(X, y, weight)
    repeated = at.C45Classifier().fit(X.loc[X.index.repeat(weight)], y.repeat(weight))
    assert at.export_text(model) == at.export_text(repeated)
    assert model.get_n_leaves() > at.C45Classifier().fit(X, y, weight > 0).get_n_leaves()


@pytest.mark.parametrize("unit", [2.0**-40, 1e-9, 1e12])
def test_the_unit_of_a_column_does_not_matter_to_c45(unit):
    X, y = learnable_table(2, 300, 3)
    X = X[["double", "coarse", "zeros"]]
    (expected, proba), (model, scaled_proba) = (fit(MODELS["c45"], table, y) for table in (X, X * unit))
    assert model.tree_.cut.tolist() == (expected.tree_.cut * unit).tolist()
    np.testing.assert_allclose(scaled_proba, proba, rtol=0, atol=1e-12)
