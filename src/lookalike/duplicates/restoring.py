"""Even out the edits that touch a whole picture, since they would pass for differences in what it shows."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.sketches import Grey, blurred

_BLURS = (0, 0.8, 1.2, 1.7, 2.4)
_VISIBLE_LEVELS = 10
_MOST_MARKED, _MOST_CONTRARY = 0.45, 0.1


def restorations(first: Grey, second: Grey, is_shared: NDArray[np.bool_]) -> Iterator[tuple[Grey, Grey]]:
    """Yield two aligned pictures as they are, then under each guess at what was done to one of them."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    yield first, second
    for ours, theirs in ((first, second), (second, first)):
        toned = _in_tones_of(theirs, ours, is_shared)
        blur = min(_BLURS, key=lambda sigma: _mismatch(blurred(toned, sigma), theirs, is_shared))
        yield toned, theirs
        if blur:
            yield blurred(ours, blur), theirs
    if (unmarked := _without_mark(first, second, is_shared)) is not None:
        yield unmarked


def _in_tones_of(model: Grey, grey: Grey, is_shared: NDArray[np.bool_]) -> Grey:
    """Match histograms: a steep curve or a burnt highlight moves edges."""
    ours, theirs = (np.sort(picture[is_shared]) for picture in (grey, model))
    ranks = np.linspace(0, len(ours) - 1, 33).astype(int)
    return np.interp(grey, ours[ranks], theirs[ranks]).astype(np.float32)


def _mismatch(first: Grey, second: Grey, is_shared: NDArray[np.bool_]) -> float:
    """In how much fine detail they have, wherever it is."""
    ours, theirs = (np.abs(cv2.Laplacian(blurred(grey, 0.8), -1))[is_shared].mean() for grey in (first, second))
    return abs(ours - theirs)


def _without_mark(first: Grey, second: Grey, is_shared: NDArray[np.bool_]) -> tuple[Grey, Grey] | None:
    """Lift a watermark that runs all over. It only lightens or only darkens, where a change of view does both."""
    change = (first - second - np.median((first - second)[is_shared])) * is_shared
    contrary, marked = sorted((change > _VISIBLE_LEVELS, change < -_VISIBLE_LEVELS), key=np.count_nonzero)
    is_covered = cv2.dilate(marked.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    is_plain = np.median(np.abs(second - blurred(second, 3))[is_shared]) < 0.25  # where a mark may be the subject
    if is_plain or contrary.sum() >= _MOST_CONTRARY * marked.sum() or is_covered.sum() > _MOST_MARKED * is_shared.sum():
        return None
    return first - change * is_covered, second
