"""The search for a segment's best cut, one tile at a time.

A *pass* takes a segment's entries one by one from one end, and after each asks what parting the entries taken so
far from all other cases of the node would gain. The omitted cases are among those others, so no pass needs their
sums. For a node with the values 1 2 5 and a missing one, ``?``:

    upward     1 | 2 5 ?     1 2 | 5 ?     1 2 5 | ?
    downward   ? 1 2 | 5     ? 1 | 2 5

A *tile* is the steps ``lo + 1 .. hi`` of a pass, given the sums of the first `lo` entries in ``left[t]``, which it
overwrites. On the CPU a tile is a whole pass. The code keeps to what both Numba and ``cupyx.jit`` compile. An
unsigned index spares Numba's check for a negative one.
"""

from typing import Any

import numpy as np
from numpy import log

from arraytree.backend.spaces import Array
from arraytree.kernels.formulas import LN2
from arraytree.kernels.formulas import gini_finish as finish
from arraytree.kernels.formulas import gini_term as term
from arraytree.kernels.layout import CASE, NO_GAIN

# Set for each specialisation, as are `term` and `finish`.
WEIGHTED = False
BY_ENTROPY = False
BY_ERRORS = False
Running: Any = np.float64  # the type of running sums of products; int64, which is faster, where they fit it
CHECKS_ERRORS = False  # the level has a `min_error_gain`

# What a tile does with a cut that gains `top` or more.
SCREEN = 0  # raises `top`, perhaps to a little below the gain, and notes a ceiling on the gain
MEASURE = 1  # raises `top` to the gain
SETTLE = 2  # notes the cut, if it is the lowest so far

SHORTEST_STRIDE = 16
LONGEST_STRIDE = 1024
TIE_STRIDE = 8


def scan_tile(entries: Array, level: Any, node: int, where: Any, left: Array, t: Any, top: float, mode: int) -> Any:
    """(the new `top`, a ceiling on the gains that reach it, the step that SETTLE chose or 0)."""
    slots, amounts, totals, total, size, width, second, margin, min_total, min_error_gain, min_size = level
    start, length, downward, omits_lowest, lo, hi = where
    # With missing values omitted, the last step down is the same split as the last step up.
    last = min(length - 1 if downward and not omits_lowest else length, size[node] - min_size)
    path = (start + length - 1 if downward else start, np.int64(-1 if downward else 1), length)
    steps = (lo, min(hi, last), min_size)
    goal = (total[node], min_total[node], margin[node], min_error_gain[node] if CHECKS_ERRORS else 0.0)
    if width[node] == 2:
        sums = (left[t, 0], left[t, 1], totals[node, 0], totals[node, 1])
        return scan_two(entries, amounts, second[node], path, steps, goal, sums, top, mode)
    return scan_many(entries, amounts, slots, path, steps, goal, left[t], totals[node], width[node], top, mode)


def scan_two(
    entries: Array, amounts: Array, second: int, path: Any, steps: Any, goal: Any, sums: Any, top: float, mode: int
) -> Any:
    """Two classes, with sums a and b. Most strides of entries are only added up.

    Every cut inside a stride lies in the box from (a, b) to (a + more_a, b + more_b). Gain is convex, so it is
    largest at one of the box's corners.
    """
    origin, direction, length = path
    taken, hi, min_size = steps
    total, min_total, margin, min_error_gain = goal
    a, b, total_a, total_b = sums
    ceiling = np.float64(NO_GAIN)
    chosen = np.int64(0)
    stride = np.int64(SHORTEST_STRIDE)
    while taken < hi:
        count = min(stride, hi - taken)
        at = origin + direction * taken
        if count >= SHORTEST_STRIDE:
            more_a, more_b = add_two(entries, amounts, second, at if direction > 0 else at - count + 1, count)
            bound = np.float64(NO_GAIN)
            if taken + count == length or not is_tied(entries, at, at + direction * count):
                ends = max(gain_two(a, b, total_a, total_b), gain_two(a + more_a, b + more_b, total_a, total_b))
                sides = max(gain_two(a + more_a, b, total_a, total_b), gain_two(a, b + more_b, total_a, total_b))
                bound = max(ends, sides)
            if bound + margin < top:
                a += more_a
                b += more_b
                taken += count
                stride = min(2 * stride, np.int64(LONGEST_STRIDE))
                continue
            if count > SHORTEST_STRIDE:
                stride = max(count // 4, np.int64(SHORTEST_STRIDE))
                continue
        for _ in range(count):
            entry = entries[np.uint64(at)]
            amount = amount_of(amounts, entry)
            in_b = amount * np.int64((entry & CASE) >= second)
            a += amount - in_b
            b += in_b
            taken += 1
            at += direction
            gain = gain_two(a, b, total_a, total_b)
            if gain >= top and taken >= min_size and min(a + b, total - a - b) >= min_total:
                if taken < length and is_tied(entries, at - direction, at):
                    continue
                if CHECKS_ERRORS and error_gain_two(a, b, total_a, total_b) < min_error_gain:
                    continue
                ceiling = gain
                if mode != SETTLE:
                    top = gain
                elif direction > 0:
                    return top, ceiling, taken
                else:
                    chosen = taken
    return top, ceiling, chosen


def add_two(entries: Array, amounts: Array, second: int, start: Any, count: Any) -> Any:
    both = np.int64(0)
    b = np.int64(0)
    for i in range(count):
        entry = entries[np.uint64(start + i)]
        amount = amount_of(amounts, entry)
        both += amount
        b += amount * np.int64((entry & CASE) >= second)
    return both - b, b


def gain_two(a: Any, b: Any, total_a: int, total_b: int) -> Any:
    if BY_ERRORS:
        return error_gain_two(a, b, total_a, total_b)
    left_a = np.float64(a)
    left_b = np.float64(b)
    right_a = np.float64(total_a - a)
    right_b = np.float64(total_b - b)
    terms = term(left_a, right_a, left_b, right_b) + term(left_b, right_b, left_a, right_a)
    return finish(max(terms, -terms), left_a + left_b, right_a + right_b)


def error_gain_two(a: Any, b: Any, total_a: int, total_b: int) -> Any:
    saved = max(a, b) + max(total_a - a, total_b - b) - max(total_a, total_b)
    return np.float64(saved) / np.float64(total_a + total_b)


def scan_many(
    entries: Array,
    amounts: Array,
    slots: Array,
    path: Any,
    steps: Any,
    goal: Any,
    left: Array,
    totals: Array,
    width: int,
    top: float,
    mode: int,
) -> Any:
    """Any number of classes. A gain takes a loop over them, so running sums first give a cheap estimate of it."""
    origin, direction, length = path
    lo, hi, min_size = steps
    total, min_total, _, min_error_gain = goal
    sums = (np.int64(0), Running(0), Running(0))
    fixed = np.float64(0)
    for slot in range(width):
        sums = with_more(sums, np.int64(0), left[slot], totals[slot])
        fixed += np.float64(totals[slot]) * np.float64(totals[slot])
    node = (
        total,
        1.0 / np.float64(total),
        x_log_x(total) if BY_ENTROPY else fixed,
        np.float64(hi - lo + width + 16) * 2e-15,
    )
    ceiling = np.float64(NO_GAIN)
    chosen = np.int64(0)
    taken = lo
    while taken < hi:
        at = origin + direction * taken
        if taken + TIE_STRIDE < hi and is_tied(entries, at, at + direction * TIE_STRIDE):
            for i in range(TIE_STRIDE):
                sums = take_entry(entries[np.uint64(at + direction * i)], amounts, slots, left, totals, sums)
            taken += TIE_STRIDE
            continue
        stop = min(
            hi, taken + (TIE_STRIDE if taken + 1 < hi and is_tied(entries, at, at + direction) else LONGEST_STRIDE)
        )
        passes = False
        while taken < stop and not passes:
            sums = take_entry(entries[np.uint64(at)], amounts, slots, left, totals, sums)
            taken += 1
            rough, slack, scale = estimate(sums, node)
            passes = BY_ERRORS or rough + slack >= top * scale
            at += direction
        if not passes or (taken < length and is_tied(entries, at - direction, at)):
            continue
        taken_total = sums[0]
        if taken < min_size or min(taken_total, total - taken_total) < min_total:
            continue
        if mode == SCREEN and not (BY_ERRORS or CHECKS_ERRORS):
            rough, slack, scale = estimate(sums, node)
            top = max(top, (rough - slack) / scale)
            ceiling = max(ceiling, (rough + slack) / scale)
            continue
        gain = gain_many(left, totals, width, taken_total, total)
        if gain < top or (CHECKS_ERRORS and error_gain_many(left, totals, width, total) < min_error_gain):
            continue
        ceiling = gain
        if mode != SETTLE:
            top = gain
        elif direction > 0:
            return top, ceiling, taken
        else:
            chosen = taken
    return top, ceiling, chosen


def take_entry(entry: int, amounts: Array, slots: Array, left: Array, totals: Array, sums: Any) -> Any:
    slot = np.uint64(slots[np.uint64(entry & CASE)])
    before = left[slot]
    amount = amount_of(amounts, entry)
    left[slot] = before + amount
    return with_more(sums, before, amount, totals[slot])


def with_more(sums: Any, before: Any, amount: Any, total: int) -> Any:
    """The running sums once a class with `before` of its `total` on the left gets `amount` more there.

    They are the sum of amounts; and for Gini the sums of left² and left * total over the classes, or for entropy the
    change in the sum of x log x over both sides.
    """
    taken, own, mixed = sums
    after = before + amount
    if BY_ENTROPY:
        own += Running(x_log_x(after) - x_log_x(before) + x_log_x(total - after) - x_log_x(total - before))
    else:
        own += Running(amount) * (Running(before) + Running(after))
        mixed += Running(amount) * Running(total)
    return taken + amount, own, mixed


def estimate(sums: Any, node: Any) -> Any:
    """(rough, slack, scale): the gain is ``rough / scale``, to within ``slack / scale``."""
    taken, own, mixed = sums
    total, inverse, fixed, rounding = node
    left = np.float64(taken)
    right = np.float64(total - taken)
    if BY_ENTROPY:
        return own + fixed - x_log_x(taken) - x_log_x(total - taken), rounding * fixed, (left + right) * LN2
    share = left * inverse  # the sum over the classes of (left - share * total)², expanded:
    squares = np.float64(own) + share * share * fixed
    return squares - 2.0 * share * np.float64(mixed), rounding * squares, left * right


def is_tied(entries: Array, at: Any, other: Any) -> Any:
    return (entries[np.uint64(at)] ^ entries[np.uint64(other)]) >> 32 == 0


def gain_many(left: Array, totals: Array, width: int, taken: Any, total: int) -> Any:
    if BY_ERRORS:
        return error_gain_many(left, totals, width, total)
    terms = np.float64(0)
    for slot in range(width):
        right = totals[slot] - left[slot]
        others_left = np.float64(taken - left[slot])
        terms += term(np.float64(left[slot]), np.float64(right), others_left, np.float64(total - taken - right))
    return finish(max(terms, -terms), np.float64(taken), np.float64(total - taken))


def error_gain_many(left: Array, totals: Array, width: int, total: int) -> Any:
    most_left = np.int64(0)
    most_right = np.int64(0)
    most = np.int64(0)
    for slot in range(width):
        most_left = max(most_left, left[slot])
        most_right = max(most_right, totals[slot] - left[slot])
        most = max(most, totals[slot])
    return np.float64(most_left + most_right - most) / np.float64(total)


def x_log_x(x: Any) -> Any:
    return np.float64(x) * log(np.float64(max(x, np.int64(1))))


def amount_of(amounts: Array, entry: int) -> Any:
    return amounts[np.uint64(entry & CASE)] if WEIGHTED else np.int64(1)
