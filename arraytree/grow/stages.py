"""From the training data to a grown `Tree`: sort, grow, assemble."""

from typing import NamedTuple

from arraytree.backend.spaces import Array
from arraytree.backend.threads import Team
from arraytree.columns import Target
from arraytree.grow.assemble import assemble
from arraytree.grow.grower import Policy, grow
from arraytree.kernels.select import choose_engine
from arraytree.lists.cases import root_cases
from arraytree.lists.memory import MemoryLists
from arraytree.schema import Schema, Table
from arraytree.tree.nodes import Tree


class Training(NamedTuple):
    schema: Schema
    table: Table
    target: Target
    weight: Array | None


def grown_tree(training: Training, policy: Policy, n_threads: int) -> Tree:
    schema, table, target, weight = training
    least_depth = min(policy.max_depth or 64, table.n_rows.bit_length() // 2)
    engine = choose_engine(table.space, "fit", table.n_rows * len(schema.columns) * (least_depth + 1))
    with Team(n_threads if table.space.is_host else 1) as team:
        root = root_cases(target.codes, weight, len(target.classes), engine)
        lists = MemoryLists(table, schema, root.cases.row, engine, team)
        storeys, has_missing = grow(lists, root, policy), lists.facts.has_missing
    del lists
    seen_rows = root.cases.row if policy.cuts_at_seen_values else None
    return assemble(storeys, root.scale, has_missing, table, schema, target.classes, seen_rows)
