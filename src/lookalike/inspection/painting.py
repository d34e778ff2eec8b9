"""An inspection as pictures: a mask, a layer of heat, and the part with its defects drawn on it."""

import numpy as np
from PIL import Image

from lookalike.images import ImageSource, load_picture
from lookalike.inspection.records import Defect, Inspection
from lookalike.reports.painting import Mark, map_layer, with_boxes, with_layer
from lookalike.tasks.inspection.regions import regions

_RED = "#e2201c"
_GLOW_FROM, _FULL_AT = 0.85, 1.5  # times the threshold
_RAMP = [(255, 205, 0, 0), (245, 147, 9, 130), (236, 90, 19, 130), (226, 32, 28, 130)]  # RGBA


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
    strengths = (result.heat / result.threshold - _GLOW_FROM) / (_FULL_AT - _GLOW_FROM)
    return map_layer(strengths, size or _size(result), _RAMP)


def overlay_of(result: Inspection, image: ImageSource, side: int | None = None) -> Image.Image:
    """Return the picture with its heat, and a box round each defect.

    Args:
        result: As `Inspector.inspect` gives it.
        image: What was inspected.
        side: The longer side at most. By default the picture keeps its size.
    """
    picture = load_picture(image, at_least=side).copy()
    if side:
        picture.thumbnail((side, side))
    marks = [Mark(defect.box, _RED, defect_name(defect)) for defect in result.defects]
    return with_boxes(with_layer(picture, heat_layer(result, picture.size)), marks, result.area)


def defect_name(defect: Defect) -> str:
    """Its kind in words, or nothing while no kind is taught."""
    return defect.label or (f"new, perhaps {defect.perhaps}" if defect.perhaps else "")


def _size(result: Inspection) -> tuple[int, int]:
    left, top, right, bottom = result.area
    return right - left, bottom - top
