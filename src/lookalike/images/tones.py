"""From any pixel format to the 8-bit RGB that a person would see."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
_FEWEST_VISIBLE_LEVELS = 32
_NEARLY_WHITE = 240


def to_rgb(picture: Image.Image) -> Image.Image:
    """Convert without clipping deep samples or exposing the colour hidden under transparent pixels."""
    if picture.mode.startswith(("I", "F")):
        samples = np.asarray(picture)
        grey = to_bytes(samples)
        if "transparency" in picture.info:
            grey[samples == picture.info["transparency"]] = 255
        picture = Image.fromarray(grey)
    elif picture.mode == "CMYK" and picture.info.get("icc_profile"):
        picture = _print_to_screen(picture)
    elif picture.has_transparency_data:
        picture = _flatten(picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def to_bytes(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale integer or float samples to 0..255, by the range that they evidently use."""
    if samples.dtype == np.uint8:
        return samples
    levels = samples.astype(np.float32)
    finite = np.isfinite(levels)
    black, white = _range_of(samples if finite.all() else samples[finite])
    np.nan_to_num(levels, copy=False, nan=black, posinf=white, neginf=black)
    levels -= black
    levels *= 255 / (white - black)
    return levels.round(out=levels).clip(0, 255, out=levels).astype(np.uint8)


def _range_of(samples: NDArray[Any]) -> tuple[float, float]:
    low, high = (float(samples.min()), float(samples.max())) if samples.size else (0.0, 0.0)
    own_range = (low, high if high > low else low + 1)
    if samples.dtype.kind in "fb" and low > -0.05 and high < 1.05:  # resampling overshoots a little
        return 0, 1
    if low < 0 or high > 65535:
        return own_range
    if samples.dtype.kind in "iu" and high > 255:
        for step in (257, 256):  # the two ways in which 8-bit data is widened
            if not (samples % step).any():
                return 0, 255 * step
    # Sensors write 10, 12 or 14 bits into 16; scaling those by 65535 would give a black picture.
    white = next(2**depth - 1 for depth in _SENSOR_DEPTHS if high < 2**depth)
    is_faint = 0 < (high - low) * 255 / white < _FEWEST_VISIBLE_LEVELS
    return own_range if is_faint else (0, white)


def _flatten(picture: Image.Image) -> Image.Image:
    """Lay a picture on white, or on black if that would hide it (white ink)."""
    for ground in ("white", "black"):
        flat = Image.new("RGB", picture.size, ground)
        flat.paste(picture, mask=picture)
        if np.min(flat.getextrema()) < _NEARLY_WHITE or picture.getchannel("A").getbbox() is None:
            break
    return flat


def _print_to_screen(picture: Image.Image) -> Image.Image:
    from PIL import ImageCms

    try:
        profile = io.BytesIO(picture.info["icc_profile"])
        return ImageCms.profileToProfile(picture, profile, ImageCms.createProfile("sRGB"), outputMode="RGB") or picture
    except ImageCms.PyCMSError:  # editors leave RGB profiles on CMYK files; viewers ignore them too
        return picture
