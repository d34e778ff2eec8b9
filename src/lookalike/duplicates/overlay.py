"""Lay two pictures on each other, to a fraction of a pixel and at the sharpness of the coarser one."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.alignment import Affine, is_plausible, resizing
from lookalike.duplicates.sketches import Grey, blurred, local_contrast, scaled

_LEAST_OVERLAP = 0.6  # of the picture that shows less
_ROUNDS = ((64, 6, 0.45), (160, 3, 0.45))  # side in pixels, steps, and the correlation below which it gives up


def refine(
    first: Grey, second: Grey, affine: Affine, rounds: Sequence[tuple[int, int, float]] = _ROUNDS
) -> Affine | None:
    """Improve a guessed map, or return None if the pictures do not fit. The second must be the coarser."""
    for side, steps, least_correlation in rounds:
        shared = shared_area(first, second, affine)
        if shared < _LEAST_OVERLAP * min(first.size * abs(np.linalg.det(affine)), second.size):
            return None
        target = scaled(second.astype(np.float32), min(1, side / np.sqrt(shared)))
        shrinking = resizing(second.shape[::-1], target.shape[::-1])
        moved, is_shared = warp(first, shrinking @ affine, target)
        correlation, correction = _correction(moved, target, is_shared, steps)
        affine = np.linalg.inv(shrinking) @ correction @ shrinking @ affine
        if correlation < least_correlation or not is_plausible(affine):
            return None
    return affine


def shared_area(first: Grey, second: Grey, affine: Affine) -> float:
    """In pixels of the second."""
    ours, theirs = (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * grey.shape[::-1] - 0.5 for grey in (first, second))
    moved = ours @ affine[:2, :2].T + affine[:2, 2]
    return cv2.intersectConvexConvex(moved.astype(np.float32), theirs.astype(np.float32))[0]


def warp(grey: Grey, affine: Affine, frame: Grey) -> tuple[Grey, NDArray[np.bool_]]:
    """Shrinks first, by averaging, since a warp alone would alias."""
    zooms = np.linalg.norm(affine[:2, :2], axis=0).clip(max=1)
    size = tuple(max(1, round(side)) for side in zooms * grey.shape[1::-1])
    small = cv2.resize(grey.astype(np.float32, copy=False), size, interpolation=cv2.INTER_AREA)
    matrix = (affine @ resizing(size, grey.shape[1::-1]))[:2]
    moved = cv2.warpAffine(small, matrix, frame.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(np.ones(size[::-1], np.uint8), matrix, frame.shape[1::-1], flags=cv2.INTER_NEAREST)
    return moved, inside > 0


def _correction(moved: Grey, target: Grey, is_shared: NDArray[np.bool_], steps: int) -> tuple[float, Affine]:
    """Gauss-Newton steps (Lucas and Kanade 1981), in which a watermark or a border gets next to no weight."""
    moved, target = (local_contrast(blurred(grey, 0.8), 3, floor=1) for grey in (moved, target))
    y, x = np.indices(target.shape, np.float32)
    dx, dy = (cv2.Sobel(target, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    slopes = np.stack([dx * x, dx * y, dx, dy * x, dy * y, dy]).reshape(6, -1)
    correction, shared = np.eye(3), is_shared.astype(np.float32)
    for _ in range(steps):
        now, inside = (cv2.warpAffine(grey, correction[:2], target.shape[::-1]) for grey in (moved, shared))
        error = now - target
        weighted = slopes * (inside / (blurred(error * error, 2) + 0.05)).ravel()
        step = np.linalg.lstsq((weighted @ slopes.T).astype(np.float64), weighted @ error.ravel(), rcond=1e-12)[0]
        correction = (np.eye(3) + np.vstack([step.reshape(2, 3), np.zeros(3)])) @ correction
    energy = (inside * (now * now + target * target)).sum()
    return float(2 * (inside * now * target).sum() / (energy + 1e-6)), correction
