"""One grid of patch features for a picture of any size. A large one is encoded in overlapping tiles."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.core.arrays import unit
from lookalike.models import Model
from lookalike.models.tiling import TILE_PATCHES, Shape, Window, encode_tiled, windows

__all__ = ["TILE_PATCHES", "Grid", "GridEncoder", "Shape", "Window", "windows"]

Grid: TypeAlias = NDArray[np.float16]  # [rows, columns, width]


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

        def averaged(grid: NDArray[np.float32]) -> Grid:
            return unit(grid.reshape(*grid.shape[:2], self._layers or 1, -1).sum(2)).astype(np.float16)

        return encode_tiled(self._encoder, self._encoder.resize(picture, shape), averaged)
