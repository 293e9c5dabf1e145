"""Multilabel data: two matrices of 0 and 1 in, outcomes per label or per row out."""

from typing import NamedTuple

import numpy as np

from arraytree.backend.spaces import Array, HostArray, Space, to_host
from arraytree.metrics.classes import plain
from arraytree.metrics.outcomes import Outcomes
from arraytree.metrics.pairs import share


class Indicators(NamedTuple):
    """Which labels each row has and is predicted to have."""

    true: Array  # (rows, classes) int8; on the host it may be a SciPy CSR array
    pred: Array
    weights: Array | None  # (rows,) int64 or float64
    space: Space

    @property
    def labels(self) -> HostArray:
        return np.arange(self.true.shape[1])

    def outcomes(self, labels: HostArray | None = None) -> Outcomes:
        """The outcomes of each of the columns `labels` (all by default), on the host."""
        tp, fp, fn = (to_host(self._column_sums(marks)) for marks in self._marks(labels))
        total = self.true.shape[0] if self.weights is None else to_host(self.space.xp.sum(self.weights))
        return Outcomes.of(tp, fp, fn, total)

    def row_outcomes(self, labels: HostArray | None = None) -> Outcomes:
        """The outcomes of each row over the columns `labels`, times the row's weight. They stay on the device."""
        xp = self.space.xp
        tp, fp, fn = (xp.sum(marks, axis=1, dtype=xp.int64) for marks in self._marks(labels))
        counts = [tp, fp, fn, len(self.labels if labels is None else labels) - tp - fp - fn]
        if self.weights is not None:
            counts = [xp.astype(count, self.weights.dtype) * self.weights for count in counts]
        tp, fp, fn, tn = counts
        return Outcomes(tp, fp, fn, tn, self.space, self.weights)

    def correct(self) -> tuple[float, float]:
        """The weight of the rows with every label right, and of all."""
        xp = self.space.xp
        return share(xp.sum(abs(self.true - self.pred), axis=1, dtype=xp.int64) == 0, self.weights, self.space)

    def _marks(self, labels: HostArray | None) -> tuple[Array, Array, Array]:
        """Matrices that mark the true positives, the false positives and the false negatives."""
        true, pred = self.true, self.pred
        if labels is not None:
            n_columns = true.shape[1]
            strays = labels[(labels < 0) | (labels >= n_columns)] if labels.dtype.kind in "iu" else labels
            if len(strays):
                raise ValueError(
                    f"labels must be column numbers, 0 to {n_columns - 1}, for multilabel data; "
                    f"got {plain(strays[0])!r}."
                )
            columns = self.space.put(labels.astype(np.int64))
            true, pred = (
                side[:, columns] if self.space.is_host else self.space.xp.take(side, columns, axis=1)
                for side in (true, pred)
            )
        both = true * pred
        return both, pred - both, true - both

    def _column_sums(self, marks: Array) -> Array:
        xp = self.space.xp
        if self.weights is None:
            return xp.sum(marks, axis=0, dtype=xp.int64)
        if not self.space.is_host:
            return xp.sum(xp.where(marks == 1, self.weights[:, None], 0), axis=0)
        # Unlike a matrix product, einsum widens a dense matrix a piece at a time.
        return np.einsum("r,rc->c", self.weights, marks) if isinstance(marks, np.ndarray) else self.weights @ marks
