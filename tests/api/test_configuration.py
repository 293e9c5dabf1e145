"""The settings: their precedence, their scope and their errors."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import arraytree as at
from arraytree import config
from arraytree.config import setting, thread_count

DEFAULTS = {"backend": "auto", "kernels": "auto", "n_jobs": None}


@pytest.fixture(autouse=True)
def untouched_process_with_eight_cores(monkeypatch):
    monkeypatch.setattr(config, "_process", {})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    for name in ("ARRAYTREE_BACKEND", "ARRAYTREE_KERNELS", "ARRAYTREE_N_JOBS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)


def test_each_source_overrides_the_one_before(monkeypatch):
    assert at.get_config() == DEFAULTS
    assert thread_count() == 8
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    assert thread_count() == 7
    monkeypatch.setenv("ARRAYTREE_N_JOBS", "6")
    assert thread_count() == 6
    at.set_config(n_jobs=5)
    assert thread_count() == 5
    with at.config_context(n_jobs=4):
        assert (thread_count(), thread_count(3)) == (4, 3)
    assert thread_count() == 5


def test_the_estimators_backend_comes_first():
    with at.config_context(backend="an_absent_library"):
        assert at.DecisionTreeClassifier(backend="numpy").fit([[0], [1]], [0, 1]).predict([[1]]).tolist() == [1]
        with pytest.raises(ImportError, match="an_absent_library"):
            at.DecisionTreeClassifier().fit([[0], [1]], [0, 1])


def test_one_job_starts_no_thread(monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread), start(thread)))
    X = np.random.default_rng(0).normal(size=(20_000, 8))
    with at.config_context(kernels="never", n_jobs=2):
        at.DecisionTreeClassifier(max_depth=1, n_jobs=1).fit(X, X[:, 0] > 0).predict(X)
        assert not started
        at.DecisionTreeClassifier(max_depth=1).fit(X, X[:, 0] > 0)
    assert [thread.is_alive() for thread in started] == [False]


def test_none_leaves_a_setting_alone():
    at.set_config(kernels="never")
    at.set_config(kernels=None, n_jobs=2)
    with at.config_context(backend="numpy"), at.config_context(n_jobs=3):
        assert at.get_config() == {"backend": "numpy", "kernels": "never", "n_jobs": 3}


def test_an_error_ends_the_context():
    with pytest.raises(KeyError), at.config_context(kernels="never"):
        raise KeyError
    assert at.get_config() == DEFAULTS


def test_get_config_gives_a_copy():
    at.get_config()["kernels"] = "never"
    assert at.get_config() == DEFAULTS


def test_contexts_belong_to_their_thread_and_set_config_to_all():
    at.set_config(kernels="never")
    all_inside = threading.Barrier(3, timeout=30)

    def look(n_jobs):
        with at.config_context(n_jobs=n_jobs):
            all_inside.wait()
            seen = at.get_config()
            all_inside.wait()
        return seen["kernels"], seen["n_jobs"]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(look, [2, 3, None])) == [("never", 2), ("never", 3), ("never", None)]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [("backend", "numpy", "numpy"), ("kernels", " never ", "never"), ("kernels", "", "auto"), ("n_jobs", "-2", -2)],
)
def test_the_environment(monkeypatch, name, text, value):
    monkeypatch.setenv(f"ARRAYTREE_{name.upper()}", text)
    assert at.get_config() == DEFAULTS | {name: value}


@pytest.mark.parametrize(("name", "text"), [("backend", "3"), ("kernels", "yes"), ("n_jobs", "0"), ("n_jobs", "1.5")])
def test_a_bad_variable_is_named(monkeypatch, name, text):
    monkeypatch.setenv(f"ARRAYTREE_{name.upper()}", text)
    with pytest.raises(ValueError, match=f"ARRAYTREE_{name.upper()} must be .*{text}"):
        setting(name)


@pytest.mark.parametrize(("text", "count"), [("1", 1), ("3,1", 3), ("64", 8), ("0", 8), ("", 8), ("many", 8)])
def test_omp_num_threads_caps_only_the_default(monkeypatch, text, count):
    monkeypatch.setenv("OMP_NUM_THREADS", text)
    assert (thread_count(), thread_count(-1), thread_count(5)) == (count, 8, 5)


@pytest.mark.parametrize(("n_jobs", "count"), [(-2, 7), (-100, 1), (12, 12), (np.int8(2), 2)])
def test_thread_counts(n_jobs, count):
    assert thread_count(n_jobs) == count


@pytest.mark.parametrize(
    ("name", "value"), [("backend", np), ("backend", ""), ("kernels", True), ("n_jobs", 0), ("n_jobs", 2.0)], ids=str
)
def test_a_bad_setting_changes_nothing(name, value):
    settings = {"backend": "numpy", "kernels": "never", "n_jobs": 2, name: value}
    with pytest.raises(ValueError, match=f"^{name} must be .*; got "):
        at.set_config(**settings)
    with pytest.raises(ValueError, match=f"^{name} must be .*; got "), at.config_context(**settings):
        pass
    assert at.get_config() == DEFAULTS
