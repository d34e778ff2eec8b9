"""Decide whether one of two candidates is a copy of the other: align them, then compare their pixels."""

import functools
from typing import NamedTuple

import numpy as np

from lookalike.duplicates.agreement import doubt_of
from lookalike.duplicates.alignment import guess_alignments
from lookalike.duplicates.framing import Match, frame
from lookalike.duplicates.overlay import refine, warp
from lookalike.duplicates.padding import inside_padding
from lookalike.duplicates.sketches import Grey, Sketch, load_grey
from lookalike.errors import PictureError


class Candidate(NamedTuple):
    path: str
    digest: str
    sketch: Sketch


def compare(pair: tuple[Candidate, Candidate]) -> Match | None:
    """None if they are not copies."""
    for guess in guess_alignments(pair[0].sketch, pair[1].sketch):
        order = -1 if abs(np.linalg.det(guess)) > 1 else 1
        try:
            finer, coarser = (_recent_grey(candidate.path, candidate.digest) for candidate in pair[::order])
        except PictureError:  # it was readable a moment ago, and is now being changed or removed
            return None
        affine = refine(finer, coarser, np.linalg.matrix_power(guess, order))
        if affine is not None and (framings := frame(finer, coarser, affine)):
            moved, is_shared = warp(finer, affine, coarser)
            if (doubt := doubt_of(moved, coarser, inside_padding(moved, coarser, is_shared))) is not None:
                return Match(framings if order == 1 else (framings[1], framings[0]), doubt)
    return None


@functools.lru_cache(maxsize=512)  # 50 MB at most
def _recent_grey(path: str, digest: str) -> Grey:
    return load_grey(path)
