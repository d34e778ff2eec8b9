"""How far each patch of a part lies from the good ones.

The constants were chosen on the pictures of `benchmarks/inspection.py tuning`.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Vectors
from lookalike.tasks.patches.alignment import align
from lookalike.tasks.patches.bank import Match, PatchBank
from lookalike.tasks.patches.grids import Grid, Shape, windows
from lookalike.tasks.patches.heat import Heat, blurred

_WIDTH = 384  # distances are scaled to those of features of this width
_SHARP, _WIDE = 0.5, 2.0  # blurs, in patches: one keeps a pinhole, and the other gathers a large faint defect
# The distance at the same place, as a share of that between any two patches. Parts with a fixed layout have up to 0.55,
# and surfaces 0.69 or more.
_FIXED_LAYOUT, _NO_LAYOUT = 0.58, 0.68
_LAYOUT_WEIGHT = 0.75


@dataclass(frozen=True, eq=False)
class Comparison:
    distances: Heat
    typical: float
    """Their median."""
    patches: Vectors
    """`[rows, columns, width]`, whitened."""
    residuals: Vectors
    """Each patch minus its good counterpart, which says in what way it differs."""
    nearest: int
    """The owner of the most similar good picture."""


def compare(
    bank: PatchBank, grid: Grid, ignored: NDArray[np.bool_], *, is_whole: bool, excluded: Collection[int] = ()
) -> Comparison:
    """Compare each patch with its nearest good one, and with the one at its place if the part has a fixed layout.

    Args:
        bank: The good pictures, at the scale of `grid`.
        grid: The part's patches.
        ignored: `[rows, columns]`.
        is_whole: Whether the grid shows the part at one glance. Tiles of finer detail have no layout.
        excluded: Good pictures to pass over.
    """
    distances = np.empty(grid.shape[:2], np.float32)
    whitened, residuals = np.empty((2, *grid.shape), np.float32)
    nearest = 0
    for window in windows(grid.shape[:2]):
        shape, patches = distances[window].shape, bank.whiten(grid[window])
        matches = bank.search(patches, excluded)
        lengths, counterparts = _anywhere(matches)
        if is_whole:
            nearest, weight, placed, partners = _in_place(matches, (shape[0], shape[1]))
            lengths += weight * (placed - lengths)
            counterparts += weight * (partners - counterparts)
        distances[window], whitened[window] = lengths.reshape(shape), patches.reshape(*shape, -1)
        residuals[window] = (patches - counterparts).reshape(*shape, -1)
    distances *= (_WIDTH / grid.shape[2]) ** 0.5
    distances[ignored], residuals[ignored] = np.median(distances[~ignored]), 0
    sharp = blurred(distances, _SHARP)
    distances = (sharp + blurred(distances, _WIDE)) / 2 if is_whole else sharp
    distances[ignored] = 0
    return Comparison(distances, float(np.median(distances[~ignored])), whitened, residuals, nearest)


def _anywhere(matches: list[Match]) -> tuple[Vectors, Vectors]:
    least = np.array([match.least for match in matches])
    counterparts = np.empty((least.shape[1], matches[0].patches.shape[1]), np.float32)
    for number, match in enumerate(matches):
        is_best = least.argmin(0) == number
        counterparts[is_best] = match.patches[match.nearest[is_best]]
    return _root(least.min(0)), counterparts


def _in_place(matches: list[Match], shape: Shape) -> tuple[int, float, Vectors, Vectors]:
    """One good picture must explain the whole part, or one variant's label would pass on another's body."""
    alike = sorted(matches, key=lambda match: float(_root(match.least).sum()))[:4]
    match, alignment = min(((m, align(m, shape)) for m in alike), key=lambda pair: float(_root(pair[1].added).sum()))
    share = _root(alignment.added).mean() / max(_root(match.squares[::5, ::7].mean()), 1e-6)
    weight = float(np.interp(share, [_FIXED_LAYOUT, _NO_LAYOUT], [_LAYOUT_WEIGHT, 0]))
    lengths = _root(np.maximum(alignment.added, alignment.missing))
    return match.tile.owner, weight, lengths, match.patches[alignment.partners]


def _root(squares: Vectors) -> Vectors:
    return np.sqrt(np.maximum(squares, 0))
