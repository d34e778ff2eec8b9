"""Draw on pictures: boxes with captions, a key to their colours, and score maps."""

import colorsys
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from lookalike.core.text import printable
from lookalike.images import Box

Key = Sequence[tuple[str, str]]
"""Colours, each with what it stands for."""

_FONT = Path(__file__).parent / "fonts" / "DejaVuSans.ttf"  # Pillow's own font has little but ASCII
_MOST_CAPTIONS = 40  # more would hide what is boxed
_LONGEST_CAPTION = 48
_GOLDEN_ANGLE = 0.381966  # as a share of the hue circle; it keeps any run of consecutive hues far apart


class Mark(NamedTuple):
    box: Box
    colour: str
    caption: str = ""


def label_colour(index: int) -> str:
    """A dark colour, on which white text can be read, for any number of labels."""
    hue = (0.6 + _GOLDEN_ANGLE * index) % 1
    return "#" + "".join(f"{round(255 * part):02x}" for part in colorsys.hls_to_rgb(hue, 0.36, 0.9))


def with_boxes(picture: Image.Image, marks: Sequence[Mark], area: Box) -> Image.Image:
    """Return a copy with the marks drawn on it, the first on top.

    Args:
        picture: Upright, and of any size.
        marks: Their boxes are in pixels of the original.
        area: The part of the original that `picture` shows.
    """
    painted = picture.copy()
    pen, font, scale = ImageDraw.Draw(painted), _font_for(picture), picture.width / (area[2] - area[0])
    stroke, line = round(font.size / 6), 4 * font.size / 3
    for mark in reversed(marks):
        box = np.subtract(mark.box, area[:2] * 2) * scale + (-stroke, -stroke, stroke, stroke)  # hides none of it
        left, top, right, bottom = box.clip(0, np.subtract(picture.size * 2, 1)).tolist()
        pen.rectangle((left, top, right, bottom), outline=mark.colour, width=stroke)
        if mark.caption and len(marks) <= _MOST_CAPTIONS:
            caption = f" {_shortened(mark.caption)} "
            length = font.getlength(caption)
            left, top = max(0, min(left, picture.width - length)), max(0, top - line)
            pen.rectangle((left, top, left + length, top + line), mark.colour)
            pen.text((left, top + line / 2), caption, "white", font, anchor="lm")
    return painted


def with_key(picture: Image.Image, key: Key) -> Image.Image:
    """Return a taller copy, with a line below the picture for each colour."""
    font = _font_for(picture)
    line = round(4 * font.size / 3)
    painted = Image.new("RGB", (picture.width, picture.height + line * len(key)), "white")
    painted.paste(picture)
    pen = ImageDraw.Draw(painted)
    for row, (colour, meaning) in enumerate(key):
        middle = picture.height + (row + 0.5) * line
        pen.text((line / 4, middle), "■", colour, font, anchor="lm")
        pen.text((1.2 * line, middle), printable(meaning), "black", font, anchor="lm")
    return painted


def map_layer(strengths: ArrayLike, size: tuple[int, int], ramp: ArrayLike) -> Image.Image:
    """Return a score map as an RGBA layer, for `with_layer` or for a browser to lay over its picture.

    Args:
        strengths: `[rows, columns]`, from 0 to 1. Values beyond that are clipped.
        size: The layer's width and height.
        ramp: RGBA colours, evenly spaced from strength 0 to strength 1.
    """
    levels = np.round(255 * np.clip(np.asarray(strengths), 0, 1)).astype(np.uint8)
    layer = Image.fromarray(levels).resize(size, Image.Resampling.BILINEAR)
    channels = np.transpose(ramp)
    palette = [np.interp(range(256), np.linspace(0, 255, len(channel)), channel) for channel in channels]
    layer.putpalette(np.transpose(palette).astype(np.uint8).tobytes(), "RGBA")
    return layer.convert("RGBA")


def with_layer(picture: Image.Image, layer: Image.Image) -> Image.Image:
    return Image.composite(layer.convert("RGB"), picture.convert("RGB"), layer)


def _shortened(caption: str) -> str:
    """Cut in the middle, since a caption may end in a confidence."""
    text, half = printable(caption), _LONGEST_CAPTION // 2
    return text if len(text) <= _LONGEST_CAPTION else f"{text[:half]}…{text[-half:]}"


def _font_for(picture: Image.Image) -> ImageFont.FreeTypeFont:
    return _font(max(12, round(max(picture.size) / 70)))


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONT, size)
