"""How fast are prediction and the metrics?"""

from functools import partial

import numpy as np
from sklearn import metrics, tree

import arraytree as at
from benchmarks import data
from benchmarks.measure import agree, race, versus


def predict():
    X, y = data.dense()
    for depth, title in ((10, "depth 10"), (None, "unlimited depth")):
        with at.config_context(kernels="always"):
            ours, theirs = (
                lib.DecisionTreeClassifier(max_depth=depth).fit(X[:50_000], y[:50_000]) for lib in (at, tree)
            )
            agree(abs(ours.score(X, y) - theirs.score(X, y)) < 5e-3, "held-out accuracy")
            notes = "held-out accuracy " + " / ".join(f"{m.score(X[50_000:], y[50_000:]):.4f}" for m in (ours, theirs))
            for rows, work, target in ((X, "1M rows", 6), (X[:1], "one row", 3)):
                times = race({"ours": partial(ours.predict, rows), "theirs": partial(theirs.predict, rows)})
                yield versus(f"Predict {work}, {title}", times["ours"], "scikit-learn", times["theirs"], target, notes)


def score():
    rng = np.random.default_rng(0)
    for n_labels, title, n_classes, target in ((10**7, "10M", 2, 25), (10**7, "10M", 10, 25), (100, "100", 2, 10)):
        labels = rng.integers(0, n_classes, (2, n_labels))
        for name, options in (("confusion_matrix", {}), ("f1_score", {"average": "macro"})):
            calls = [partial(getattr(lib, name), *labels, **options) for lib in (at.metrics, metrics)]
            times = race({"ours": calls[0], "theirs": calls[1]})
            agree(np.allclose(times["ours"].result, times["theirs"].result, rtol=1e-12), name)
            work = f"{name}, {title} labels, {n_classes} classes"
            yield versus(work, times["ours"], "scikit-learn", times["theirs"], target)


BENCHMARKS = [predict, score]
