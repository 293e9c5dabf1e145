"""From a table to a tree's answers: labels, probabilities or nodes."""

from collections.abc import Callable
from typing import Any, ClassVar
from weakref import WeakKeyDictionary, proxy

import numpy as np

from arraytree.backend.primitives import nonzero, scatter, take_rows
from arraytree.backend.spaces import Array, Space, to_host
from arraytree.schema import Table
from arraytree.tree.mixture import Mixer
from arraytree.tree.nodes import Tree, most_probable
from arraytree.tree.walk import Batch, Walker

MOST_DENSE_CELLS = 1 << 22  # of a (nodes, classes) table that is worth keeping, for its quicker look-up


class Predictor:
    """What is worth keeping between predictions. It lives as long as its tree, and is never pickled."""

    _of_tree: ClassVar["WeakKeyDictionary[Tree, Predictor]"] = WeakKeyDictionary()

    def __init__(self, tree: Tree) -> None:
        self._tree: Tree = proxy(tree)
        self._walker = Walker(self._tree)
        self._kept: dict[tuple[str, Space], Any] = {}

    @classmethod
    def of(cls, tree: Tree) -> "Predictor":
        return cls._of_tree.get(tree) or cls._of_tree.setdefault(tree, cls(tree))

    def answers(self, table: Table, kind: str, n_jobs: int | None) -> Array:
        """Each row's "label", "proba", "log_proba" or "node", in the table's space if that can hold it."""
        space, tree = table.space, self._tree
        if kind == "log_proba":
            with np.errstate(divide="ignore"):
                return space.xp.log(self.answers(table, "proba", n_jobs))
        if kind == "label" and not space.is_host and tree.classes.dtype.kind not in "biuf":
            return tree.classes[to_host(self.answers(table, "class", n_jobs))]
        if tree.node_count == 1 or table.n_rows == 0:
            return self._at(space.zeros(table.n_rows), kind, space)
        return self._walker.answers(table, lambda batch: self._answer(batch, kind, space), n_jobs)

    def _answer(self, batch: Batch, kind: str, space: Space) -> Array:
        answers = self._at(batch.node, kind, space)
        if kind == "node" or batch.is_shared is None or not (row := nonzero(batch.is_shared, space)).shape[0]:
            return answers
        mixed = self._mixer(space).below(batch.matrix, row, batch.node[row], batch.route_map, batch.engine)
        if kind != "proba":
            mixed = most_probable(mixed, self._tree.class_order, space)
        if kind == "label":
            mixed = space.put(self._tree.classes)[mixed]
        n_rows = answers.shape[0]
        source = scatter(space.arange(n_rows), row, n_rows + space.arange(row.shape[0]), space)
        return take_rows(space.xp.concat([answers, mixed]), source, space)

    def _at(self, node: Array, kind: str, space: Space) -> Array:
        tree = self._tree
        if kind == "proba" and tree.node_count * len(tree.classes) > MOST_DENSE_CELLS:
            return self._mixer(space).at(node)

        def by_node() -> Array:
            return space.put(
                tree.proba if kind == "proba" else tree.label if kind == "class" else tree.classes[tree.label]
            )

        return node if kind == "node" else take_rows(self._keep(kind, space, by_node), node, space)

    def _mixer(self, space: Space) -> Mixer:
        return self._keep("mixer", space, lambda: Mixer(self._tree, space))

    def _keep(self, name: str, space: Space, make: Callable[[], Any]) -> Any:
        if (kept := self._kept.get((name, space))) is None:
            kept = make()
            space.wait()
            self._kept[name, space] = kept
        return kept
