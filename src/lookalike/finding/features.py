"""A photo's patch features, at any size."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.models.patch_encoder import PatchEncoder

BLOCKS = (3, 6, 9)
_TILE, _TILE_OVERLAP = 28, 2  # in patches; attention's cost grows with the square of a tile's area


@dataclass(frozen=True, eq=False)
class Features:
    pixels: NDArray[np.uint8]
    grid: NDArray[np.float32]
    """`[rows, columns, D]`."""

    @classmethod
    def of(cls, picture: Image.Image, encoder: PatchEncoder, shape: tuple[int, int]) -> "Features":
        """`shape` is (rows, columns) of patches."""
        pixels, stride = encoder.resize(picture, shape), encoder.stride
        grid, counts = np.zeros((*shape, encoder.width), np.float32), np.zeros((*shape, 1), np.float32)
        for (top, bottom), (left, right) in product(*map(_tiles, shape)):
            tile = pixels[top * stride : bottom * stride, left * stride : right * stride]
            grid[top:bottom, left:right] += encoder.encode(np.ascontiguousarray(tile)).grid
            counts[top:bottom, left:right] += 1
        grid /= counts
        return cls(pixels, grid)


def _tiles(length: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - _TILE_OVERLAP) / (_TILE - _TILE_OVERLAP)))
    starts = np.linspace(0, length - _TILE_OVERLAP, count + 1).round().astype(int).tolist()
    return [(starts[tile], starts[tile + 1] + _TILE_OVERLAP) for tile in range(count)]
