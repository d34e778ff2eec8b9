"""What a box looks like, as a unit vector that its angle, its ground and its neighbours hardly change."""

import functools
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Vectors, unit
from lookalike.finding.boxes import Boxes
from lookalike.finding.features import Features

WHITENING = Path(__file__).with_name("whitening.npy")
"""The mean of `appearances`, and below it B of the map `x - x Bᵀ B`. `lookalike.train.finder` fits it."""

_FIRST_LEVELS, _LEVEL_STEPS, _LEVELS = np.array([40, 104, 104], np.float32), np.array([70, 24, 24], np.float32), 4
_COLOUR_WEIGHT = 40.0  # the patch features are nearly blind to colour
_SPREAD = 0.25  # of a box's side: its corners are often background


def describe(features: Features, boxes: Boxes) -> Vectors:
    """Return `[N, D]` unit vectors. Boxes are in patches."""
    whitening = _whitening()
    centred = appearances(features, boxes) - whitening[0]
    return unit(centred - centred @ whitening[1:].T @ whitening[1:])


def appearances(features: Features, boxes: Boxes) -> Vectors:
    """Each box's colours and mean patch, weighted towards its centre."""
    colours = np.sqrt(_pooled(_colour_histograms(features), boxes))
    return np.hstack([_COLOUR_WEIGHT * colours, _pooled(features.grid, boxes)])


def _colour_histograms(features: Features) -> NDArray[np.float32]:
    """`[rows, columns, 64]`, in Lab, with each of a patch's 16 samples shared between its nearest bins."""
    rows, columns = features.grid.shape[:2]
    samples = cv2.resize(features.pixels, (4 * columns, 4 * rows), interpolation=cv2.INTER_AREA)
    levels = ((cv2.cvtColor(samples, cv2.COLOR_RGB2LAB) - _FIRST_LEVELS) / _LEVEL_STEPS).clip(0, _LEVELS - 1)
    shares = (1 - np.abs(levels[..., None] - np.arange(_LEVELS, dtype=np.float32))).clip(0)
    light, a, b = shares.reshape(rows, 4, columns, 4, 3, -1).transpose(4, 0, 2, 1, 3, 5).reshape(3, -1, 16, _LEVELS)
    hues = (a[..., None] * b[..., None, :]).reshape(-1, 16, _LEVELS**2)
    return (light.swapaxes(1, 2) @ hues).reshape(rows, columns, -1) / 16


def _pooled(grid: NDArray[np.float32], boxes: Boxes) -> Vectors:
    rows, columns, width = grid.shape
    down, across = _bell(boxes[:, 1], boxes[:, 3], rows), _bell(boxes[:, 0], boxes[:, 2], columns)
    means = np.empty((len(boxes), width), np.float32)
    for index, (left, top, right, bottom) in enumerate(boxes.clip(0).astype(int)):
        ys, xs = slice(top, bottom + 1), slice(left, right + 1)
        means[index] = down[index, ys] @ (across[index, xs] @ grid[ys, xs])
    return means


def _bell(starts: NDArray[Any], stops: NDArray[Any], length: int) -> Vectors:
    """`[N, length]` weights that sum to 1: how much of each patch lies in a span, times a bell over the span."""
    edges, starts, stops = np.arange(length), starts[:, None], stops[:, None]
    low, high = edges.clip(starts, stops), (edges + 1).clip(starts, stops)
    weights = (high - low) * np.exp(-0.5 * ((low + high - starts - stops) / 2 / (_SPREAD * (stops - starts))) ** 2)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


@functools.cache
def _whitening() -> Vectors:
    return np.load(WHITENING).astype(np.float32)
