"""Sorts columns into entries on the CPU.

Each value becomes a *key*, an int64 that orders as it does. What follows depends on the range of a column's keys:

- narrow: a counting sort, with the keys as ranks;
- within 32 bits: keys as ranks again, and NumPy's SIMD sort of the packed entries, which is several times faster
  than its argsort;
- wider: the same sort on the keys' leading bits, then a pass that orders the few near-ties and counts the ranks.
"""

from typing import Any

import numpy as np

from arraytree.backend.spaces import Array, HostArray
from arraytree.kernels.compile import for_cpu
from arraytree.kernels.layout import MISSING_RANK

MAGNITUDE = 0  # set for each specialisation: a float's bits other than the sign, or 0 for integers
MISSING_KEY = (1 << 63) - 1
MOST_BUCKETS = 1 << 14
LONGEST_NEAR_TIE = 64
SORTED, PACKED, SHORTENED, UNFIT = range(4)


def sort(values: HostArray, missing: HostArray | None, row: HostArray) -> HostArray | None:
    """`Engine.sort`; or None for the rare column that suits none of the three ways."""
    magnitude = 0
    if values.dtype.kind == "f":
        values = np.ascontiguousarray(values)
        bits = values.view(f"i{values.itemsize}")
        magnitude = int(np.iinfo(bits.dtype).max)
    else:
        if values.dtype == np.uint64 and values.max() >> 63:
            return None
        bits = values = np.ascontiguousarray(values, np.int64)
    missing = np.empty((0, 0), bool) if missing is None else np.ascontiguousarray(missing)
    entries, state = np.empty((len(values), len(row)), np.int64), np.empty(len(values), np.int64)
    keys, case_bits = np.empty(len(row), np.int64), len(row).bit_length()
    columns = (_read_only(values), _read_only(bits), _read_only(missing), row)
    for_cpu(pack, MAGNITUDE=magnitude)(columns, case_bits, keys, np.empty(MOST_BUCKETS + 2, np.int64), entries, state)
    unsorted = (state != SORTED).nonzero()[0]
    for part in [entries] if len(unsorted) == len(state) else (entries[column] for column in unsorted):
        part.sort()
    if SHORTENED in state:
        for_cpu(finish, MAGNITUDE=magnitude)(columns, case_bits, keys, entries, state)
    return None if UNFIT in state else entries


def _read_only(array: HostArray) -> HostArray:
    """The user's arrays may be read-only. With all of them so, one compiled kernel serves."""
    view = array.view()
    view.flags.writeable = False
    return view


def pack(columns: Any, case_bits: int, keys: Array, buckets: Array, entries: Array, state: Array) -> None:
    for column in range(len(entries)):
        out = entries[column]
        low, high = write_keys(columns, column, out)
        if high == MISSING_KEY:  # a value that would pass for a missing one
            state[column] = UNFIT
        elif low < -MISSING_RANK or high >= MISSING_RANK:
            shift = 0
            while np.uint64(high - low) >> np.uint64(shift) >= np.uint64((1 << 63 - case_bits) - 1):
                shift += 1
            for case in range(len(out)):
                leading = np.int64(np.uint64(out[case] - low) >> np.uint64(shift))
                out[case] = (MISSING_KEY >> case_bits if out[case] == MISSING_KEY else leading) << case_bits | case
            state[column] = SHORTENED
        elif low <= high and high - low < min(MOST_BUCKETS, len(out)):
            count_sort(low, high, keys, buckets, out)
            state[column] = SORTED
        else:
            for case in range(len(out)):
                out[case] = min(out[case], MISSING_RANK) << 32 | case
            state[column] = PACKED


def write_keys(columns: Any, column: int, keys: Array) -> Any:
    """A column's keys by case. Returns the least and the greatest of those not missing."""
    values, bits, missing, row = columns
    is_whole = True  # then the values are their own keys, in a narrower range than their bits
    if MAGNITUDE:
        for value in values[column]:
            if abs(value) >= MISSING_RANK or np.floor(value) < value:
                is_whole = False
                break
    low, high = MISSING_KEY, -MISSING_KEY - 1
    for case in range(len(keys)):
        at = np.uint64(row[case])
        value = values[column, at]
        is_missing = value != value or (len(missing) > 0 and missing[column, at])
        if is_missing:
            keys[case] = MISSING_KEY
            continue
        key = np.int64(value)
        if not is_whole:
            signed = np.int64(bits[column, at])
            key = ((signed & MAGNITUDE) ^ (signed >> 63)) - (signed >> 63)
        keys[case] = key
        low, high = min(low, int(key)), max(high, int(key))
    return low, high


def count_sort(low: int, high: int, keys: Array, buckets: Array, out: Array) -> None:
    """Turn the keys in `out` into sorted entries. Missing values have the bucket after the last."""
    buckets[: high - low + 2] = 0
    for case in range(len(out)):
        keys[case] = out[case]
        buckets[np.uint64(min(out[case], high + 1) - low)] += 1
    start = 0
    for bucket in range(high - low + 2):
        buckets[bucket], start = start, start + buckets[bucket]
    for case in range(len(out)):
        at = np.uint64(min(keys[case], high + 1) - low)
        out[np.uint64(buckets[at])] = min(keys[case], MISSING_RANK) << 32 | case
        buckets[at] += 1


def finish(columns: Any, case_bits: int, keys: Array, entries: Array, state: Array) -> None:
    """Turn entries sorted by their keys' leading bits into ranked ones."""
    case_mask = (1 << case_bits) - 1
    for column in range(len(entries)):
        if state[column] != SHORTENED:
            continue
        write_keys(columns, column, keys)
        out = entries[column]
        for i in range(1, len(out)):  # an insertion sort within each near-tie
            at, entry = i, out[i]
            while (
                at > 0 and out[at - 1] ^ entry <= case_mask and keys[out[at - 1] & case_mask] > keys[entry & case_mask]
            ):
                out[at] = out[at - 1]
                at -= 1
            out[at] = entry
            if i - at > LONGEST_NEAR_TIE:
                state[column] = UNFIT
                return
        rank, previous = 0, out[0]
        for i in range(len(out)):
            entry = out[i]
            case = entry & case_mask
            rank += entry ^ previous > case_mask or keys[case] != keys[previous & case_mask]
            out[i] = (MISSING_RANK if entry | case_mask == MISSING_KEY else rank) << 32 | case
            previous = entry
