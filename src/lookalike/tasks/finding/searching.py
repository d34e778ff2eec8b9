"""Choose the resolutions at which a photo is scanned: by the examples' sizes, and then by what it turns out to hold."""

import itertools
import math
from typing import Protocol

import numpy as np

from lookalike.errors import PictureError
from lookalike.finding.boxes import Measures, sizes
from lookalike.images import Box
from lookalike.tasks.finding.matching import Candidates, match
from lookalike.tasks.finding.scanning import COARSEST, FINEST, SMALLEST_THING, Scan, resolution
from lookalike.tasks.finding.state import State

_LEAST_PATCH = 4  # in the photo's own pixels: enlarging further shows nothing new
# Sizes of things, in patches.
_TOO_SMALL, _GLIMPSED, _LARGE, _TOO_LARGE = 1.7, 3, 8, 12
_FAIR_QUALITY, _FAINT_LIKENESS, _CLEAR_LIKENESS, _PLAUSIBLE_SIZE_GAP = 0.25, 0.35, 0.5, 1
_WORTH_CUTTING_UP = 12  # pixels to a patch of the finest scan


class Photo(Protocol):
    @property
    def area(self) -> Box:
        """The part to be searched."""

    @property
    def side(self) -> float:
        """That of a square of the whole photo's area."""

    def scan(self, area: Box, patches: int) -> Scan: ...


def search(state: State, photo: Photo) -> Candidates:
    """Raises `PictureError` if the things are too small to be counted, and would not be in a part of the photo."""
    side = float(sizes(np.array(photo.area)))

    def patches_for(size: float) -> int:
        return resolution(max(size, _LEAST_PATCH * SMALLEST_THING) / side)

    def scanned(patches: int) -> Candidates:
        return match(state, photo.scan(photo.area, patches), photo.side)

    groups = (state.sizes[slice(*ends)] for ends in itertools.pairwise(state.starts))
    typical = [np.nanmedian(own, 0) if np.isfinite(own).any() else (math.inf,) * 2 for own in groups]
    in_pixels, by_share = (np.array(typical or [(math.inf,) * 2]) * (1, photo.side)).T
    found = scanned(patches := patches_for(by_share.min()))
    size, expected = _size_seen(found, side / math.sqrt(patches)), np.minimum(in_pixels, by_share)
    finest = side / math.sqrt(FINEST)
    is_beyond = finest > _WORTH_CUTTING_UP and expected.max() < _TOO_SMALL * finest
    if (is_beyond or patches_for(expected.min()) >= 2 * patches) and _shows(state, photo, found, expected.min()):
        if is_beyond:
            raise PictureError(
                f"holds things of about {expected.max():.0f} pixels, too small to count in so large a photo: the limit "
                f"here is {_TOO_SMALL * finest:.0f}. Search it part by part, with --box.",
                code="too_small",
            )
        size = min(size, expected.min())
    if patches_for(size) > patches:
        found = _with_large_ones(scanned(finer := patches_for(size)), found, side / math.sqrt(finer))
    if patches > 2 * COARSEST and by_share.max() > _TOO_LARGE * (patch := side / math.sqrt(patches)):
        found = _with_large_ones(found, scanned(COARSEST), patch)
    return found


def _with_large_ones(fine: Candidates, coarse: Candidates, patch: float) -> Candidates:
    """Things that span many patches are beyond the proposer's sight, and a coarser scan sees them whole."""
    return fine.joined(coarse.take(sizes(coarse.boxes) > _LARGE * patch))


def _size_seen(found: Candidates, patch: float) -> float:
    """The plausible boxes' median size, if several are too small to be seen well. Otherwise it is infinite."""
    weights, own = _plausible(found, _FAINT_LIKENESS), sizes(found.boxes)
    median = np.quantile(own, 0.5, weights=weights, method="inverted_cdf") if weights.sum() >= 1.5 else math.inf
    return float(median) if median < _TOO_SMALL * patch else math.inf


def _shows(state: State, photo: Photo, found: Candidates, size: float) -> bool:
    """Whether a close look at the likeliest place shows a thing of this size. It spares most photos a fine scan."""
    best = found.boxes[found.likeness.max(1).argmax()] if len(found.boxes) else np.array(photo.area)
    start, stop = np.array(photo.area[:2]), np.array(photo.area[2:])
    extent = np.minimum(math.ceil(math.sqrt(COARSEST) * size / _GLIMPSED), stop - start)
    corner = ((best[:2] + best[2:] - extent) // 2).clip(start, stop - extent).astype(int)
    close = match(state, photo.scan((*corner.tolist(), *(corner + extent).tolist()), COARSEST), photo.side)
    return bool((_plausible(close, _CLEAR_LIKENESS) * (sizes(close.boxes) < 1.5 * size)).any())


def _plausible(found: Candidates, least_likeness: float) -> Measures:
    """Each box's quality, or 0 if it is poor, unlike its label, or of quite another size."""
    _, log_quality, likeness, gap, *_ = found.evidence.T
    quality = np.exp(log_quality)
    return quality * (quality > _FAIR_QUALITY) * (likeness > least_likeness) * (gap < _PLAUSIBLE_SIZE_GAP)
