"""`tasks/inspection/placement.py` as a graph. ONNX has no complex numbers, so a place is a last axis of (x, y)."""

import numpy as np

from lookalike.export.tensors import Array, arange
from lookalike.tasks.inspection.placement import IN_FRAME, INLIER, SAMPLES

_AROUND = np.indices((3, 3), np.float32).reshape(2, -1).T - 1
_REAL, _CONJUGATE = np.array([[1, 0], [1, -1]], np.float32)
_TIMES_I = np.array([[0, 1], [-1, 0]], np.float32)


def compare_in_place(
    pairs: Array, weights: Array, shape: tuple[Array, ...], good_shape: tuple[Array, ...]
) -> tuple[Array, Array]:
    places, good_places = _places(shape), _places(good_shape)
    overlaid, share = _aligned(places, good_places[pairs.argmin(1)], weights)
    beneath, own = _nearest(overlaid, good_shape), arange(places.shape[0])
    added = pairs[own[:, None], _nearest(good_places[beneath, None] + _AROUND, good_shape)].min(1)
    missing = pairs[_nearest(places[:, None] + _AROUND, shape), beneath[:, None]].min(1)
    is_in_frame = _squared(good_places[beneath] - overlaid) < IN_FRAME**2
    return np.sqrt(np.maximum(added, missing).clip(0)) * is_in_frame, share


def _aligned(places: Array, targets: Array, weights: Array) -> tuple[Array, Array]:
    first, second = (SAMPLES * places.shape[0]).astype(int)
    spans = places[first] - places[second] + 1e-3 * _REAL
    factors = _times(targets[first] - targets[second], spans * _CONJUGATE) / _squared(spans)[:, None]
    errors = _times(factors[:, None], places - places[first, None]) + targets[first, None] - targets
    votes = (_squared(errors) < INLIER**2) * weights
    inliers = votes[votes.sum(1).argmax(), :, None]
    total = inliers.sum() + 1e-9
    offsets, middle = places - (inliers * places).sum(0) / total, (inliers * targets).sum(0) / total
    factor = (inliers * _times(targets - middle, offsets * _CONJUGATE)).sum(0) / ((inliers * offsets**2).sum() + 1e-9)
    return _times(factor, offsets) + middle, total / (weights.sum() + 1e-9)


def _times(first: Array, second: Array) -> Array:
    return first[..., :1] * second + first[..., 1:] * (second @ _TIMES_I)


def _squared(places: Array) -> Array:
    return (places * places).sum(-1)


def _places(shape: tuple[Array, ...]) -> Array:
    numbers = arange(shape[0] * shape[1])
    return np.stack([numbers % shape[1], numbers // shape[1]], 1).astype(np.float32)


def _nearest(places: Array, shape: tuple[Array, ...]) -> Array:
    whole = np.rint(places).astype(int)
    return whole[..., 1].clip(0, shape[0] - 1) * shape[1] + whole[..., 0].clip(0, shape[1] - 1)
