"""The search for a segment's best cut, one tile at a time.

A *pass* takes a segment's entries one by one from one end, and after each asks what parting the entries taken so
far from all other cases of the node would gain. The omitted cases are among those others, so no pass needs their
sums. For a node with the values 1 2 5 and a missing one, ``?``:

    upward     1 | 2 5 ?     1 2 | 5 ?     1 2 5 | ?
    downward   ? 1 2 | 5     ? 1 | 2 5

A *tile* is the entries ``lo .. hi`` of a segment, which is cut into `n_tiles` of them: one on the CPU, many on a GPU.
From `first_sum` on, `running` has the running sum of a (slots, tiles) table of the tiles' sums, and `left` has room
for a (tiles, slots) one. The code keeps to what both Numba and ``cupyx.jit`` compile. An unsigned index spares
Numba's check for a negative one.
"""

from typing import Any

import numpy as np
from numpy import log

from arraytree.backend.spaces import Array
from arraytree.kernels.formulas import LN2
from arraytree.kernels.formulas import gini_finish as finish
from arraytree.kernels.formulas import gini_term as term
from arraytree.kernels.layout import CASE, NO_CUT, NO_GAIN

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


def scan_tile(
    entries: Array, level: Any, segment: Any, tile: Any, running: Array, left: Array, top: float, mode: Any
) -> Any:
    """Returns the new `top`, a ceiling on the gains that reach it, and the cut that SETTLE chose or NO_CUT."""
    slots, amounts, totals, total, size, width, second, margin, min_total, min_error_gain, min_size = level
    node, start, length, omits_lowest = segment
    lo, hi, number, n_tiles, first_sum = tile
    is_partial = length < size[node]
    best = np.float64(NO_GAIN)
    cut = np.int64(NO_CUT)
    if not is_partial and is_tied(entries, start, start + length - 1):
        return top, best, cut
    goal = (total[node], min_total[node], margin[node], min_error_gain[node])
    base = first_sum + number * width[node]
    for downward in range(np.int64(is_partial and omits_lowest), np.int64(is_partial) + 1):
        for slot in range(width[node]):
            left[base + slot] = 0
            if n_tiles > 1:
                row = first_sum + slot * n_tiles
                before = running[row + number] - running[row]
                left[base + slot] = running[row + n_tiles] - running[row + number + 1] if downward else before
        path = (start, np.int64(1), length)
        steps = (lo, min(hi, size[node] - min_size), min_size)
        if downward:
            # With missing values omitted, the last step down is the same split as the last step up.
            last = min(length - np.int64(not omits_lowest), size[node] - min_size)
            path = (start + length - 1, np.int64(-1), length)
            steps = (length - hi, min(length - lo, last), min_size)
        if width[node] == 2:
            two = (left[base], left[base + 1], totals[node, 0], totals[node, 1])
            top, ceiling, taken = scan_two(entries, amounts, second[node], path, steps, goal, two, top, mode)
        else:
            many = (left, base, totals[node], width[node])
            top, ceiling, taken = scan_many(entries, amounts, slots, path, steps, goal, many, top, mode)
        best = max(best, ceiling)
        if taken > 0:
            cut = min(cut, 2 * (length - taken) + 1 if downward else 2 * taken)
    return top, best, cut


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
    entries: Array, amounts: Array, slots: Array, path: Any, steps: Any, goal: Any, many: Any, top: float, mode: int
) -> Any:
    """Any number of classes. A gain takes a loop over them, so running sums first give a cheap estimate of it."""
    origin, direction, length = path
    lo, hi, min_size = steps
    total, min_total, _, min_error_gain = goal
    left, base, totals, width = many
    zero = np.int64(0)
    sums = (zero, Running(zero), Running(zero))
    fixed = np.float64(0)
    for slot in range(width):
        sums = with_more(sums, zero, left[base + slot], totals[slot])
        fixed += np.float64(totals[slot]) * np.float64(totals[slot])
    if BY_ENTROPY:
        fixed = x_log_x(total)
    node = (total, 1.0 / np.float64(total), fixed, np.float64(hi - lo + width + 16) * 2e-15)
    ceiling = np.float64(NO_GAIN)
    chosen = np.int64(0)
    taken = lo
    while taken < hi:
        at = origin + direction * taken
        if taken + TIE_STRIDE < hi and is_tied(entries, at, at + direction * TIE_STRIDE):
            for i in range(TIE_STRIDE):
                sums = take_entry(entries[np.uint64(at + direction * i)], amounts, slots, many, sums)
            taken += TIE_STRIDE
            continue
        stop = min(
            hi, taken + (TIE_STRIDE if taken + 1 < hi and is_tied(entries, at, at + direction) else LONGEST_STRIDE)
        )
        passes = False
        while taken < stop and not passes:
            sums = take_entry(entries[np.uint64(at)], amounts, slots, many, sums)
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
        gain = gain_many(many, taken_total, total)
        if gain < top or (CHECKS_ERRORS and error_gain_many(many, total) < min_error_gain):
            continue
        ceiling = gain
        if mode != SETTLE:
            top = gain
        elif direction > 0:
            return top, ceiling, taken
        else:
            chosen = taken
    return top, ceiling, chosen


def take_entry(entry: int, amounts: Array, slots: Array, many: Any, sums: Any) -> Any:
    left, base, totals, _ = many
    slot = np.int64(slots[np.uint64(entry & CASE)])
    before = left[np.uint64(base + slot)]
    amount = amount_of(amounts, entry)
    left[np.uint64(base + slot)] = before + amount
    return with_more(sums, before, amount, totals[np.uint64(slot)])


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


def gain_many(many: Any, taken: Any, total: int) -> Any:
    if BY_ERRORS:
        return error_gain_many(many, total)
    left, base, totals, width = many
    terms = np.float64(0)
    for slot in range(width):
        ours = left[base + slot]
        theirs = totals[slot] - ours
        terms += term(
            np.float64(ours), np.float64(theirs), np.float64(taken - ours), np.float64(total - taken - theirs)
        )
    return finish(max(terms, -terms), np.float64(taken), np.float64(total - taken))


def error_gain_many(many: Any, total: int) -> Any:
    left, base, totals, width = many
    most_left = np.int64(0)
    most_right = np.int64(0)
    most = np.int64(0)
    for slot in range(width):
        most_left = max(most_left, left[base + slot])
        most_right = max(most_right, totals[slot] - left[base + slot])
        most = max(most, totals[slot])
    return np.float64(most_left + most_right - most) / np.float64(total)


def x_log_x(x: Any) -> Any:
    return np.float64(x) * log(np.float64(max(x, np.int64(1))))


def amount_of(amounts: Array, entry: int) -> Any:
    if WEIGHTED:
        return amounts[np.uint64(entry & CASE)]
    return np.int64(1)
