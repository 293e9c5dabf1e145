import array_api_strict
import pytest

from arraytree.backend.spaces import HOST, Space

STRICT = Space(array_api_strict, array_api_strict.Device("device1"))


@pytest.fixture(params=["numpy", "strict"])
def space(request):
    """Each place where arrays can live. ``space.put(array)`` moves test data there."""
    return {"numpy": HOST, "strict": STRICT}[request.param]
