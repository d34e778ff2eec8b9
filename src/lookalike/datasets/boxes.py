"""The geometry of the boxes that lists and annotations describe, and putting them onto their pictures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from lookalike.errors import PictureError
from lookalike.images import Box, path_of, picture_size

Edges: TypeAlias = tuple[float, float, float, float]
BoxForm: TypeAlias = Literal["points", "corner and size", "centre and size"]
Size: TypeAlias = tuple[float, float]

FRACTIONS: Size = (1, 1)
_ROUNDING = 0.02  # how far a reduced copy's proportions may be from its original's
_LINE_WIDTH = 10  # in pixels, as LabelMe draws a line into a mask


def edges_of(written: Iterable[float | str], form: BoxForm = "points") -> Edges:
    """Left, top, right and bottom, or `ValueError`. Points are x, y, x, y...: two corners, or an outline."""
    numbers = [float(number.replace(",", ".") if isinstance(number, str) else number) for number in written]
    if not math.isfinite(sum(numbers)) or not numbers or len(numbers) % 2 or (form != "points" and len(numbers) != 4):
        raise ValueError("a box needs four finite numbers, and an outline needs pairs of them")
    if form == "points":
        return min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])
    x, y, width, height = numbers
    left, top = (x, y) if form == "corner and size" else (x - width / 2, y - height / 2)
    return left, top, left + width, top + height


def turned(edges: Edges, degrees: float, *, ellipse: bool = False) -> Edges:
    """The upright box round a box, or round the ellipse within it, once that is turned about its centre."""
    if not degrees:
        return edges
    left, top, right, bottom = edges
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    spans = ((right - left) * cos, (bottom - top) * sin), ((right - left) * sin, (bottom - top) * cos)
    size = [math.hypot(*span) if ellipse else sum(span) for span in spans]
    return edges_of([(left + right) / 2, (top + bottom) / 2, *size], "centre and size")


def round_line(points: Sequence[float | str]) -> Edges:
    """The box round a line, which is kept from being empty where the line is level or upright."""
    left, top, right, bottom = edges_of(points)
    size = max(right - left, _LINE_WIDTH), max(bottom - top, _LINE_WIDTH)
    return edges_of([(left + right) / 2, (top + bottom) / 2, *size], "centre and size")


@dataclass(frozen=True)
class Canvas:
    """A picture's upright size, and what a unit of its boxes measures on it."""

    size: Size
    scale: Size

    @classmethod
    def of(cls, picture: Path | bytes, drawn_on: Size | None = None) -> "Canvas":
        """Raises `ValueError` if the boxes were drawn on a picture of other proportions.

        Args:
            picture: Only its header is read.
            drawn_on: The size that the boxes assume, if it is stated. `FRACTIONS` for shares of the picture.
        """
        try:
            width, height = picture_size(picture)
        except PictureError:  # the loader meets the same fault, and names it among the other results
            return cls((math.inf, math.inf), (1000, 1000) if drawn_on == FRACTIONS else (1, 1))
        if not drawn_on or min(drawn_on) <= 0:
            return cls((width, height), (1, 1))
        across, down = width / drawn_on[0], height / drawn_on[1]
        if drawn_on != FRACTIONS and not math.isclose(across, down, rel_tol=_ROUNDING):
            is_turned = math.isclose(width / drawn_on[1], height / drawn_on[0], rel_tol=_ROUNDING)
            cause = "The labelling tool may have ignored its EXIF rotation" if is_turned else "It may have been cropped"
            raise ValueError(
                f"has boxes for a picture of {drawn_on[0]:g} × {drawn_on[1]:g} pixels, but {path_of(picture) or 'it'} "
                f"has {width} × {height}. {cause}: give the picture as it was labelled, or correct the size."
            )
        return cls((width, height), (across, down))

    def place(self, edges: Edges) -> Box | None:
        """The box in whole pixels, cut off at the picture's edges, which tools often overshoot. None if it is empty."""
        left, top, right, bottom = (
            round(min(max(edge * scale, 0), side, 2**31))
            for edge, scale, side in zip(edges, self.scale * 2, self.size * 2, strict=True)
        )
        return (left, top, right, bottom) if left < right and top < bottom else None
