"""From any pixel format to the 8-bit RGB that a person would see."""

import io
import re
import sys
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

WHITE_IS_ZERO = "white_is_zero"  # a key of a picture's `info`

_SENSOR_WHITES = (255, 1023, 4095, 16383, 65535)
_FEWEST_VISIBLE_LEVELS = 32
_EASING = 1.25  # past a limit, the scale takes this factor to reach the next one, so that it never jumps
_STRAY_SHARE, _FEWEST_STRAYS = 1e-4, 4  # hot and dead pixels
_MOST_SAMPLES = 2**22
_NEARLY_WHITE = 240
_DEEP_COLOUR = re.compile(r"[RGBAX]+;16[BLN]$")


def to_rgb(picture: Image.Image, levels: tuple[float, float] | None) -> Image.Image:
    """Convert without clipping deep samples or exposing the colour hidden under transparent pixels.

    Args:
        picture: In any mode.
        levels: `black_and_white` of the whole picture that it was cut from.
    """
    if levels:
        samples = np.asarray(picture)
        grey = _scaled(samples, *levels)
        if "transparency" in picture.info:
            grey[samples == picture.info["transparency"]] = 255
        picture = Image.fromarray(grey)
    elif picture.mode == "CMYK" and picture.info.get("icc_profile"):
        picture = _print_to_screen(picture)
    elif picture.has_transparency_data:
        picture = _flatten(picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def black_and_white(picture: Image.Image) -> tuple[float, float] | None:
    """The samples of a deep grey picture that are shown as black and as white. None for any other picture."""
    if not picture.mode.startswith(("I", "F")):
        return None
    is_reversed, step = is_negative(picture), int(np.sqrt(picture.width * picture.height / _MOST_SAMPLES))
    if step > 1:
        picture = picture.resize((-(-picture.width // step), -(-picture.height // step)), Image.Resampling.NEAREST)
    samples = np.asarray(picture)
    black, white = _range_of(samples)
    if is_reversed and picture.mode.startswith("I;16") and white > _SENSOR_WHITES[-2]:
        black, white = _range_of(65535 - samples)
        return 65535 - black, 65535 - white
    return (white, black) if is_reversed else (black, white)


def has_deep_colour(picture: Image.Image) -> bool:
    """Whether a picture that is not loaded yet has 16-bit colour, of which Pillow gives the upper 8 bits."""
    tiles = getattr(picture, "tile", None) or []
    return bool(tiles) and all(_DEEP_COLOUR.match(_layout(tile)) for tile in tiles)


def at_own_depth(picture: Any, reopen: Callable[[IO[bytes]], Any]) -> Image.Image:
    """Load 16-bit colour. Of 10 to 14 bits from a sensor the upper 8 are nearly black, so read the lower ones too."""
    stream = picture.fp
    picture.load()
    upper = np.asarray(picture)[..., :3]
    if np.count_nonzero(upper > _SENSOR_WHITES[-2] * _EASING / 256) > _strays(upper):
        return picture
    stream.seek(0)
    lower = reopen(stream)
    lower.tile = [_byte_swapped(tile) for tile in lower.tile]
    scaled = Image.fromarray(to_bytes(upper.astype(np.uint16) << 8 | np.asarray(lower)[..., :3]))
    if picture.mode == "RGBA":
        scaled.putalpha(picture.getchannel("A"))
    return scaled


def _byte_swapped(tile: Any) -> Any:
    layout = _layout(tile)
    swapped = layout[:-1] + ("L" if layout[-1].replace("N", sys.byteorder[0].upper()) == "B" else "B")
    return tile._replace(args=swapped if isinstance(tile.args, str) else (swapped, *tile.args[1:]))


def _layout(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def is_negative(picture: Image.Image) -> bool:
    """Whether a TIFF has white as zero. Pillow reverses those of up to 8 bits itself, and no others."""
    tags = getattr(picture, "tag_v2", {})
    return picture.info.get(WHITE_IS_ZERO) or tags.get(ExifTags.Base.PhotometricInterpretation) == 0


def to_bytes(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale integer or float samples to 0..255, by the range that they evidently use."""
    return samples if samples.dtype == np.uint8 else _scaled(samples, *_range_of(samples))


def extremes(samples: NDArray[Any]) -> tuple[float, float]:
    """The lowest and the highest finite sample, but for a few strays."""
    finite = samples[np.isfinite(samples)]
    if not finite.size:
        return 0, 0
    places = [_strays(samples), finite.size - 1 - _strays(samples)] if finite.size > 2 * _strays(samples) else [0, -1]
    finite.partition(places)
    return float(finite[places[0]]), float(finite[places[1]])


def _strays(samples: NDArray[Any]) -> int:
    return min(samples.size // 16, max(_FEWEST_STRAYS, int(_STRAY_SHARE * samples.size)))


def _scaled(samples: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    levels = samples.astype(np.float32)
    np.nan_to_num(levels, copy=False, nan=black, posinf=max(black, white), neginf=min(black, white))
    levels.clip(min(black, white), max(black, white), out=levels)
    levels -= black
    levels *= 255 / (white - black)
    return levels.round(out=levels).clip(0, 255, out=levels).astype(np.uint8)


def _range_of(samples: NDArray[Any]) -> tuple[float, float]:
    low, high = extremes(samples)
    if high == low and samples.dtype.kind in "iu" and high <= 1:  # such as a mask with a dot
        return min(low, 0), 1
    if samples.dtype.kind in "fb" and low > -0.05 and high < 1.05:  # resampling overshoots a little
        return 0, 1
    if low < 0 or high > 65535:
        return low, high if high > low else low + 1
    if samples.dtype.kind in "iu" and high > 255:
        for step in (257, 256):  # the two ways in which 8-bit data is widened
            if np.count_nonzero(samples % step) <= _strays(samples):
                return 0, 255 * step
    # Sensors write 10, 12 or 14 bits into 16; scaling those by 65535 would give a black picture.
    corners = np.outer(_SENSOR_WHITES, (1, _EASING)).ravel()[:-1]
    white = float(np.interp(high, corners, np.repeat(_SENSOR_WHITES, 2)[1:]))
    visible = (high - low) * 255 / white
    stretch = float(np.interp(visible, (_FEWEST_VISIBLE_LEVELS / _EASING, _FEWEST_VISIBLE_LEVELS), (1, 0)))
    return (stretch * low, white + stretch * (high - white)) if visible else (0, white)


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
