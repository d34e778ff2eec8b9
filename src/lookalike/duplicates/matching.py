"""Decide whether two candidates are versions of one picture: align them, then compare their detail."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.agreement import mismatch_of
from lookalike.duplicates.alignment import Affine, guess_alignments, refine, warp
from lookalike.duplicates.metadata import metadata_of
from lookalike.duplicates.resaving import Saved, resaving_error
from lookalike.duplicates.sketches import Candidate, Grey, load_grey
from lookalike.errors import PictureError

_SLACK_PIXELS = 0.75  # of the coarser picture
_NEGLIGIBLE_SHARE = 0.002
_LEAST_TILT = np.radians(0.7)
_FEWEST_WORDS = 30  # on a page


class Framing(NamedTuple):
    """How one picture lies on the other."""

    is_within: bool
    """The other shows everything that this one does."""
    padding: float = 0.0
    """The share of this one that is the empty corners of a tilted copy."""


class Match(NamedTuple):
    framings: list[Framing]
    mismatch: float = 0.0


def match(pair: tuple[Candidate, Candidate]) -> Match | None:
    """None if they are not versions of one picture."""
    try:
        found = next(filter(None, (_match(pair, guess) for guess in guess_alignments(*(c.sketch for c in pair)))), None)
        return None if found and _are_other_pages(pair, found) else found
    except (PictureError, OSError):  # it was readable a moment ago, and is now being changed or removed
        return None


def _match(pair: tuple[Candidate, Candidate], guess: Affine) -> Match | None:
    order = -1 if abs(np.linalg.det(guess)) > 1 else 1
    finer, coarser = (_recent_grey(candidate.path, candidate.digest) for candidate in pair[::order])
    affine = refine(finer, coarser, np.linalg.matrix_power(guess, order))
    if affine is None or not (framings := _framings(finer, coarser, affine)):
        return None
    moved, is_shared = warp(finer, affine, coarser)
    mismatch = mismatch_of(moved, coarser.astype(np.float32), is_shared)
    return None if mismatch is None else Match(framings[::order], mismatch)


def _are_other_pages(pair: tuple[Candidate, Candidate], found: Match) -> bool:
    """Two forms of one layout agree nearly everywhere. On a page any change counts: one must be a resaved copy."""
    fewer, more = sorted(candidate.sketch.words for candidate in pair)
    if not fewer or more < _FEWEST_WORDS or not all(framing.is_within for framing in found.framings):
        return False
    first, second = (Saved.read(c.path, metadata_of(c.path, c.digest)) for c in pair)
    return resaving_error(first, second) is None and resaving_error(second, first) is None


@functools.lru_cache(maxsize=512)  # 50 MB at most
def _recent_grey(path: str, digest: str) -> Grey:
    return load_grey(path)


def _framings(first: Grey, second: Grey, affine: Affine) -> list[Framing] | None:
    """None if each shows something that the other does not, as two overlapping views do."""
    outside = [first[_beyond(first, second, affine)], second[_beyond(second, first, np.linalg.inv(affine))]]
    shares = [len(outside[0]) / first.size, len(outside[1]) / second.size]
    fits = [share <= _NEGLIGIBLE_SHARE for share in shares]
    is_padded = [not fit and _is_flat(pixels) for fit, pixels in zip(fits, outside, strict=True)]
    is_tilted = np.abs(np.sin(2 * np.arctan2(affine[1, :2], affine[0, :2]))).min() > 2 * _LEAST_TILT
    if not (any(fits) or (is_tilted and any(is_padded))):
        return None
    has_corners = is_tilted and not all(is_padded)  # on a plain ground, nothing says which of them was turned
    return [Framing(fits[i] or is_padded[i], shares[i] * (has_corners and is_padded[i])) for i in (0, 1)]


def _beyond(grey: Grey, other: Grey, to_other: Affine) -> NDArray[np.bool_]:
    """Which pixels of a picture lie outside the other's frame."""
    slack = _SLACK_PIXELS * np.linalg.norm(to_other[:2, :2], axis=1).clip(min=1)
    y, x = np.ogrid[: grey.shape[0], : grey.shape[1]]
    is_outside = np.zeros(grey.shape, bool)
    for row, side, margin in zip(to_other[:2], other.shape[::-1], slack, strict=True):
        is_outside |= np.abs(row[0] * x + row[1] * y + row[2] - (side - 1) / 2) > side / 2 + margin
    return is_outside


def _is_flat(pixels: Grey) -> bool:
    """One colour, or black or white with the ripples that compression leaves."""
    level = np.median(pixels)
    return bool(np.percentile(np.abs(pixels - level), 70) <= (1 if 16 < level < 240 else 12))
