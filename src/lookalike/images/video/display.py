"""A decoded frame as a player shows it on an ordinary screen."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from lookalike.images.formats import check_size

_UNSPECIFIED, _BT_2020, _DISPLAY_P3, _PQ, _HLG = 2, 9, 12, 16, 18  # the code points of ITU-T H.273
_TO_SRGB = {  # in linear light
    _BT_2020: np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], "f"),
    _DISPLAY_P3: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]], "f"),
}
_KNEE = 0.75  # of white: brighter light is compressed, so that highlights keep their detail


def as_shown(frame: Any, pixel_aspect: Fraction | None) -> Image.Image:
    width = max(1, round(frame.width * (pixel_aspect or 1)))
    check_size((width, frame.height))
    options = {"width": width, "height": frame.height}
    if frame.colorspace == _UNSPECIFIED and (frame.width >= 1280 or frame.height > 576):
        options["src_colorspace"] = "ITU709"  # players take untagged HD for BT.709; FFmpeg takes everything for BT.601
    if frame.color_trc in (_PQ, _HLG) or frame.color_primaries in _TO_SRGB:
        picture = _to_srgb(frame.to_ndarray(format="rgb48le", **options), frame.color_trc, frame.color_primaries)
    else:
        picture = frame.to_image(**options)
    return _upright(picture, frame)


def _to_srgb(signal: NDArray[np.uint16], transfer: int, primaries: int) -> Image.Image:
    light = _linear(np.linspace(0, 1, 2**16), transfer).astype(np.float32)[signal]
    if (matrix := _TO_SRGB.get(_BT_2020 if primaries == _UNSPECIFIED else primaries)) is not None:
        light = light @ matrix.T
    if transfer in (_PQ, _HLG):  # all three channels are dimmed alike, which keeps the hue
        excess = (light.max(axis=2, keepdims=True) - _KNEE).clip(0)
        light *= (_KNEE + excess / (1 + excess / (1 - _KNEE))) / (_KNEE + excess)
    light = light.clip(0, 1)
    srgb = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * srgb).round().astype(np.uint8))


def _linear(signal: NDArray[Any], transfer: int) -> NDArray[Any]:
    """Light by ITU-R BT.2100, with BT.2408's reference white at 1: 203 nits in PQ, and a signal of 75% in HLG."""
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        return ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125) * 10_000 / 203
    if transfer == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal < 0.5, signal**2 / 3, upper) / 0.265
    return np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _upright(picture: Image.Image, frame: Any) -> Image.Image:
    """Apply the display matrix, which shows the pixel (x, y) at (ax + cy, bx + dy)."""
    from av.sidedata.sidedata import SideDataContainer

    # `frame.side_data` would make a reference cycle, and frames would accumulate until garbage is collected.
    if (matrix := SideDataContainer(frame).get("DISPLAYMATRIX")) is None:  # type: ignore[call-arg]
        return picture
    a, b, _, c, d = np.frombuffer(matrix, np.int32, 5).tolist()
    if a * d < b * c:
        picture, a, b = ImageOps.mirror(picture), -a, -b
    return picture.rotate(-round(math.degrees(math.atan2(b, a))), expand=True)
