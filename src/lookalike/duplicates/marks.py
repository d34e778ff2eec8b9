"""Tell the changes that copies pick up, which are watermarks and padding, from changes of content."""

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.changes import Changes
from lookalike.duplicates.sketches import Grey, grown

_RIPPLE, _WHITE = 16, 235  # grey levels
_TALLEST_LINE = 0.24  # of the picture's longer side
_SHORTEST_LINE, _LONGEST_LINE = 2.2, 16  # in its own heights. A longer one is a sentence, or a scratch
_FEWEST_LETTERS, _FEWEST_LETTERS_ALL_OVER = 3, 12
_SMALLEST_LETTER = 15  # pixels, below which they run together
_LEAST_ONE_INK, _MOST_OPACITY_ALL_OVER = 0.8, 0.7


def blanked(changes: Changes) -> int | None:
    """Which of the two is blank wherever they differ, through padding at its rim or white letters on white."""
    is_changed = _reaching(changes.is_likely, changes.is_certain)
    is_at_rim = _reaching(is_changed, grown(~changes.is_compared, 2))
    is_padding = is_at_rim[changes.is_certain].all() and not is_line(is_changed)
    for number, picture in enumerate(changes.pictures):
        levels, others = picture[changes.is_certain], changes.pictures[1 - number][changes.is_certain]
        if is_padding and max(np.mean(levels < 255 - _WHITE), np.mean(levels > _WHITE)) > 0.6:
            return number
        is_on_white = np.median(picture[changes.is_compared]) > _WHITE and np.mean(levels > others) > 0.95
        if is_on_white and is_low(is_changed):
            return number
    return None


def watermarked(changes: Changes) -> int | None:
    """Which of the two has a watermark, if that is all that differs: a short line, a band, or faint text all over."""
    is_changed = _reaching(changes.is_likely, changes.is_certain)
    marked = _with_the_edges(
        *changes.pictures, grown(is_changed, 1) & grown(~changes.is_likely & changes.is_compared, 2)
    )
    over, under = (changes.pictures[number][is_changed] for number in (marked, 1 - marked))
    height, length = _box(is_changed)
    span = _box(changes.is_compared)[0]
    if is_line(is_changed) and length > 0.85 * span and is_changed.sum() > 0.6 * height * length:
        return marked
    if _share_of_one_ink(over, under) < _LEAST_ONE_INK:  # as when one caption stands in place of another
        return None
    # Parts of a faint mark are too faint to be certain of.
    is_near = changes.is_likely & _reaching(grown(changes.is_likely, max(is_changed.shape) // 40), changes.is_certain)
    letters = max(map(_count_parts, (changes.is_certain, is_near)))
    if (is_line(is_changed) or is_line(is_near)) and (letters >= _FEWEST_LETTERS or height < _SMALLEST_LETTER):
        return marked
    opacity = np.abs(over - under) / (np.where(over > under, 255 - under, under) + 1)
    is_all_over = _count_parts(is_changed) >= _FEWEST_LETTERS_ALL_OVER and height > 0.5 * span
    return marked if is_all_over and np.percentile(opacity, 90) < _MOST_OPACITY_ALL_OVER else None


def is_line(mask: NDArray[np.bool_]) -> bool:
    """Whether the mask has the shape of a few words, at any angle."""
    height, length = _box(mask)
    return is_low(mask) and _SHORTEST_LINE * height <= length <= _LONGEST_LINE * height


def is_low(mask: NDArray[np.bool_]) -> bool:
    """Whether the mask could be a part of one line."""
    return _box(mask)[0] <= _TALLEST_LINE * max(mask.shape)


def _with_the_edges(first: Grey, second: Grey, is_near: NDArray[np.bool_]) -> int:
    """Which picture has the edges of their difference."""
    if not is_near.any():
        return 0
    left, top, width, height = cv2.boundingRect(is_near.astype(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    ours, theirs = (
        (cv2.Sobel(grey[box], -1, 1, 0) + 1j * cv2.Sobel(grey[box], -1, 0, 1))[is_near[box]] for grey in (first, second)
    )
    ours, theirs, change = np.abs(ours), np.abs(theirs), np.abs(ours - theirs)
    return int(np.sum(np.minimum(change, 60) * (theirs - ours) / (theirs + ours + 8)) > 0)


def _share_of_one_ink(over: Grey, under: Grey) -> float:
    """How many of the pixels have moved towards one level of ink, and not past it."""
    inks, step = np.linspace(0, 255, 18)[:, None], len(over) // 5000 + 1
    lowest, highest = np.minimum(under[::step], inks), np.maximum(under[::step], inks)
    return ((over[::step] > lowest - _RIPPLE / 2) & (over[::step] < highest + _RIPPLE / 2)).mean(axis=1).max()


def _reaching(mask: NDArray[np.bool_], goal: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The parts of the mask that touch the goal."""
    count, parts = cv2.connectedComponents(mask.astype(np.uint8))
    return mask & np.isin(np.arange(count), parts[goal])[parts.astype(np.intp)]


def _count_parts(mask: NDArray[np.bool_]) -> int:
    return cv2.connectedComponents(mask.astype(np.uint8))[0] - 1


def _box(mask: NDArray[np.bool_]) -> tuple[float, float]:
    """The shorter and the longer side of the smallest rectangle around a mask."""
    shorter, longer = sorted(cv2.minAreaRect(cv2.findNonZero(mask.astype(np.uint8)))[1])
    return shorter + 1, longer + 1
