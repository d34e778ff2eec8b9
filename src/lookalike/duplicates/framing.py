"""Whether one of two aligned pictures shows only what the other shows, as a copy does and a shifted view does not."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.alignment import Affine
from lookalike.duplicates.sketches import Grey

_SLACK_PIXELS = 0.75  # of the coarser picture
_NEGLIGIBLE_SHARE = 0.002
_LEAST_TILT = np.radians(0.7)


@dataclass(frozen=True)
class Framing:
    """How one picture lies on the other."""

    is_within: bool
    """The other shows everything that this one does."""
    padding: float = 0.0
    """The share of this one that is the empty corners of a tilted copy."""


@dataclass(frozen=True)
class Match:
    """Two pictures that agree."""

    framings: tuple[Framing, Framing]
    mismatch: float = 0.0
    affine: Affine = field(default_factory=lambda: np.eye(3))
    """From the first's sketch to the second's."""


def frame(first: Grey, second: Grey, affine: Affine) -> tuple[Framing, Framing] | None:
    """None if each shows something that the other does not."""
    outside = [first[beyond(first, second, affine)], second[beyond(second, first, np.linalg.inv(affine).astype(float))]]
    shares = [len(outside[0]) / first.size, len(outside[1]) / second.size]
    fits = [share <= _NEGLIGIBLE_SHARE for share in shares]
    is_padded = [not fit and is_flat(pixels) for fit, pixels in zip(fits, outside, strict=True)]
    if not (any(fits) or (is_tilted(affine) and any(is_padded))):
        return None
    has_corners = is_tilted(affine) and not all(is_padded)  # on a plain ground, nothing says which of them was turned
    ours, theirs = (Framing(fits[i] or is_padded[i], shares[i] * (has_corners and is_padded[i])) for i in (0, 1))
    return ours, theirs


def is_tilted(affine: Affine) -> bool:
    return bool(np.abs(np.sin(2 * np.arctan2(affine[1, :2], affine[0, :2]))).min() > 2 * _LEAST_TILT)


def beyond(grey: Grey, other: Grey, to_other: Affine) -> NDArray[np.bool_]:
    """Which pixels of a picture lie outside the other's frame."""
    slack = _SLACK_PIXELS * np.linalg.norm(to_other[:2, :2], axis=1).clip(min=1)
    y, x = np.ogrid[: grey.shape[0], : grey.shape[1]]
    is_outside = np.zeros(grey.shape, bool)
    for row, side, margin in zip(to_other[:2], other.shape[::-1], slack, strict=True):
        is_outside |= np.abs(row[0] * x + row[1] * y + row[2] - (side - 1) / 2) > side / 2 + margin
    return is_outside


def is_flat(pixels: Grey) -> bool:
    """One colour, or black or white with the ripples that compression leaves."""
    level = np.median(pixels)
    return bool(np.percentile(np.abs(pixels - level), 70) <= (1 if 16 < level < 240 else 12))
