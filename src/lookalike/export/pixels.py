"""Pillow's steps from a picture to a network's input, to the last bit.

An int8 network turns a change of one grey level in a few pixels into a visibly different vector, so ONNX's own
`Resize`, which rounds differently, would change answers.
"""

from collections.abc import Callable

import numpy as np
from PIL import Image

from lookalike.export.tensors import Array, arange
from lookalike.models.graphs import ints
from lookalike.models.preprocessing import LONGEST_RESIZE, Preprocessing, Resample

_BITS = 22  # of the fraction in Pillow's fixed-point weights
_DIGITS = 256 ** np.arange(3)[:, None]
_GREY = np.array([19595, 38470, 7471], np.int32)  # of 2^16


def _bicubic(offsets: Array) -> Array:
    x = abs(offsets)
    return np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, (x < 2) * (((x - 5) * x + 8) * x - 4) * -0.5)


def _lanczos(offsets: Array) -> Array:
    x = np.pi * np.maximum(abs(offsets), 1e-12)
    return (abs(offsets) < 3) * (np.sin(x) / x) * (np.sin(x / 3) / (x / 3))


_FILTERS: dict[Resample, tuple[float, Callable[[Array], Array]]] = {  # each with its radius
    "box": (0.5, lambda offsets: ((offsets > -0.5) & (offsets <= 0.5)).astype(float)),
    "bilinear": (1.0, lambda offsets: np.maximum(1 - abs(offsets), 0)),
    "bicubic": (2.0, _bicubic),
    "lanczos": (3.0, _lanczos),
}


def preprocessed(image: Array, steps: Preprocessing) -> Array:
    """As `Preprocessing.apply`, from RGB bytes `[H, W, 3]`."""
    if steps.channels == 1:
        image = (((image * _GREY).sum(2, keepdims=True) + 2**15) // 2**16).astype(np.uint8)
    if isinstance(steps.crop_from, int):
        short, (height, width) = np.minimum(*image.shape[:2]), image.shape[:2]
        top, left = (np.maximum(0, side - LONGEST_RESIZE * short) // 2 for side in (height, width))
        image = image[top : height - top, left : width - left]
        size = tuple(steps.crop_from * side // short for side in image.shape[:2])
    else:
        size = steps.crop_from or steps.shape[:2]
    top, left = ((whole - kept) // 2 for whole, kept in zip(size, steps.shape, strict=False))
    return resized(image, size, steps.resample)[top : top + steps.shape[0], left : left + steps.shape[1]]


def resized(image: Array, size: tuple[Array, ...], resample: Resample = "bicubic") -> Array:
    """As `Image.resize`, to a (height, width). It rounds to bytes between its two passes, so their order matters."""
    if not _may_go_down_first():
        return _across_then_down(image, size, resample)
    lost_rows, lost_columns = (old - new for old, new in zip(image.shape, size, strict=False))
    is_down_first = lost_rows > np.maximum(2 * lost_columns, 0)
    # Both orders run, but the unwanted one on a single pixel.
    usual, turned = (image[:side, :side] for side in np.where(is_down_first, ints(1, 2**31), ints(2**31, 1)))
    turned = _across_then_down(turned.transpose(1, 0, 2), size[::-1], resample).transpose(1, 0, 2)
    return np.where(is_down_first, turned, _across_then_down(usual, size, resample))


def _may_go_down_first() -> bool:
    """Newer releases of Pillow do, where a picture loses more than twice as many rows as columns."""
    tall = Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 9), dtype=np.uint8))
    return tall.resize((8, 8)) != tall.resize((8, 64)).resize((8, 8))


def _across_then_down(image: Array, size: tuple[Array, ...], resample: Resample) -> Array:
    for length in size[::-1]:
        lines = image.transpose(1, 0, 2)
        taps, weights = _taps(lines.shape[0], length, resample)
        # A product of bytes is exact and needs little memory, so each weight is split into three, offset by 128.
        digits = ((weights[:, None] + 0x808080) // _DIGITS % 256).astype(np.uint8)
        sums = image.trace.call("MatMulInteger", digits, lines.reshape(lines.shape[0], -1)[taps], np.uint8(128))
        levels = ((sums * _DIGITS.astype(float)).sum(1) / 2**_BITS + 0.5).clip(0, 255)
        image = levels.astype(np.uint8).reshape(length, *lines.shape[1:])
    return image


def reduced(pixels: Array, factor: int) -> Array:
    """As `Image.reduce`, which divides by multiplying. The sides are multiples of `factor`."""
    rows, columns, area = pixels.shape[0] // factor, pixels.shape[1] // factor, factor**2
    sums = pixels.reshape(rows, factor, columns, factor, 3).astype(int).sum((1, 3))
    return (sums + area // 2) * (2**24 // area) // 2**24


def _taps(old: Array, new: Array, resample: Resample) -> tuple[Array, Array]:
    """For each new pixel, the old ones that it is made of and their fixed-point weights, as `[new, taps]`."""
    (radius, weigh), scale = _FILTERS[resample], old / new
    stretch, centres = np.maximum(scale, 1), (arange(new)[:, None] + 0.5) * scale
    first, stop = ((centres + reach * stretch + 0.5).clip(0, old).astype(int) for reach in (-radius, radius))
    taps = first + arange((stop - first).max())
    weights = weigh((taps - centres + 0.5) * (1 / stretch)) * (taps < stop)
    weights = weights / weights.sum(1, keepdims=True) * 2**_BITS
    return np.minimum(taps, old - 1), (weights + np.where(weights < 0, -0.5, 0.5)).astype(int)
