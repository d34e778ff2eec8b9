"""One grid of patch features for a picture of any size. A large one is encoded in overlapping tiles."""

import itertools
import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.core.arrays import unit
from lookalike.models import Model

Grid: TypeAlias = NDArray[np.float16]  # [rows, columns, width]
Shape: TypeAlias = tuple[int, int]  # rows, columns
Window: TypeAlias = tuple[slice, slice]

TILE_PATCHES = 900  # attention's cost grows with the square of this
_MARGIN = 1  # patches that a tile sees beyond those that it keeps


def windows(shape: Shape) -> list[Window]:
    """Cut a grid into even windows of at most `TILE_PATCHES`, as square as it allows."""
    if math.prod(shape) <= TILE_PATCHES:
        return [(slice(0, shape[0]), slice(0, shape[1]))]
    short = min(shape)
    across = math.ceil(short / math.isqrt(TILE_PATCHES))
    along = math.ceil(max(shape) / (TILE_PATCHES // math.ceil(short / across)))
    counts = (across, along) if shape[0] == short else (along, across)
    edges = ([side * n // count for n in range(count + 1)] for side, count in zip(shape, counts, strict=True))
    rows, columns = ([slice(*pair) for pair in itertools.pairwise(cuts)] for cuts in edges)
    return list(itertools.product(rows, columns))


class GridEncoder:
    """Gives the mean of some of a model's blocks, at unit length. Raises `ModelError` if the model has no patches."""

    def __init__(self, model: Model, blocks: Sequence[int]) -> None:
        self._encoder, self._layers = model.patch_encoder(blocks), len(blocks)
        self.stride = self._encoder.stride
        self.shape_for = self._encoder.grid_for

    def encode(self, picture: Image.Image, shape: Shape) -> Grid:
        """Return the grid that covers a picture.

        Args:
            picture: A loaded picture, which is resized to fit.
            shape: The grid's rows and columns.
        """
        pixels, grid = self._encoder.resize(picture, shape), np.empty(0, np.float16)
        for window in windows(shape):
            rows, columns = (slice(max(0, part.start - _MARGIN), part.stop + _MARGIN) for part in window)
            seen = pixels[tuple(slice(part.start * self.stride, part.stop * self.stride) for part in (rows, columns))]
            patches = self._encoder.encode(np.ascontiguousarray(seen))
            layers = 1 if patches.class_token is None else self._layers  # an imported model has one, and no token
            tile = unit(patches.grid.reshape(*patches.grid.shape[:2], layers, -1).sum(2))
            grid = grid if grid.size else np.empty((*shape, tile.shape[2]), np.float16)
            top, left = window[0].start - rows.start, window[1].start - columns.start
            height, width = grid[window].shape[:2]
            grid[window] = tile[top : top + height, left : left + width]
        return grid
