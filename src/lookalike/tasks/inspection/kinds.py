"""Taught kinds of defect: a defect's signature, and the kind that it resembles."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Vectors, best_first, unit
from lookalike.models.profile import PatchProfile
from lookalike.tasks.inspection.comparison import Comparison
from lookalike.tasks.inspection.regions import regions

_ODDEST = 2  # patches
_LEAD = 0.05  # in cosine, over every other kind, before a name is certain


def signature(comparison: Comparison, cells: NDArray[np.bool_]) -> Vectors:
    """The mean of these patches' signatures, in which the oddest count most."""
    weights = (comparison.distances[cells] / (comparison.distances[cells].max() + 1e-9)) ** 4
    halves = (weights @ comparison.signatures[cells].astype(np.float32)).reshape(2, -1)
    return unit(unit(halves).ravel())


def taught_signatures(comparison: Comparison, box: Sequence[float] | None, profile: PatchProfile) -> Vectors:
    """Of the strongest defect within a box from 0 to 1, or within the whole picture.

    The first is its mean, which others of its kind resemble. The rest are its oddest patches, so that it surely fails.
    """
    scores = np.maximum(comparison.anywhere, profile.place_weight * comparison.in_place)
    left, top, right, bottom = np.multiply(box or (0, 0, 1, 1), scores.shape[::-1] * 2)
    rows, columns = np.indices(scores.shape)
    inside = (left < columns + 1) & (columns < right) & (top < rows + 1) & (rows < bottom)
    (strongest,) = regions(np.where(inside, scores + 1e-6, np.float32(0)), -1, most=1, typical=np.median(scores))
    cells = strongest.cells(scores.shape)
    oddest = comparison.signatures[cells][best_first(comparison.distances[cells], _ODDEST)]
    return np.vstack([signature(comparison, cells), oddest.astype(np.float32)])


def likeliest(found: Vectors, taught: Vectors, kinds: Indices, profile: PatchProfile) -> tuple[int | None, bool]:
    """Return the kind of the most similar taught defect, if there is one, and whether that is certain."""
    if not len(kinds):
        return None, False
    likeness = taught @ found
    kind = int(kinds[likeness.argmax()])
    return kind, bool(likeness.max() >= max(profile.certain_likeness, likeness[kinds != kind].max(initial=0) + _LEAD))
