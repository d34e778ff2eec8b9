"""How far each patch of a part lies from the good ones, at one scale."""

from dataclasses import dataclass

import numpy as np

from lookalike.core.arrays import Vectors, unit
from lookalike.models.profile import PatchProfile
from lookalike.models.tiling import Shape, windows
from lookalike.tasks.inspection.bank import Bank
from lookalike.tasks.inspection.parts import Grid, Map, Scale
from lookalike.tasks.inspection.placement import compare_in_place
from lookalike.tasks.inspection.regions import blurred

FIXED_LAYOUT = 0.6, 0.75  # between these shares of a part that align with a good one, places come to count
TYPICAL = 0.75  # a quantile of the distances. The median may lie on the background
# For the outermost two rings of patches, of a surface and of a part with a fixed layout. A shift changes what they
# show, and round a fixed layout that is mostly background.
BORDER_WEIGHTS = (0.7, 1.0), (0.4, 0.8)


@dataclass(frozen=True, eq=False)
class Comparison:
    anywhere: Map
    """The distance to the nearest good patch, smoothed."""
    in_place: Map
    """The same to the good patch at that place. Zero where parts have no fixed layout."""
    typical: float
    raised: float
    """The factor by which likeness to taught defects raised the highest distance."""
    nearest: int
    """The number of the most similar good picture."""
    distances: Map
    """The greater of the two, before smoothing."""
    signatures: Grid
    """`[rows, columns, 2 * width]`, of unit length: how each patch differs from its nearest, and what it looks like."""


def compare(
    bank: Bank, taught: Vectors, chance: float, scale: Scale, profile: PatchProfile, *, whole: bool, excluded: int = -1
) -> Comparison:
    """Compare a part with the good ones.

    Args:
        bank: The good pictures, at this scale.
        taught: The signatures of taught defects. A patch counts for more the more it is like one of them.
        chance: The cosine with those that counts for nothing.
        scale: The part.
        profile: The encoder's.
        whole: Whether the grid is one tile that shows all of the part. Tiles of detail have no layout.
        excluded: A good picture to pass over.
    """
    shape = scale.grid.shape[0], scale.grid.shape[1]
    anywhere, in_place, likeness = np.zeros((3, *shape), np.float32)
    signatures, fixed = np.empty((*shape, 2 * len(bank.centre)), np.float16), 0.0
    for window in windows(shape):
        match, size = bank.search(scale.grid[window], excluded), anywhere[window].shape
        joined = np.hstack([unit(match.residuals), unit(match.textures)]) / np.float32(2**0.5)
        anywhere[window], signatures[window] = match.distances.reshape(size), joined.reshape(*size, -1)
        likeness[window] = (joined @ taught.T).max(1, initial=chance).reshape(size)
    if whole:
        rarities = (match.textures**2).sum(1) ** 2 * ~scale.ignored.ravel()
        placed, share = compare_in_place(match.pairs, rarities, shape, tuple(bank.shapes[match.view]))
        fixed = float(np.interp(share, FIXED_LAYOUT, (0, 1)))
        in_place = (fixed * placed).reshape(shape).astype(np.float32)
    weights = (_border(shape, fixed) if whole else 1) * ~scale.ignored
    emphasis = weights * (1 + profile.emphasis * ((likeness - chance) / (1 - chance)) ** 2)

    def smoothed(distances: Map) -> Map:
        return blurred(distances.astype(np.float32), profile.blur) * ~scale.ignored

    plain, emphasised = smoothed(anywhere * weights), smoothed(anywhere * emphasis)
    return Comparison(
        anywhere=emphasised,
        in_place=smoothed(in_place * emphasis),
        typical=float(np.quantile(plain[~scale.ignored], TYPICAL)),
        raised=float((emphasised.max() + 1e-9) / (plain.max() + 1e-9)),
        nearest=int(bank.owners[match.view]),
        distances=np.maximum(anywhere, profile.place_weight * in_place) * ~scale.ignored,
        signatures=signatures,
    )


def _border(shape: Shape, fixed: float) -> Map:
    rows, columns = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in shape)
    by_ring = np.r_[np.array([1 - fixed, fixed]) @ BORDER_WEIGHTS, 1].astype(np.float32)
    return by_ring[np.minimum(rows[:, None], columns).clip(max=2)]
