"""Shrunk whitening: a linear map under which the directions of irrelevant variation count for less."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lookalike.core.arrays import Vectors


@dataclass(frozen=True)
class Whitening:
    """`x -> (x - centre) (I + covariance / ridge) ^ -power`. Directions that did not vary keep their length."""

    centre: Vectors
    """`[D]`."""
    axes: Vectors
    """`[D, R]`: the covariance's orthonormal eigenvectors, with R no larger than D or the number of rows."""
    gains: Vectors
    """`[R]`: what each axis is multiplied by, between 0 and 1."""

    @classmethod
    def fit(cls, variation: Vectors, centre: Vectors, shrinkage: float, power: float = 0.5) -> Self:
        """Fit it to samples of the variation to be discounted.

        Args:
            variation: `[N, D]`, about zero: such as each example less its label's mean.
            centre: `[D]`, subtracted before the map.
            shrinkage: The ridge, as a multiple of the mean variance over all D directions. More whitens less.
            power: 0.5 is true whitening, and 0.25 goes half way.
        """
        is_wide = len(variation) < variation.shape[1]  # then the smaller Gram matrix has the same eigenvalues
        gram = (variation @ variation.T if is_wide else variation.T @ variation).astype(float)
        variances, axes = np.linalg.eigh(gram)
        ridge = shrinkage * gram.trace() / variation.shape[1]
        matters = variances > 1e-4 * ridge + 1e-12
        variances, axes = variances[matters], axes[:, matters].astype(np.float32)
        if is_wide:
            axes = variation.T @ axes / np.sqrt(variances)
        gains = (1 + variances / ridge) ** -power
        return cls(centre.astype(np.float32), np.ascontiguousarray(axes, np.float32), gains.astype(np.float32))

    def __call__(self, vectors: Vectors) -> Vectors:
        centred = vectors - self.centre
        return centred + (centred @ self.axes * (self.gains - 1)) @ self.axes.T

    def matrix(self) -> Vectors:
        """The same map as one symmetric `[D, D]` matrix for centred vectors: quicker where R is near D."""
        return np.eye(len(self.centre), dtype=np.float32) + self.axes * (self.gains - 1) @ self.axes.T
