"""Which accelerators this machine has."""

import pytest

try:
    import cupy
except ImportError:
    cupy = None

HAS_GPU = cupy is not None and cupy.is_available()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs CuPy and a CUDA GPU")
