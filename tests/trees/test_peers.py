"""Agreement with scikit-learn and rpart. Ties excuse a different split, never a different gain."""

import numpy as np
import pytest
from sklearn import datasets, tree
from support.reference_data import load_oracle, load_table, needs_reference_data

import arraytree as at

RPART_SETS = "adult-train car contact-lenses credit-g mushroom segment spambase tic-tac-toe titanic vote"


def root_gain(model):
    nodes = model.tree_
    if nodes.node_count == 1:
        return 0.0
    weight = nodes.weighted_n_node_samples
    return nodes.impurity[0] - (weight[1:] * nodes.impurity[1:]).sum() / weight[0]


@pytest.mark.parametrize("criterion", ["gini", "log_loss"])
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
@pytest.mark.parametrize("messy", [False, True])
def test_each_node_gains_what_scikit_learn_would(name, criterion, messy, kernels):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X, rng = X.astype(np.float32), np.random.default_rng(0)
    weight = rng.random(len(y)) if messy else np.ones(len(y))
    X[rng.random(X.shape) < 0.1 * messy] = np.nan
    params = {"criterion": criterion, "min_samples_leaf": 3 if messy else 1}
    ours = at.DecisionTreeClassifier(max_depth=5, **params).fit(X, y, weight)
    nodes = ours.tree_
    leaf = ours.apply(X)
    rows = {node: np.flatnonzero(leaf == node) for node in range(nodes.node_count)}
    for node in np.flatnonzero(nodes.n_children)[::-1]:
        children = list(nodes.children(node))
        rows[node] = here = np.concatenate([rows[child] for child in children])
        theirs = tree.DecisionTreeClassifier(max_depth=1, **params).fit(X[here], y[here], weight[here])
        after = nodes.weighted_n_node_samples[children] @ nodes.impurity[children] / weight[here].sum()
        assert nodes.impurity[node] - after == pytest.approx(root_gain(theirs), abs=1e-9)


@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 4},
        {"min_samples_leaf": 0.03},
        {"min_samples_split": 0.2},
        {"min_impurity_decrease": 0.004},
        {"min_weight_fraction_leaf": 0.05, "class_weight": "balanced"},
        {"max_depth": 3, "class_weight": {0: 1, 1: 2.5, 2: 0.3}},
    ],
    ids=str,
)
def test_parameters_mean_what_they_do_in_scikit_learn(params, kernels):
    X, y = datasets.make_classification(2000, 8, n_informative=5, n_classes=3, flip_y=0.2, random_state=0)
    X = X.astype(np.float32)
    ours, theirs = (library.DecisionTreeClassifier(**params).fit(X, y) for library in (at, tree))
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


@needs_reference_data
@pytest.mark.parametrize("fit", ["default", "small_leaves"])
@pytest.mark.parametrize("name", RPART_SETS.split())
def test_rpart_splits(name, fit, kernels):
    oracle, (X, y) = load_oracle("rpart", name), load_table(name)
    X = X.drop(columns=oracle["dropped_columns"]).dropna()
    y = y[X.index]
    params = {"min_samples_split": 20, "min_samples_leaf": 7} if fit == "default" else {}
    rows = {1: np.arange(len(X))}
    for node in oracle[fit]["nodes"]:
        here = rows[node["id"]]
        assert len(here) == node["n"]
        if "column" not in node:
            continue
        values = X[node["column"]].iloc[here]
        if "threshold" in node:
            left = ((values < node["threshold"]) == (node["left"] == "<")).to_numpy()
        else:
            left = values.isin(node["left_levels"]).to_numpy()
        rows[2 * node["id"]], rows[2 * node["id"] + 1] = here[left], here[~left]
        stump = at.DecisionTreeClassifier(max_depth=1, **params).fit(X.iloc[here], y.iloc[here])
        assert root_gain(stump) * len(here) == pytest.approx(node["improve"], rel=1e-9)
        if X.columns[stump.tree_.feature[0]] == node["column"]:
            assert len(set(zip(stump.apply(X.iloc[here]), left, strict=True))) == 2
