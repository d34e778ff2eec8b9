"""Put the boxes that lists and annotations describe onto their pictures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from lookalike.errors import PictureError
from lookalike.images import Box, picture_size

Edges: TypeAlias = tuple[float, float, float, float]
BoxForm: TypeAlias = Literal["corners", "corner and size", "centre and size"]
Size: TypeAlias = tuple[float, float]

FRACTIONS: Size = (1, 1)
_ROUNDING = 0.02  # how far a reduced copy's proportions may be from its original's


def edges_of(numbers: Sequence[float], form: BoxForm) -> Edges:
    """Left, top, right and bottom. Raises `ValueError` unless there are four finite numbers."""
    a, b, c, d = map(float, numbers)
    if not math.isfinite(a + b + c + d):
        raise ValueError("a box needs finite numbers")
    if form == "corners":
        return a, b, c, d
    return (a, b, a + c, b + d) if form == "corner and size" else (a - c / 2, b - d / 2, a + c / 2, b + d / 2)


@dataclass(frozen=True)
class Canvas:
    """A picture's upright size, and what a unit of its boxes measures on it."""

    size: Size
    scale: Size

    @classmethod
    def of(cls, picture: Path, drawn_on: Size | None = None) -> "Canvas":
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
                f"has boxes for a picture of {drawn_on[0]:g} × {drawn_on[1]:g} pixels, but {picture} has {width} × "
                f"{height}. {cause}: give the picture as it was labelled, or correct the size."
            )
        return cls((width, height), (across, down))

    def place(self, edges: Edges) -> Box | None:
        """The box in whole pixels, cut off at the picture's edges, which tools often overshoot. None if it is empty."""
        left, top, right, bottom = (
            round(min(max(edge * scale, 0), side, 2**31))
            for edge, scale, side in zip(edges, self.scale * 2, self.size * 2, strict=True)
        )
        return (left, top, right, bottom) if left < right and top < bottom else None
