"""Compare a part with one good picture place by place, which finds what is missing or misplaced.

Places are complex numbers, column + row * i, so that a turn with a change of size is one multiplication.
"""

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Vectors
from lookalike.models.tiling import Shape

Places = NDArray[np.complexfloating]

SAMPLES = np.random.default_rng(0).random((2, 96))  # RANSAC's pairs of patches, as shares of their number
INLIER, IN_FRAME = 1.5, 0.75  # in patches: from a target, and from the good picture's nearest patch
_AROUND = (np.arange(-1, 2) + 1j * np.arange(-1, 2)[:, None]).ravel()


def compare_in_place(pairs: Vectors, weights: Vectors, shape: Shape, good_shape: Shape) -> tuple[Vectors, float]:
    """Return each patch's distance to what belongs at its place, and the share of the part that has a fixed place.

    Args:
        pairs: `[patches, good patches]`: squared distances.
        weights: How much each patch counts in aligning the two. A plain background would align with anything.
        shape: The part's grid.
        good_shape: The good picture's.
    """
    places, good_places = _places(shape), _places(good_shape)
    overlaid, share = _aligned(places, good_places[pairs.argmin(1)], weights)
    beneath, own = _nearest(overlaid, good_shape), np.arange(len(places))
    added = pairs[own[:, None], _nearest(good_places[beneath, None] + _AROUND, good_shape)].min(1)
    missing = pairs[_nearest(places[:, None] + _AROUND, shape), beneath[:, None]].min(1)
    is_in_frame = abs(good_places[beneath] - overlaid) < IN_FRAME
    return np.sqrt(np.maximum(added, missing).clip(0)) * is_in_frame, share


def _aligned(places: Places, targets: Places, weights: Vectors) -> tuple[Places, float]:
    """Move the places by the similarity transform that takes the most weight to its targets. Also gives that share."""
    first, second = (SAMPLES * len(places)).astype(int)
    factors = (targets[first] - targets[second]) / (places[first] - places[second] + 1e-3)
    errors = factors[:, None] * (places - places[first, None]) + targets[first, None] - targets
    votes = (abs(errors) < INLIER) * weights
    inliers = votes[votes.sum(1).argmax()]
    total = inliers.sum() + 1e-9
    offsets, middle = places - inliers @ places / total, inliers @ targets / total
    factor = inliers @ ((targets - middle) * offsets.conj()) / (inliers @ abs(offsets) ** 2 + 1e-9)
    return factor * offsets + middle, float(total / (weights.sum() + 1e-9))


def _places(shape: Shape) -> Places:
    return (np.arange(shape[1]) + 1j * np.arange(shape[0])[:, None]).ravel().astype(np.complex64)


def _nearest(places: Places, shape: Shape) -> Indices:
    rows, columns = np.rint([places.imag, places.real]).astype(int)
    return np.asarray(np.ravel_multi_index((rows, columns), shape, mode="clip"))
