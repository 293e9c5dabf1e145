"""From the training values on either side of a cut to the threshold that is stored and printed."""

import math
from decimal import Decimal

import numpy as np

from arraytree.backend.gpu import widen_subnormals
from arraytree.backend.primitives import searchsorted
from arraytree.backend.spaces import Array, HostArray, Space, to_host
from arraytree.schema import Kind, Schema, Slab, Table
from arraytree.search.splits import NO_ROW

FEW_ULPS = 2
EXACT_POWERS = 22  # of ten, in float64


def thresholds(
    feature: HostArray, below: HostArray, above: HostArray, table: Table, schema: Schema, seen_rows: Array | None
) -> tuple[HostArray, HostArray]:
    """For cuts between the rows `below` and `above`: the float64 thresholds, and the integers to add to them.

    Given `seen_rows`, each threshold is the largest value in those rows that is not above the midpoint.
    """
    threshold, residual = np.full(len(feature), np.inf), np.zeros(len(feature), np.int64)
    slab_of, column_of = np.zeros((2, len(schema.columns)), np.int64)
    for position, slab in enumerate(table.slabs):
        slab_of[slab.features], column_of[slab.features] = position, np.arange(len(slab.features))
    cut_slab, rows = np.where(above == NO_ROW, -1, slab_of[feature]), np.array([below, above])
    for position in set(cut_slab.tolist()) - {-1}:
        slab, cuts, put = table.slabs[position], (cut_slab == position).nonzero()[0], table.space.put
        low, high = to_host(slab.values[put(rows[:, cuts]), put(column_of[feature[cuts]][None])])
        if seen_rows is not None:
            low = high = _seen_below_midpoints(low, high, slab, column_of[feature[cuts]], seen_rows, table.space)
        if low.dtype.kind == "f":
            threshold[cuts] = _between_floats(low, high)
        else:
            halves = schema.columns[slab.features[0]].kind not in (Kind.DATETIME, Kind.DURATION)
            threshold[cuts], residual[cuts] = _between_integers(low, high, halves)
    return threshold, residual


def _seen_below_midpoints(
    low: HostArray, high: HostArray, slab: Slab, column: HostArray, rows: Array, space: Space
) -> HostArray:
    """A value that equals a midpoint but for rounding counts as not above it."""
    xp, found = space.xp, np.empty_like(low)
    if low.dtype.kind == "f":
        with np.errstate(all="ignore"):
            near = low / 2 + high / 2 + FEW_ULPS * np.spacing(np.maximum(abs(low), abs(high)))
            limit = np.where(np.isfinite(near), np.clip(near, low, np.nextafter(high, low)), low)
    else:
        limit = _floor_midpoint(low, high)
    for one in set(column.tolist()):
        values, limits = slab.values[:, one][rows], limit[column == one]
        if space.is_cuda and values.dtype == xp.float32:
            values, limits = xp.astype(widen_subnormals(values, xp), xp.float64), limits.astype(np.float64)
        values = xp.sort(
            values[values == values if slab.missing is None else ~slab.missing[:, one][rows]], stable=False
        )
        at = searchsorted(values, space.put(limits), space, "right") - 1
        found[column == one] = to_host(values[at])
    return np.clip(found, low, limit)


def _floor_midpoint(low: HostArray, high: HostArray) -> HostArray:
    return (low >> 1) + (high >> 1) + (low & high & 1)


def _between_floats(low: HostArray, high: HostArray) -> HostArray:
    """The shortest decimal within a few ulps of the midpoint that parts the two; `low` if nothing lies between."""
    fewest_digits = (6, 7, 8, 9) if low.dtype == np.float32 else (15, 16)
    with np.errstate(all="ignore"):
        size = np.maximum(abs(low), abs(high))
        reach, exponent = FEW_ULPS * np.spacing(size), np.floor(np.log10(size, dtype=np.float64))
        low, high = low.astype(np.float64), high.astype(np.float64)
        middle = np.where(low == -high, 0.0, low / 2 + high / 2)
        result = np.where((low < middle) & (middle < high), middle, low) + 0.0
        waiting = np.isfinite(exponent).nonzero()[0]
        # A shorter decimal that is near enough is among these too, with zeros at its end.
        for digits in fewest_digits:
            near = _rounded(middle[waiting], digits - 1 - exponent[waiting])
            fits = (low[waiting] < near) & (near < high[waiting]) & (abs(near - middle[waiting]) <= reach[waiting])
            result[waiting[fits]] = near[fits] + 0.0
            waiting = waiting[~fits]
            if not len(waiting):
                break
    return result


def _rounded(values: HostArray, decimals: HostArray) -> HostArray:
    power = 10.0 ** abs(decimals)
    result = np.where(decimals >= 0, np.rint(values * power) / power, np.rint(values / power) * power)
    for i in (abs(decimals) > EXACT_POWERS).nonzero()[0]:
        result[i] = float(round(Decimal(values[i]), int(decimals[i])))
    return result


def _between_integers(low: HostArray, high: HostArray, halves: bool) -> tuple[HostArray, HostArray]:
    """The midpoint, rounded down to a whole number unless `halves` are wanted and float64 can hold them."""
    middle = _floor_midpoint(low, high)
    threshold, residual = middle.astype(np.float64), np.zeros(len(middle), np.int64)
    is_wide = abs(threshold) >= 2**52
    for i in is_wide.nonzero()[0]:
        if int(threshold[i]) > int(middle[i]):
            threshold[i] = math.nextafter(threshold[i], -math.inf)
        residual[i] = int(middle[i]) - int(threshold[i])
    return threshold + 0.5 * (((low ^ high) & 1 == 1) & ~is_wide & halves), residual
