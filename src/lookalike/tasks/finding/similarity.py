"""Where a photo's patches are like one label's examples. It outlines things that the proposer was never taught."""

import cv2
import numpy as np

from lookalike.finding.boxes import Boxes, Measures, overlaps

_CELLS = 2  # for each patch and axis
_LEVELS = (0.35, 0.5, 0.65, 0.8)  # between the map's background and its peak
_BACKGROUND = 0.1  # a quantile
_LEAST_CELLS, _MOST_BOXES = 6, 100  # of one region, and of one level
_RING = 0.2  # of a box's side


class SimilarityMap:
    """Made from a score for each patch, `[rows, columns]`. Boxes are in patches."""

    def __init__(self, scores: Measures) -> None:
        fine = cv2.resize(scores, None, fx=_CELLS, fy=_CELLS, interpolation=cv2.INTER_LINEAR)
        fine = (fine - np.quantile(fine, _BACKGROUND)).clip(0)
        fine /= fine.max() + 1e-6
        self._sums = cv2.integral(fine)
        self.boxes: Boxes = np.unique(np.vstack([_regions(fine > level) for level in _LEVELS]), axis=0) / _CELLS
        """Round each connected region above each level."""

    def evidence(self, boxes: Boxes) -> Measures:
        """`[N, 3]`: each box's best overlap with a region, the map's mean inside it, and the mean just outside."""
        left, top, right, bottom = (_CELLS * boxes).T
        x, y = np.maximum(_RING * (right - left), _CELLS), np.maximum(_RING * (bottom - top), _CELLS)
        beside = self._mean(left - x, top, left, bottom) + self._mean(right, top, right + x, bottom)
        beyond = self._mean(left, top - y, right, top) + self._mean(left, bottom, right, bottom + y)
        fit = overlaps(boxes, self.boxes).max(1, initial=0)
        return np.column_stack([fit, self._mean(left, top, right, bottom), (beside + beyond) / 4])

    def _mean(self, *edges: Measures) -> Measures:
        """0 for a rectangle outside the map."""
        sums, ends = self._sums, np.subtract(self._sums.shape[::-1] * 2, 1)
        left, top, right, bottom = np.column_stack(edges).round().astype(int).clip(0, ends).T
        total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return total / np.maximum((right - left) * (bottom - top), 1)


def _regions(mask: np.ndarray) -> Boxes:
    regions = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)[2][1:]
    regions = regions[np.argsort(-regions[:, 4], kind="stable")[:_MOST_BOXES]]
    return np.hstack([regions[:, :2], regions[:, :2] + regions[:, 2:4]])[regions[:, 4] >= _LEAST_CELLS]
