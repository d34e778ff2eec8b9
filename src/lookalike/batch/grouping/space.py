"""The coordinates in which a pile is grouped, fitted on the pile itself."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from lookalike.core.arrays import Indices, Vectors, unit
from lookalike.core.neighbours import nearest

_DIMENSIONS = 128
_SAMPLE, _BLOCK = 2048, 4096
_SHRINKAGE, _SHRINKAGE_IN_PICTURES = 0.01, 2.0


@dataclass(frozen=True)
class Space:
    points: Vectors
    """`[N, R]` of length 1, with the directions damped in which a picture differs from its nearest neighbour."""
    plain: Vectors
    """`[N, R]`: the principal components of the model's unit vectors, which keep their distances."""
    energy: Vectors
    """`[N]`: each unit vector's squared distance from the centre, including what `plain` leaves out."""

    @classmethod
    def fit(cls, vectors: Vectors, chosen: Indices) -> "Space":
        """Of the `chosen` rows, which are read in blocks, since a second copy would double the memory."""
        rows = sample_of(len(chosen), _SAMPLE)
        sample = unit(vectors[chosen[rows]].astype(np.float32))
        centre = sample.mean(0)
        axes = _principal_axes(sample - centre)
        blocks = (unit(vectors[chosen[start : start + _BLOCK]]) - centre for start in range(0, len(chosen), _BLOCK))
        parts = [(block @ axes, (block**2).sum(1)) for block in blocks]
        plain, energy = (np.concatenate(part).astype(np.float32) for part in zip(*parts, strict=True))
        # Nearest neighbours are mostly of one kind, so they differ in what does not matter: light, pose, background.
        differences = plain[rows] - plain[nearest(unit(plain), rows, np.arange(len(plain)), 1)[:, 0]]
        return cls(whitened(plain, differences, _SHRINKAGE, len(plain)), plain, energy)


def whitened(points: Vectors, variation: Vectors, shrinkage: float, pictures: int) -> Vectors:
    """Damp the directions in which `variation`'s rows are large, and scale each point to length 1.

    Args:
        points: `[N, R]`.
        variation: `[M, R]`.
        shrinkage: A direction with much less than this share of the variation is left as it is.
        pictures: The size of the pile. A small one shows little about directions, and gets more shrinkage.
    """
    spreads, directions = np.linalg.eigh(variation.T @ variation)
    floor = (shrinkage + _SHRINKAGE_IN_PICTURES / pictures) * spreads.sum() + 1e-9
    return unit(points @ (directions / np.sqrt(spreads.clip(0) + floor)))


def sample_of(count: int, most: int) -> Indices:
    """Seeded, and not evenly spaced, which could fall in step with the pile's order."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def _principal_axes(centred: Vectors) -> Vectors:
    """`[D, R]`, through the smaller of the two Gram matrices."""
    is_wide = len(centred) < centred.shape[1]
    gram = centred @ centred.T if is_wide else centred.T @ centred
    spreads, axes = eigh(gram, subset_by_index=(max(0, len(gram) - _DIMENSIONS), len(gram) - 1))
    return centred.T @ axes / np.sqrt(spreads.clip(0) + 1e-6) if is_wide else axes
