"""Lay one picture's patches over another's, and compare those that lie at the same place."""

import functools
from dataclasses import dataclass

import numpy as np

from lookalike.core.arrays import Indices, Vectors
from lookalike.tasks.patches.bank import Match
from lookalike.tasks.patches.grids import Shape

_INLIER = 1.5  # patches


@dataclass(frozen=True, eq=False)
class Alignment:
    """Each array has an entry for each of the query's patches. Places may be one patch apart."""

    partners: Indices
    """The reference's most similar patch at this place."""
    added: Vectors
    """Its squared distance: large where the query shows something that the reference does not."""
    missing: Vectors
    """The same the other way round: large where the reference shows something that the query does not."""


def align(match: Match, shape: Shape) -> Alignment:
    """Take the better of two overlays: frame on frame, or shifted, turned and scaled as the nearest patches suggest.

    Args:
        match: A whole picture against another.
        shape: The query's grid.
    """
    import cv2

    other, places = match.tile.shape, _places(shape)
    overlays = [(places + 0.5) * np.divide(other, shape)[::-1] - 0.5]
    if len(places) > 2:
        targets = _places(other)[match.nearest]
        motion = cv2.estimateAffinePartial2D(places, targets, ransacReprojThreshold=_INLIER, maxIters=200)[0]
        if motion is not None and np.isfinite(motion).all():
            overlays.append(places @ motion[:, :2].T + motion[:, 2])
    return min((_compared(match, shape, _numbers(overlay, other)) for overlay in overlays), key=lambda a: a.added.sum())


def _compared(match: Match, shape: Shape, beneath: Indices) -> Alignment:
    own, near = np.arange(len(beneath)), _neighbours(match.tile.shape)[beneath]
    partners = near[own, match.squares[own[:, None], near].argmin(1)]
    return Alignment(partners, match.squares[own, partners], match.squares[_neighbours(shape), beneath[:, None]].min(1))


@functools.lru_cache(maxsize=256)
def _places(shape: Shape) -> Vectors:
    """Each patch's (column, row)."""
    return np.ascontiguousarray(np.indices(shape, np.float32).reshape(2, -1)[::-1].T)


@functools.lru_cache(maxsize=256)
def _neighbours(shape: Shape) -> Indices:
    return _numbers(_places(shape)[:, None] + _places((3, 3)) - 1, shape)


def _numbers(places: Vectors, shape: Shape) -> Indices:
    """The patches nearest to these places."""
    columns, rows = np.moveaxis(np.rint(places).astype(int), -1, 0)
    return np.asarray(np.ravel_multi_index((rows, columns), shape, mode="clip"))
