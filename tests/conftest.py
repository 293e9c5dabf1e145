import array_api_strict
import pytest

import arraytree as at
from arraytree.backend.spaces import HOST, Space

STRICT = Space(array_api_strict, array_api_strict.Device("device1"))
ROUTES = {
    "portable": {"kernels": "never"},
    "kernels": {"kernels": "always"},
    "strict": {"kernels": "never", "backend": "array_api_strict"},
}


@pytest.fixture(params=["numpy", "strict"])
def space(request):
    """Each place where arrays can live. ``space.put(array)`` moves test data there."""
    return {"numpy": HOST, "strict": STRICT}[request.param]


@pytest.fixture(params=ROUTES)
def route(request):
    """Runs a test on host data once through each engine."""
    with at.config_context(**ROUTES[request.param]):
        yield request.param


@pytest.fixture(params=["never", "always"])
def kernels(request):
    """For tests that are too large for array-api-strict."""
    with at.config_context(kernels=request.param):
        yield request.param
