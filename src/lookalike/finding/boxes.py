"""Arithmetic on arrays of boxes: `[N, 4]`, as left, top, right, bottom."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices
from lookalike.images import Box

Boxes: TypeAlias = NDArray[np.floating[Any]]
Measures: TypeAlias = NDArray[np.floating[Any]]


def sides(boxes: Boxes) -> Measures:
    return boxes[..., 2:] - boxes[..., :2]


def areas(boxes: Boxes) -> Measures:
    return sides(boxes).prod(-1)


def shared_areas(first: Boxes, second: Boxes) -> Measures:
    across, down = (
        np.minimum(first[:, None, axis + 2], second[:, axis + 2]) - np.maximum(first[:, None, axis], second[:, axis])
        for axis in (0, 1)
    )
    return across.clip(0) * down.clip(0)


def overlaps(first: Boxes, second: Boxes) -> Measures:
    """Intersection over union, `[len(first), len(second)]`."""
    shared = shared_areas(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared)


def sizes(boxes: Boxes) -> Measures:
    """The side of a square of each box's area."""
    return np.sqrt(areas(boxes))


def distinct(boxes: Boxes, scores: Measures, overlap: float) -> Indices:
    """Non-maximum suppression: the rows that overlap no better one by so much, the best first."""
    import cv2

    rectangles = np.hstack([boxes[:, :2], sides(boxes)]).tolist()
    return np.array(cv2.dnn.NMSBoxes(rectangles, scores.tolist(), 0, overlap), np.intp)


def whole_pixels(box: Boxes) -> Box:
    left, top, right, bottom = (round(edge) for edge in box.tolist())
    right, bottom = max(right, 1), max(bottom, 1)
    return min(left, right - 1), min(top, bottom - 1), right, bottom
