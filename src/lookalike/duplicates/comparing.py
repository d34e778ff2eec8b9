"""Decide whether two candidates are versions of one picture: align them, then compare their pixels."""

import functools

import numpy as np

from lookalike.duplicates.agreement import mismatch_of
from lookalike.duplicates.alignment import Affine, guess_alignments
from lookalike.duplicates.changes import find_changes
from lookalike.duplicates.framing import Match, frame
from lookalike.duplicates.overlay import refine, warp
from lookalike.duplicates.padding import inside_padding
from lookalike.duplicates.planes import are_pages, overlaid
from lookalike.duplicates.sketches import Candidate, Grey, load_grey
from lookalike.errors import PictureError


def compare(pair: tuple[Candidate, Candidate]) -> Match | None:
    """None if they are not."""
    try:
        return next(filter(None, (_match(pair, guess) for guess in guess_alignments(*(c.sketch for c in pair)))), None)
    except PictureError:  # it was readable a moment ago, and is now being changed or removed
        return None


def _match(pair: tuple[Candidate, Candidate], guess: Affine) -> Match | None:
    order = -1 if abs(np.linalg.det(guess)) > 1 else 1
    finer, coarser = (_recent_grey(candidate.path, candidate.digest) for candidate in pair[::order])
    affine = refine(finer, coarser, np.linalg.matrix_power(guess, order))
    if affine is None or not (framings := frame(finer, coarser, affine)):
        return None
    moved, is_shared = warp(finer, affine, coarser)
    if (mismatch := mismatch_of(moved, coarser, inside_padding(moved, coarser, is_shared))) is None:
        return None
    affine = np.linalg.matrix_power(affine, order)
    if are_pages(pair):  # or a thousand forms of one layout would make one group
        if find_changes(moved[..., None], coarser[..., None].astype(np.float32), is_shared).is_certain.any():
            return None
        overlay = overlaid(pair, affine, in_colour=False)
        if find_changes(*overlay.planes, overlay.is_shared, is_page=True).is_certain.any():
            return None
    return Match(framings if order == 1 else (framings[1], framings[0]), mismatch, affine)


@functools.lru_cache(maxsize=512)  # 50 MB at most
def _recent_grey(path: str, digest: str) -> Grey:
    return load_grey(path)
