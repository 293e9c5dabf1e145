"""The scatter and segment operations, against plain loops."""

import operator
from itertools import accumulate, pairwise

import numpy as np
import pytest

from arraytree.backend import primitives
from arraytree.backend.spaces import home_of, to_host


@pytest.fixture(params=[0, 1, 2, 37])
def size(request):
    return request.param


@pytest.fixture
def rng(size):
    return np.random.default_rng(size)


def run(name, space, *arguments):
    moved = [space.put(argument.copy()) if isinstance(argument, np.ndarray) else argument for argument in arguments]
    result = getattr(primitives, name)(*moved, space)
    assert home_of(result=result) == space
    return to_host(result).tolist()


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize(
    ("name", "combine"), [("scatter", lambda _, new: new), ("scatter_add", operator.add), ("scatter_max", max)]
)
def test_scatters(name, combine, dtype, size, rng, space):
    target, values = rng.integers(-9, 9, 50).astype(dtype), rng.integers(-9, 9, size).astype(dtype)
    index = rng.permutation(50)[:size] if name == "scatter" else rng.choice([0, 3, 4, 49], size)
    expected = target.tolist()
    for at, value in zip(index, values.tolist(), strict=True):
        expected[at] = combine(expected[at], value)
    assert run(name, space, target, index, values) == expected


def test_small_sums_survive_beside_large_ones(space):
    index = np.array([0, 1, 1])
    assert run("scatter_add", space, np.zeros(2), index, np.array([1e30, 0.25, 0.5])) == [1e30, 0.75]
    assert run("scatter_add", space, np.zeros(2, np.int64), index, np.array([1, 2**60, 1])) == [1, 2**60 + 1]


def test_counts_and_positions(size, rng, space):
    values = rng.integers(0, 3, size)
    assert run("bincount", space, values, 5) == [values.tolist().count(i) for i in range(5)]
    assert run("nonzero", space, values > 0) == [i for i, value in enumerate(values) if value]


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64])
def test_offsets(dtype, size, rng, space):
    table = rng.integers(0, 100, (2, size)).astype(dtype)
    assert run("offsets", space, table) == [list(accumulate(row, initial=0)) for row in table.tolist()]


@pytest.mark.parametrize("width", [1, 2, 5])
def test_row_sums(width, size, rng, space):
    table = rng.integers(0, 2**60, (size, width))
    assert run("row_sums", space, table) == [sum(row) for row in table.tolist()]


def test_repeats_and_ranges(size, rng, space):
    start, counts = rng.integers(0, 50, size), rng.integers(0, 3, size)
    pairs = list(zip(start.tolist(), counts.tolist(), strict=True))
    assert run("repeat", space, start, counts) == [first for first, count in pairs for _ in range(count)]
    assert run("ranges", space, start, counts) == [first + i for first, count in pairs for i in range(count)]


def test_runs_and_their_segments(size, rng, space):
    key, other, values = rng.integers(0, 2, size), rng.integers(0, 2, size), rng.integers(-9, 9, size)
    edges = [i for i in range(size) if i == 0 or key[i] != key[i - 1]] + [size]
    assert run("run_edges", space, key) == edges
    by_both = to_host(primitives.run_edges(space.put(key), space, space.put(other))).tolist()
    assert by_both == sorted({*edges, *(i for i in range(1, size) if other[i] != other[i - 1])})
    segments = [values[lo:hi].tolist() for lo, hi in pairwise(edges)]
    assert run("segment_sums", space, values, np.array(edges)) == list(map(sum, segments))
    assert run("segment_max", space, values, np.array(edges)) == list(map(max, segments))


def test_segment_sums_are_exact_when_the_running_sum_wraps(space):
    assert run("segment_sums", space, np.full(5, 2**62 + 1), np.arange(6)) == [2**62 + 1] * 5


def test_maxima_keep_every_bit(space):
    values = np.array([0.1, -0.3, 1 + 2**-40, 1.0, 1e-200, -1e-200, -0.7])
    found = run("scatter_max", space, np.full(5, -1.0), np.array([0, 0, 1, 1, 2, 2, 3]), values)
    assert found == [0.1, 1 + 2**-40, 1e-200, -0.7, -1]
