"""An inspection as pictures: a mask, a layer of heat, and the part with its defects drawn on it."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lookalike.core.text import printable
from lookalike.images import ImageSource, load_picture
from lookalike.inspection.records import Inspection
from lookalike.tasks.patches.heat import enlarged, regions

_RED = (226, 32, 28)
_GLOW_FROM, _FULL_AT = 0.85, 1.5  # times the threshold
_MOST_OPAQUE = 130


def mask_of(result: Inspection) -> Image.Image:
    """Return a grey picture of the inspected area's size: 255 on defects, and 0 elsewhere.

    Args:
        result: As `Inspector.inspect` gives it.
    """
    mask = np.zeros(_size(result)[::-1], np.uint8)
    for region in regions(result.heat, result.threshold):
        (left, top, right, bottom), inside = region.outline(_size(result))
        mask[top:bottom, left:right][inside] = 255
    return Image.fromarray(mask)


def heat_layer(result: Inspection, size: tuple[int, int] | None = None) -> Image.Image:
    """Return the heat as RGBA to lay over the picture: clear where it is sound, yellow near the threshold, then red.

    Args:
        result: As `Inspector.inspect` gives it.
        size: The layer's width and height. By default the inspected area's.
    """
    size = size or _size(result)
    strength = ((result.heat / result.threshold - _GLOW_FROM) / (_FULL_AT - _GLOW_FROM)).clip(0, 1)
    levels = Image.fromarray(enlarged(np.round(255 * strength).astype(np.uint8), size))
    shares = np.linspace(0, 1, 256)[:, None]
    colours = (1 - shares) * (255, 205, 0) + shares * _RED
    levels.putpalette(np.hstack([colours, _MOST_OPAQUE * np.minimum(1, 3 * shares)]).astype(np.uint8).tobytes(), "RGBA")
    return levels.convert("RGBA")


def overlay_of(result: Inspection, image: ImageSource, side: int | None = None) -> Image.Image:
    """Return the picture with its heat, and a numbered box round each defect.

    Args:
        result: As `Inspector.inspect` gives it.
        image: What was inspected.
        side: The longer side at most. By default the picture keeps its size.
    """
    picture = load_picture(image, at_least=side).copy()
    if side:
        picture.thumbnail((side, side))
    layer = heat_layer(result, picture.size)
    picture.paste(layer, mask=layer)
    pen, scale = ImageDraw.Draw(picture), picture.width / _size(result)[0]
    font = ImageFont.load_default(max(12, round((picture.width * picture.height) ** 0.5 / 30)))
    line = max(2, round(min(picture.size) / 250))
    for number, defect in enumerate(result.defects, 1):
        left, top, right, bottom = (np.subtract(defect.box, result.area[:2] * 2) * scale).tolist()
        pen.rectangle((left - line, top - line, right + line, bottom + line), outline=_RED, width=line)
        is_drawable = defect.label and defect.label.isascii()  # the built-in font has few other letters
        text = f"{number} {printable(defect.label or '')}" if is_drawable else str(number)
        *_, width, height = pen.textbbox((0, 0), text, font)
        corner = max(line, min(left, picture.width - width - line)), max(0, top - height - 2 * line)
        pen.text(corner, text, "white", font, stroke_width=line, stroke_fill=_RED)
    return picture


def _size(result: Inspection) -> tuple[int, int]:
    left, top, right, bottom = result.area
    return right - left, bottom - top
