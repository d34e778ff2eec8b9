"""A metric in which the directions that vary among reference patches count for less."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Vectors

_SHRINKAGE = 3.0  # times the mean variance; only the strongest few dozen directions are damped


@dataclass(frozen=True)
class Moments:
    """Sums over patches. Those of a part can be subtracted, which leaves that part out of a fit."""

    count: int
    total: NDArray[np.float64]
    products: NDArray[np.float64]

    @classmethod
    def of(cls, batches: Iterable[Vectors]) -> Self:
        count, total, products = 0, np.zeros(()), np.zeros(())
        for vectors in batches:
            count, total, products = count + len(vectors), total + vectors.sum(0), products + vectors.T @ vectors
        return cls(count, total, products)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.count + other.count, self.total + other.total, self.products + other.products)

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(self.count - other.count, self.total - other.total, self.products - other.products)

    @property
    def mean(self) -> Vectors:
        return (self.total / self.count).astype(np.float32)

    def whitening(self) -> Vectors:
        """The symmetric `[width, width]` matrix that centred patches are multiplied by."""
        mean = self.total / self.count
        variances, directions = np.linalg.eigh(self.products / self.count - np.outer(mean, mean))
        variances = variances.clip(0) + _SHRINKAGE * max(variances.mean(), 1e-9)
        return ((directions / np.sqrt(variances)) @ directions.T).astype(np.float32)
