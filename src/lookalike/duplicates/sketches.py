"""A few kilobytes about a picture's pixels: enough to guess how it lies on another, without opening either."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Vectors, unit
from lookalike.images import load_picture

Grey: TypeAlias = NDArray[Any]  # [height, width]

_DETAIL_SIDE, _LONGEST_SIDE = 320, 2048
_KEYPOINT_SIDE = 176
_KEYPOINTS = 200
_LAYOUT_SIDE, _LAYOUT_WAVES = 48, 12
_LEAST_BLANK, _LEAST_PAPER, _LEAST_PAPER_OF_DENSE_TEXT = 0.55, 0.88, 0.985  # shares of a page
_FAINTEST_INK = 40  # grey levels


@dataclass(frozen=True)
class Sketch:
    size: tuple[int, int]
    """Of `load_grey`'s picture, whose pixels `points` counts in."""
    layout: Vectors
    """The coarsest cosine waves of the picture's local contrast, `[waves, waves]`, at length 1."""
    points: NDArray[np.float16]
    """Each keypoint's x, y, diameter and angle."""
    descriptors: NDArray[np.uint8]
    """Each keypoint's SIFT descriptor (Lowe 2004), as 128 bits."""
    words: int
    """How many separate marks of ink it has, if it is a page, a screenshot or a chart. 0 for a photo."""


class Candidate(NamedTuple):
    path: str
    digest: str
    sketch: Sketch


def load_grey(path: str) -> Grey:
    grey = np.asarray(load_picture(path, at_least=_DETAIL_SIDE).convert("L"))
    return scaled(grey, min(1, _DETAIL_SIDE / np.sqrt(grey.size), _LONGEST_SIDE / max(grey.shape)))


def scaled(grey: Grey, factor: float) -> Grey:
    size = [max(1, round(side * factor)) for side in grey.shape[1::-1]]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)


def blurred(grey: Grey, sigma: float) -> Grey:
    return cv2.GaussianBlur(grey, (2 * round(2.5 * sigma) + 1,) * 2, sigma).reshape(grey.shape)


def grown(mask: NDArray[np.bool_], pixels: int) -> NDArray[np.bool_]:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0


def local_contrast(grey: Grey, sigma: float, floor: float = 2) -> Grey:
    """Even out light and contrast, so that faint texture counts as much as a bright watermark."""
    grey = grey.astype(np.float32)
    detail = grey - blurred(grey, sigma)
    return detail / np.sqrt(blurred(detail * detail, sigma) + floor**2)


def sketch(path: str) -> Sketch:
    grey = load_grey(path)
    square = cv2.resize(grey.astype(np.float32), (_LAYOUT_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    waves = cv2.dct(local_contrast(square, 4, floor=1))[:_LAYOUT_WAVES, :_LAYOUT_WAVES]
    layout = unit(waves.astype(np.float32).ravel()).reshape(waves.shape)
    return Sketch((grey.shape[1], grey.shape[0]), layout, *_keypoints(grey), _count_words(grey))


def _count_words(grey: Grey) -> int:
    counts, is_mostly_blank = [0], _is_even(grey).mean() >= _LEAST_BLANK
    for light in (grey, 255 - grey):  # dark ink on paper, then light ink on a dark screen
        paper = cv2.morphologyEx(light, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
        is_even, is_ink = _is_even(paper), paper - light > _FAINTEST_INK
        if is_even.mean() >= (_LEAST_PAPER if is_mostly_blank else _LEAST_PAPER_OF_DENSE_TEXT) and is_ink.mean() < 0.5:
            count, marks = cv2.connectedComponents(is_ink.astype(np.uint8))
            counts.append(len(np.setdiff1d(np.arange(1, count), marks[grown(~is_even, 1)])))
    return max(counts)


def _is_even(grey: Grey) -> NDArray[np.bool_]:
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= 6


def _keypoints(grey: Grey) -> tuple[NDArray[np.float16], NDArray[np.uint8]]:
    small = scaled(grey, _KEYPOINT_SIDE / np.sqrt(grey.size))
    evened = cv2.convertScaleAbs((local_contrast(blurred(small, 0.8), 8) * 48 + 128).clip(0))
    found, histograms = cv2.SIFT.create(_KEYPOINTS, contrastThreshold=0.02, edgeThreshold=15).detectAndCompute(
        evened, None
    )
    if not found:
        return np.empty((0, 4), np.float16), np.empty((0, 16), np.uint8)
    points = np.array([(*point.pt, point.size, np.radians(point.angle)) for point in found])[:_KEYPOINTS]
    points[:, :2] = (points[:, :2] + 0.25) * np.divide(grey.shape, small.shape)[::-1] - 0.5
    points[:, 2] *= np.sqrt(grey.size / small.size)
    bits = histograms > np.median(histograms, axis=1, keepdims=True)
    return points.astype(np.float16), np.packbits(bits[:_KEYPOINTS], axis=1)


def orientations(layout: Vectors) -> Vectors:
    """The layouts of the picture in its eight orientations: `[transposed, upside down, mirrored, waves, waves]`."""
    signs = np.array([[1], [-1]], np.float32) ** np.arange(len(layout), dtype=np.float32)
    return np.stack([layout, layout.T])[:, None, None] * signs[:, None, :, None] * signs[None, :, None, :]


def unoriented(layout: Vectors) -> Vectors:
    """A vector that is the same in all eight orientations."""
    strengths = np.sqrt(np.abs(layout))
    return (strengths + strengths.T)[np.triu_indices(len(layout))]
