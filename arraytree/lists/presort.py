"""From a table's columns to the root's blocks: each column is sorted once, and its dominant value left out."""

from typing import NamedTuple

import numpy as np

from arraytree.backend.primitives import nonzero, offsets
from arraytree.backend.spaces import Array, HostArray, Space, to_host
from arraytree.backend.threads import Team
from arraytree.kernels.layout import CASE, MISSING_RANK, Block
from arraytree.kernels.portable import Engine
from arraytree.schema import Kind, Schema, Slab, Table

DOMINANT = 0.4  # from this share on, a lowest value is cheaper left out
STRIP = 8  # columns transposed together: one alone would read all of a row-major table
STRIP_CELLS = 1 << 15


class ColumnFacts(NamedTuple):
    """(features,) arrays of what sorting found."""

    has_missing: HostArray
    omits_lowest: HostArray
    lowest_row: HostArray  # a row that holds the lowest value


def presort(
    table: Table, schema: Schema, row: Array, block_size: int, engine: Engine, team: Team
) -> tuple[list[Block], ColumnFacts]:
    """Blocks of about `block_size` entries for the cases whose rows are `row`. Each owns its memory."""
    n_features = len(schema.columns)
    facts = ColumnFacts(np.zeros(n_features, bool), np.zeros(n_features, bool), np.zeros(n_features, np.int64))
    per_block = max(1, block_size // row.shape[0])
    strips = []
    for slab in table.slabs:
        n_columns = len(slab.features)
        # A strip is a second copy of its columns, so it is never a large part of the table.
        most = per_block * max(1, min(STRIP, n_features // (2 * team.size)) // per_block)
        n_strips = -(-n_columns // most)
        strips += [(slab, n_columns * i // n_strips, n_columns * (i + 1) // n_strips) for i in range(n_strips)]

    def sort_strip(strip: tuple[Slab, int, int]) -> list[Block]:
        slab, first, stop = strip
        values = _transposed(slab.values[:, first:stop], table.space)
        missing = None if slab.missing is None else slab.missing[:, first:stop].T
        features = slab.features[first:stop]
        categorical = schema.columns[features[0]].kind == Kind.CATEGORICAL
        blocks = []
        for at in range(0, len(features), per_block):
            part = slice(at, min(at + per_block, len(features)))
            entries = engine.sort(values[part, :], None if missing is None else missing[part, :], row, categorical)
            blocks.append(_root_block(entries, features[part], categorical, schema, row, facts, table.space))
        return blocks

    sorted_strips = team.map(sort_strip, strips) if row.shape[0] * n_features > STRIP_CELLS else map(sort_strip, strips)
    return [block for blocks in sorted_strips for block in blocks], facts


def _transposed(values: Array, space: Space) -> Array:
    if not space.is_host or values.T.flags.c_contiguous:
        return values.T
    out = np.empty(values.shape[::-1], values.dtype)
    step = max(256, STRIP_CELLS // len(out))  # so that the rows being read stay in the cache
    for first in range(0, len(values), step):
        out[:, first : first + step] = values[first : first + step].T
    return out


def _root_block(
    entries: Array, features: HostArray, categorical: bool, schema: Schema, row: Array, facts: ColumnFacts, space: Space
) -> Block:
    """The block of sorted (columns, cases) entries. It fills in its columns' `facts`."""
    xp = space.xp
    n_columns, n_cases = entries.shape
    probes = xp.take(entries, space.put(np.array([0, int(n_cases * DOMINANT), n_cases - 1])), axis=1)
    lowest, middle, highest = to_host(probes).T >> 32
    size = space.full(n_columns, n_cases)
    if categorical:
        facts.has_missing[features] = highest == [len(schema.columns[feature].levels) for feature in features]
    else:
        facts.has_missing[features] = has_missing = highest == MISSING_RANK
        facts.omits_lowest[features] = omits_lowest = (middle == lowest) & ~has_missing
        if omits_lowest.any() or has_missing.any():
            facts.lowest_row[features] = to_host(row[probes[:, 0] & CASE])
            keep = entries >> 32 != space.put(np.where(omits_lowest, lowest, MISSING_RANK))[:, None]
            entries, size = entries[keep], xp.astype(xp.count_nonzero(keep, axis=1), xp.int64)
    left = nonzero(size > 0, space)
    flat = xp.reshape(entries, (-1,))
    return Block(flat, offsets(size[left], space), space.zeros(left.shape[0]), space.put(features)[left], categorical)
