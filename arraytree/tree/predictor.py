"""From a table to a tree's answers: labels, probabilities or leaves."""

from typing import ClassVar
from weakref import WeakKeyDictionary, proxy

import numpy as np

from arraytree.backend.spaces import Array, HostArray, Space, to_host
from arraytree.schema import Table
from arraytree.tree.nodes import Tree
from arraytree.tree.walk import Walker


class Predictor:
    """What is worth keeping between predictions. It lives as long as its tree, and is never pickled."""

    _of_tree: ClassVar["WeakKeyDictionary[Tree, Predictor]"] = WeakKeyDictionary()

    def __init__(self, tree: Tree) -> None:
        self._tree: Tree = proxy(tree)
        self._walker = Walker(self._tree)
        self._answers: dict[tuple[str, Space], Array] = {}

    @classmethod
    def of(cls, tree: Tree) -> "Predictor":
        return cls._of_tree.get(tree) or cls._of_tree.setdefault(tree, cls(tree))

    def answers(self, table: Table, kind: str, n_jobs: int | None) -> Array:
        """Each row's "label", "proba", "log_proba" or "leaf", in the table's space if that can hold it."""
        space = table.space
        if kind == "leaf":
            return self._walker.answers(table, None, n_jobs)
        if kind == "label" and not space.is_host and self._tree.classes.dtype.kind not in "biuf":
            return self._tree.classes[to_host(self.answers(table, "class", n_jobs))]
        if (answer := self._answers.get((kind, space))) is None:
            answer = self._answers[kind, space] = space.put(self._by_node(kind))
        return self._walker.answers(table, answer, n_jobs)

    def _by_node(self, kind: str) -> HostArray:
        proba = self._tree.proba
        if kind == "proba":
            return proba
        if kind == "log_proba":
            with np.errstate(divide="ignore"):
                return np.log(proba)
        return proba.argmax(axis=1) if kind == "class" else self._tree.classes[proba.argmax(axis=1)]
