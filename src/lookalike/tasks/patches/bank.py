"""A memory bank of patches. A search reads a fixed number of its tiles, however many it holds."""

import copy
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Vectors, best_first
from lookalike.tasks.patches.grids import Grid, Shape, windows
from lookalike.tasks.patches.whitening import Moments

_ALIKE, _EXPLAINING = 9, 3  # tiles read because they resemble the query, and because they hold its oddest patches
_ODDEST = 24  # of a query's patches
_RARE_SHARE = 0.1  # of a tile's patches, which are searched for those
_STEP = np.float32(1 / 48)  # of the 8-bit codes. Whitened values have a spread of about 0.2


@dataclass(frozen=True, eq=False)
class Tile:
    owner: int
    shape: Shape
    codes: NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Match:
    """A query against one tile."""

    tile: Tile
    patches: Vectors
    """The tile's, whitened."""
    squares: Vectors
    """`[query patches, tile patches]`: squared distances."""
    nearest: Indices
    least: Vectors
    """For each query patch, its nearest in the tile and their squared distance."""


class PatchBank:
    """Whitened patches, kept as bytes.

    Args:
        grids: Of the reference pictures.
        owners: For each grid, a number for its picture. Several views of one picture share it.
        folds: Into how many groups the owners fall for `without`: by their number, modulo this.
    """

    def __init__(self, grids: Sequence[Grid], owners: Sequence[int], folds: int) -> None:
        parts = [(o, grid[window]) for grid, o in zip(grids, owners, strict=True) for window in windows(grid.shape[:2])]
        self._moments = [Moments.of(_flat(part) for o, part in parts if o % folds == fold) for fold in range(folds)]
        self._all = sum(self._moments[1:], self._moments[0])
        self._mean, self._whitening = self._all.mean, self._all.whitening()
        self._correction: Vectors | None = None
        self.tiles, centres, rare = [], [], []
        for owner, part in parts:
            patches = self.whiten(part)
            self.tiles.append(Tile(owner, part.shape[:2], np.rint(patches / _STEP).clip(-127, 127).astype(np.int8)))
            centres.append(patches.mean(0))
            rare.append(patches[best_first(_squares(patches), max(1, int(_RARE_SHARE * len(patches))))])
        self._owners, self._centres = np.array([tile.owner for tile in self.tiles]), np.array(centres)
        self._rare, self._rare_starts = np.vstack(rare), np.cumsum([0, *map(len, rare[:-1])])
        self._rare_squares = _squares(self._rare)

    def without(self, fold: int) -> "PatchBank":
        """The bank as if one fold had not shaped its metric. Otherwise that fold's pictures would look too normal."""
        other = copy.copy(self)
        other._correction = np.linalg.solve(self._whitening, (self._all - self._moments[fold]).whitening())
        return other

    def whiten(self, grid: Grid) -> Vectors:
        """`[patches, width]`, as `search` takes them."""
        return (_flat(grid) - self._mean) @ self._whitening

    def search(self, patches: Vectors, excluded: Collection[int] = ()) -> list[Match]:
        """Match one tile's whitened patches against the tiles that suit it best.

        Args:
            patches: From `whiten`.
            excluded: Owners to pass over.
        """
        allowed = np.flatnonzero(~np.isin(self._owners, list(excluded)))
        query = self._corrected(patches)
        if len(allowed) <= _ALIKE + _EXPLAINING:
            return [self._match(query, self.tiles[index]) for index in allowed]
        alike = allowed[best_first(-_squares(self._centres[allowed] - patches.mean(0)), _ALIKE)]
        matches = [self._match(query, self.tiles[index]) for index in alike]
        least = np.min([match.least for match in matches], axis=0)
        oddest = best_first(least, _ODDEST)
        # A harmless mark may be known from a picture that is otherwise unlike this one.
        squares = self._rare_squares - 2 * patches[oddest] @ self._rare.T + _squares(patches[oddest])[:, None]
        others, unexplained = np.setdiff1d(allowed, alike), least[oddest, None]
        by_tile = np.minimum.reduceat(squares, self._rare_starts, axis=1)[:, others]
        for _ in range(_EXPLAINING):
            best = (np.minimum(by_tile, unexplained) + 1e-3 * by_tile).sum(0).argmin()
            matches.append(self._match(query, self.tiles[others[best]]))
            unexplained, by_tile[:, best] = np.minimum(unexplained, by_tile[:, best, None]), np.inf
        return matches

    def _corrected(self, patches: Vectors) -> Vectors:
        return patches if self._correction is None else patches @ self._correction

    def _match(self, query: Vectors, tile: Tile) -> Match:
        patches = tile.codes * _STEP
        measured = self._corrected(patches)
        squares = query @ (-2 * measured).T
        squares += _squares(measured)
        squares += _squares(query)[:, None]
        nearest = squares.argmin(1)
        return Match(tile, patches, squares, nearest, squares[np.arange(len(query)), nearest])


def _flat(grid: Grid) -> Vectors:
    return grid.reshape(-1, grid.shape[2]).astype(np.float32)


def _squares(vectors: Vectors) -> Vectors:
    return np.einsum("ij,ij->i", vectors, vectors)
