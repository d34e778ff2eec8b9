"""Vectors grouped by label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Vectors


@dataclass(frozen=True)
class Examples:
    """Rows are sorted by label, so that a label's rows are one slice. Labels are numbered in the order of `names`."""

    vectors: Vectors
    counts: Indices
    names: NDArray[Any]
    origins: Indices
    """Where each row stood in the caller's order."""

    @classmethod
    def group(cls, vectors: Vectors, labels: Sequence[Any] | NDArray[Any]) -> "Examples":
        # Objects, since NumPy would pad every string to the longest.
        keys = labels if isinstance(labels, np.ndarray) else np.array(labels, object)
        names, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
        order = np.argsort(numbers, kind="stable")
        return cls(np.asarray(vectors, np.float32)[order], counts, names, order)

    @cached_property
    def labels(self) -> Indices:
        """Each row's label number."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def starts(self) -> Indices:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def ranks(self) -> Indices:
        """Each row's place within its label."""
        return np.arange(len(self.vectors)) - self.starts[self.labels]

    @cached_property
    def means(self) -> Vectors:
        # A loop, since `reduceat` is very slow along the first axis of wide rows.
        means = self.vectors[self.starts]
        for label in np.flatnonzero(self.counts > 1):
            means[label] = self.vectors[self.rows_of(label)].mean(0)
        return means

    @cached_property
    def within_variance(self) -> float:
        """The expected squared distance from an example to its label's true centre; 0 with one example a label."""
        degrees = len(self.vectors) - len(self.counts)
        total = np.einsum("ij,ij->", self.vectors, self.vectors, dtype=float)
        explained = np.einsum("ij,ij->i", self.means, self.means, dtype=float) @ self.counts
        return max(float(total - explained), 0) / degrees if degrees else 0.0

    def rows_of(self, label: int | np.integer[Any]) -> slice:
        return slice(self.starts[label], self.starts[label] + self.counts[label])

    def where(self, is_kept: NDArray[np.bool_]) -> "Examples":
        """Keep some rows. Labels left without any are dropped."""
        if is_kept.all():
            return self
        counts = np.bincount(self.labels[is_kept], minlength=len(self.counts))
        return Examples(self.vectors[is_kept], counts[counts > 0], self.names[counts > 0], self.origins[is_kept])

    def sample(self, most_rows: int) -> "Examples":
        """At most `most_rows` rows: as many of each label as fit (at least 4), from evenly spaced labels."""
        if len(self.vectors) <= most_rows:
            return self
        per_label = max(4, most_rows // len(self.counts))
        stride = -(-int(np.minimum(self.counts, per_label).sum()) // most_rows)
        return self.where((self.ranks < per_label) & (self.labels % stride == 0))
