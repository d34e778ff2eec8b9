"""Draw a scene's boxes and labels on its photo."""

import colorsys
import functools
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from lookalike.core.text import chance, printable
from lookalike.finding.records import Scene

_MOST_CAPTIONS = 40  # more would hide the things; their colours and the key still tell the labels
_MOST_KEYS = 12
_GOLDEN_TURN = 0.381966  # of the hue circle, which keeps any run of labels far apart


def colour_of(label: str, labels: Sequence[str]) -> str:
    """A dark colour, under which white text can be read."""
    hue = (0.6 + _GOLDEN_TURN * labels.index(label)) % 1
    return "#" + "".join(f"{round(255 * part):02x}" for part in colorsys.hls_to_rgb(hue, 0.36, 0.9))


def painted(photo: Image.Image, scene: Scene, labels: Sequence[str], *, key: bool = True) -> Image.Image:
    """Return a copy of the upright photo, which may be of any size, with the boxes and, below it, a `key` of counts."""
    unit = max(1, round(max(photo.size) / 500))
    font, line = _font(max(11, 6 * unit)), max(15, 8 * unit)
    keys = sorted(scene.counts.items(), key=lambda item: -item[1])[: _MOST_KEYS * key]
    picture = Image.new("RGB", (photo.width, photo.height + line * len(keys)), "white")
    picture.paste(photo)
    pen, scale = ImageDraw.Draw(picture), photo.width / scene.width
    for thing in reversed(scene.things):
        colour, box = colour_of(thing.label, labels), [edge * scale for edge in thing.box]
        pen.rectangle(box, outline=colour, width=unit + 1)
        if len(scene.things) <= _MOST_CAPTIONS:
            caption = f" {printable(thing.label)[:30]} {chance(thing.confidence)} "
            length = font.getlength(caption)
            left, top = max(0, min(box[0], photo.width - length)), max(0, box[1] - line)
            pen.rectangle((left, top, left + length, top + line), colour)
            pen.text((left, top + line / 2), caption, "white", font, anchor="lm")
    for row, (label, count) in enumerate(keys):
        top = photo.height + row * line
        pen.rectangle((2 * unit, top + unit, line, top + line - unit), colour_of(label, labels))
        pen.text((1.4 * line, top + line / 2), f"{count} × {printable(label)}", "black", font, anchor="lm")
    return picture


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, since Pillow's own has little but ASCII."""
    import matplotlib

    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)
