"""The affine map that lays one picture on another: guessed from their sketches, then refined on their pixels."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.sketches import Grey, Sketch, blurred, local_contrast, orientations, scaled

Affine: TypeAlias = NDArray[Any]  # [3, 3], from one picture's (x, y, 1) to another's

_LEAST_LAYOUT_COSINE = 0.7
_BEST_MATCHES = 48
_FEWEST_INLIERS, _LEAST_INLIER_SHARE = 4, 0.04
_MOST_STRETCH, _MOST_SKEW, _MOST_ZOOM = 2.0, 0.06, 12
_LEAST_OVERLAP = 0.6  # of the picture that shows less
_ROUNDS = ((64, 6, 0.45), (160, 3, 0.45))  # side in pixels, steps, and the correlation below which it gives up
# A descriptor is 4 rows by 4 columns by 8 directions; a mirror reverses its rows and its directions.
_MIRRORED_BITS = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


def guess_alignments(first: Sketch, second: Sketch) -> list[Affine]:
    """Most pairs get none, which spares reading their files."""
    guesses = [guess for guess in (_by_layout(first, second), *_by_keypoints(first, second)) if guess is not None]
    corners = np.array([[0, first.size[0], 0], [0, 0, first.size[1]], [1, 1, 1]])
    return [
        guess
        for number, guess in enumerate(guesses)
        if all(np.abs((guess - earlier) @ corners).max() > 0.01 * max(second.size) for earlier in guesses[:number])
    ]


def _resizing(old: tuple[int, ...], new: tuple[int, ...]) -> Affine:
    """From a picture of one (width, height) to the same picture at another. Pixels' centres are whole numbers."""
    x, y = np.divide(new, old)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _is_plausible(affine: Affine) -> bool:
    """Editors turn, mirror, zoom and stretch. They do not shear, as a moved camera does."""
    linear = affine[:2, :2]
    most, least = np.linalg.svd(linear, compute_uv=False)
    if not (1 / _MOST_ZOOM < least <= most < min(_MOST_ZOOM, _MOST_STRETCH * least)):
        return False
    # Stretching before a turn keeps the columns at right angles, and stretching after it the rows.
    return min(abs(a @ b) / np.hypot(*a) / np.hypot(*b) for a, b in (linear, linear.T)) < _MOST_SKEW


def _by_layout(first: Sketch, second: Sketch) -> Affine | None:
    """Frame on frame, which also serves pictures too smooth or too small for keypoints."""
    cosines = np.tensordot(orientations(first.layout), second.layout)
    if cosines.max() < _LEAST_LAYOUT_COSINE:
        return None
    is_transposed, is_upside_down, is_mirrored = np.unravel_index(cosines.argmax(), cosines.shape)
    turn = (
        np.diag([1 - 2 * is_mirrored, 1 - 2 * is_upside_down, 1]) @ np.eye(3)[[1, 0, 2] if is_transposed else [0, 1, 2]]
    )
    return _resizing((1, 1), second.size) @ turn @ _resizing(first.size, (1, 1))


def _by_keypoints(first: Sketch, second: Sketch) -> list[Affine | None]:
    if min(len(first.points), len(second.points)) < _FEWEST_INLIERS:
        return []
    ours, theirs = (np.unpackbits(s.descriptors, axis=1).astype(np.float32) - 0.5 for s in (first, second))
    points, targets = first.points.astype(np.float32), second.points.astype(np.float32)
    mirrored = _consensus(points * np.array([1, -1, 1, -1], np.float32), targets, ours[:, _MIRRORED_BITS] @ theirs.T)
    return [_consensus(points, targets, ours @ theirs.T), None if mirrored is None else mirrored @ np.diag([1, -1, 1])]


def _consensus(
    points: NDArray[np.float32], targets: NDArray[np.float32], likeness: NDArray[np.float32]
) -> Affine | None:
    """Each match of two keypoints implies a turn, a zoom and a shift. Fit to those that back the most popular one."""
    fewest = max(_FEWEST_INLIERS, _LEAST_INLIER_SHARE * min(likeness.shape))
    nearest, best = likeness.argmax(1), likeness.max(1)
    mutual = np.flatnonzero(best >= likeness.max(0)[nearest])
    chosen = mutual[np.argsort(-best[mutual], kind="stable")[:_BEST_MATCHES]]
    points, targets = points[chosen], targets[nearest[chosen]]
    ours, theirs = points[:, 0] + 1j * points[:, 1], targets[:, 0] + 1j * targets[:, 1]
    turns = targets[:, 2] / points[:, 2] * np.exp(1j * (targets[:, 3] - points[:, 3]))
    expected = turns[:, None] * (ours - ours[:, None])
    backs = np.abs(theirs - theirs[:, None] - expected) < 0.3 * np.abs(expected) + 2
    backs &= np.abs(turns - turns[:, None]) < 0.4 * np.abs(turns)
    backers = backs[backs.sum(1).argmax()]
    if backers.sum() < fewest:
        return None
    for estimate in (cv2.estimateAffine2D, cv2.estimateAffinePartial2D):  # few or bunched points suit the second
        fitted, inliers = estimate(points[backers, :2], targets[backers, :2], ransacReprojThreshold=2, maxIters=100)
        if fitted is not None and inliers.sum() >= fewest and np.isfinite(fitted).all():
            affine = np.vstack([fitted, [0, 0, 1]])
            if _is_plausible(affine):
                return affine
    return None


def refine(first: Grey, second: Grey, affine: Affine) -> Affine | None:
    """Improve a guessed map, or return None if the pictures do not fit. The second must be the coarser."""
    for side, steps, least_correlation in _ROUNDS:
        shared = _shared_area(first, second, affine)
        if shared < _LEAST_OVERLAP * min(first.size * abs(np.linalg.det(affine)), second.size):
            return None
        target = scaled(second.astype(np.float32), min(1, side / np.sqrt(shared)))
        shrinking = _resizing(second.shape[::-1], target.shape[::-1])
        moved, is_shared = warp(first, shrinking @ affine, target)
        correlation, correction = _correction(moved, target, is_shared, steps)
        affine = np.linalg.inv(shrinking) @ correction @ shrinking @ affine
        if correlation < least_correlation or not _is_plausible(affine):
            return None
    return affine


def _shared_area(first: Grey, second: Grey, affine: Affine) -> float:
    """In pixels of the second."""
    ours, theirs = (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * grey.shape[::-1] - 0.5 for grey in (first, second))
    moved = ours @ affine[:2, :2].T + affine[:2, 2]
    return cv2.intersectConvexConvex(moved.astype(np.float32), theirs.astype(np.float32))[0]


def warp(grey: Grey, affine: Affine, frame: Grey) -> tuple[Grey, NDArray[np.bool_]]:
    """Shrinks first, by averaging, since a warp alone would alias."""
    zooms = np.linalg.norm(affine[:2, :2], axis=0).clip(max=1)
    size = tuple(max(1, round(side)) for side in zooms * grey.shape[1::-1])
    small = cv2.resize(grey.astype(np.float32, copy=False), size, interpolation=cv2.INTER_AREA)
    matrix = (affine @ _resizing(size, grey.shape[1::-1]))[:2]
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
