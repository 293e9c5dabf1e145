"""Where the work runs, and where its results go."""

import pickle

import array_api_strict as strict
import numpy as np
import pytest
from support.tables import assert_same_tree

import arraytree as at
from arraytree.backend.spaces import HOST, Space, home_of, to_host, workspace

FIRST, SECOND = (Space(strict, strict.Device(name)) for name in ("device1", "device2"))
X, Y = np.array([[0.0, 5], [1, 4], [2, np.nan], [3, 1]]), np.array([7, 7, 9, 8])


@pytest.fixture(autouse=True)
def without_compiling():
    with at.config_context(kernels="never"):
        yield


@pytest.mark.parametrize("backend", ["auto", "numpy", "array_api_strict"])
def test_results_come_back_to_the_inputs_place(backend, space):
    model = at.DecisionTreeClassifier(backend=backend).fit(space.put(X), space.put(Y), space.put(np.ones(4)))
    reference = at.DecisionTreeClassifier().fit(X, Y)
    assert_same_tree(model, reference)
    for method in ("predict", "predict_proba", "predict_log_proba", "apply"):
        result = getattr(model, method)(space.put(X))
        assert home_of(result=result) == space
        np.testing.assert_array_equal(to_host(result), getattr(reference, method)(X), strict=True)


@pytest.mark.parametrize("backend", ["auto", "numpy"])
def test_text_labels_come_back_in_numpy(backend):
    model = at.DecisionTreeClassifier(backend=backend).fit(FIRST.put(X), list("aabc"))
    np.testing.assert_array_equal(model.predict(FIRST.put(X)), np.array(list("aabc")), strict=True)


def test_a_model_is_tied_to_no_device():
    model = at.DecisionTreeClassifier().fit(FIRST.put(X), FIRST.put(Y))
    for place in (SECOND, HOST, FIRST):
        result = model.predict(place.put(X))
        assert (home_of(result=result), to_host(result).tolist()) == (place, Y.tolist())
    assert b"array_api_strict" not in pickle.dumps(model)


def test_a_named_backend_keeps_the_inputs_device():
    assert workspace(SECOND, "array_api_strict") == workspace(SECOND, "auto") == SECOND
    assert workspace(HOST, "array_api_strict").xp is strict
    assert workspace(SECOND, "numpy") == HOST


def test_put_moves_any_layout_and_copies_only_if_it_must():
    backwards = np.broadcast_to(np.arange(3)[::-1], (2, 3))
    there = FIRST.put(backwards)
    assert FIRST.put(there) is there and HOST.put(backwards) is backwards
    assert SECOND.put(there).device == SECOND.device
    assert HOST.put(SECOND.put(there)).tolist() == [[2, 1, 0]] * 2


def test_inputs_on_two_devices():
    with pytest.raises(ValueError, match=r"X is in .*device1.*y is in .*device2.* Move them to one device"):
        at.DecisionTreeClassifier().fit(FIRST.put(X), SECOND.put(Y))


@pytest.mark.parametrize(
    ("backend", "error", "message"),
    [
        ("an_absent_library", ImportError, "Install it, or use backend='numpy'"),
        ("json", ValueError, "not an array API"),
    ],
)
def test_an_unusable_backend_is_an_error(backend, error, message):
    with pytest.raises(error, match=f"backend='{backend}' .*{message}"):
        at.DecisionTreeClassifier(backend=backend).fit(X, Y)


def test_kernels_that_do_not_exist_cannot_be_demanded():
    with at.config_context(kernels="always"), pytest.raises(ValueError, match="no kernels for array_api_strict"):
        at.DecisionTreeClassifier().fit(FIRST.put(X), FIRST.put(Y))
