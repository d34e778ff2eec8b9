"""Find the places where two aligned pictures show different things."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.sketches import Grey, Planes, blurred, grown, scaled
from lookalike.duplicates.tones import colour_errors, in_tones_of, tone_shift

_SOFTENINGS = (0.6, 1.0, 1.5, 2.2)
# A difference is measured against the contrast around it, since resampling and compression err most at edges.
_FLAT_CONTRAST = 60
_TILE, _TIMES_USUAL = 12, 2.4
_LEAST_LIMIT, _LEAST_LIMIT_OF_PHOTO, _HIGHEST_LIMIT = 0.04, 0.25, 0.45
_COLOUR_SIDE, _COLOUR_ERROR, _COLOUR_SHARE = 400, 16, 0.35
_UNTOUCHED_TONES = 4  # levels by which compression alone shifts them


class Changes(NamedTuple):
    is_certain: NDArray[np.bool_]
    is_likely: NDArray[np.bool_]
    """Also the fainter parts, which give a mark its shape."""
    is_compared: NDArray[np.bool_]
    pictures: tuple[Grey, Grey]
    """Their brightness, in the same tones."""


def find_changes(first: Planes, second: Planes, is_shared: NDArray[np.bool_], *, is_page: bool = False) -> Changes:
    """On a page a single figure counts, so the limits are as tight as its compression allows."""
    is_inner = ~grown(~np.pad(is_shared, 1), 3)[1:-1, 1:-1]
    if not is_inner.any():
        return Changes(is_inner, is_inner, is_inner, (first[..., 0], second[..., 0]))
    soft = _equally_soft(blurred(first, 0.8), blurred(second, 0.8), is_inner)
    # Both ways, since a burnt-out highlight cannot be brought back.
    ours, theirs = in_tones_of(soft[1], soft[0], is_inner), in_tones_of(soft[0], soft[1], is_inner)
    leeway = max(
        0, tone_shift(soft[0], soft[1], is_inner) - _UNTOUCHED_TONES
    )  # no smooth curve undoes clipping in one channel
    for toned, target in ((ours, soft[1]), (theirs, soft[0])) if leeway else ():
        toned.clip(*np.percentile(target[..., 0][is_inner][::7], (0.1, 99.9)), out=toned)
    errors = np.minimum(np.abs(ours - soft[1][..., 0]), np.abs(theirs - soft[0][..., 0]))
    contrast = np.minimum(*(cv2.morphologyEx(s[..., 0], cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) for s in soft))
    errors *= is_inner / (contrast + _FLAT_CONTRAST + 4 * leeway)
    limit = _LEAST_LIMIT + _TIMES_USUAL * _usual_peak(errors, contrast * is_inner)
    errors /= np.clip(limit, 0 if is_page else _LEAST_LIMIT_OF_PHOTO, _HIGHEST_LIMIT)
    if first.shape[2] > 1:
        errors = np.maximum(errors, _colour_changes(first, second, is_inner, leeway))
    return Changes(errors > 1, errors > 0.45, is_inner, (ours, soft[1][..., 0]))


def _usual_peak(errors: Grey, contrast: Grey) -> float:
    """How high the errors reach in most of the tiles that hold something. A change stands out in a few."""
    kernel, tiles = np.ones((_TILE, _TILE), np.uint8), np.s_[_TILE // 2 :: _TILE, _TILE // 2 :: _TILE]
    peaks, contrasts = (cv2.dilate(grey, kernel)[tiles] for grey in (errors, contrast))
    return float(np.percentile(peaks[contrasts >= contrasts.max() / 4], 85)) if peaks.size else 0


def _equally_soft(first: Planes, second: Planes, is_shared: NDArray[np.bool_]) -> list[Planes]:
    """Blur the sharper one, as far as that makes their detail more alike."""
    pair = [first, second]
    coarse = [blurred(planes[..., 0].copy(), 2.5) for planes in pair]
    gap = np.abs(coarse[0] - coarse[1])
    is_unmarked = is_shared & ~grown(gap > 16 + 2 * np.median(gap[is_shared][::7]), 4)  # a mark's edges mislead
    details = [(planes[..., 0] - grey) * is_unmarked for planes, grey in zip(pair, coarse, strict=True)]

    def likeness(ours: Grey, theirs: Grey) -> float:
        return float(
            np.vdot(ours, theirs) / np.sqrt(float(np.vdot(ours, ours)) * float(np.vdot(theirs, theirs)) + 1e-6)
        )

    best = likeness(*details)
    for number in (0, 1):
        softening = 0.0
        for sigma in _SOFTENINGS:
            if (now := likeness(blurred(details[number], sigma), details[1 - number])) <= best:
                break
            best, softening = now, sigma
        if softening:
            pair[number] = blurred(pair[number], softening)
            break
    return pair


def _colour_changes(first: Planes, second: Planes, is_shared: NDArray[np.bool_], leeway: float) -> Grey:
    """Above 1 where the colours differ. Compression keeps colour coarser than brightness."""
    factor = min(0.5, _COLOUR_SIDE / np.sqrt(is_shared.size))
    is_usable = scaled(is_shared.astype(np.float32), factor) > 0.99
    if not is_usable.any():
        return np.zeros(is_shared.shape, np.float32)
    ours, theirs = (blurred(scaled(planes, factor), 1) for planes in (first, second))
    errors, strength = colour_errors(ours, theirs, is_usable)
    errors *= is_usable / (_COLOUR_ERROR + leeway + _COLOUR_SHARE * cv2.dilate(strength, np.ones((5, 5), np.uint8)))
    return cv2.resize(errors.astype(np.float32), is_shared.shape[::-1]) * is_shared
