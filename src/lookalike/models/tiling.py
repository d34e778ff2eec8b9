"""One grid of patch features for a picture of any size. A large one is encoded in overlapping tiles."""

import itertools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.models.patch_encoder import PatchEncoder

Shape: TypeAlias = tuple[int, int]  # rows, columns
Window: TypeAlias = tuple[slice, slice]

TILE_PATCHES = 900  # attention's cost grows with the square of this
_MARGIN = 1  # patches that a tile sees beyond those that it keeps


def windows(shape: Shape, most_patches: int = TILE_PATCHES) -> list[Window]:
    """Cut a grid into even windows of at most so many patches, as square as it allows."""
    if math.prod(shape) <= most_patches:
        return [(slice(0, shape[0]), slice(0, shape[1]))]
    short = min(shape)
    across = math.ceil(short / math.isqrt(most_patches))
    along = math.ceil(max(shape) / (most_patches // math.ceil(short / across)))
    counts = (across, along) if shape[0] == short else (along, across)
    edges = ([side * n // count for n in range(count + 1)] for side, count in zip(shape, counts, strict=True))
    rows, columns = ([slice(*pair) for pair in itertools.pairwise(cuts)] for cuts in edges)
    return list(itertools.product(rows, columns))


def encode_tiled(
    encoder: PatchEncoder,
    pixels: NDArray[np.uint8],
    convert: Callable[[NDArray[np.float32]], NDArray[Any]] = np.asarray,
    most_patches: int = TILE_PATCHES,
) -> NDArray[Any]:
    """Return `[rows, columns, width]`.

    Args:
        encoder: Runs once for each tile.
        pixels: From `encoder.resize`.
        convert: Applied to each tile's grid, so that a large picture's features need never be held in full.
        most_patches: Of one tile, without its margin.
    """
    stride, grid = encoder.stride, None
    shape = len(pixels) // stride, pixels.shape[1] // stride
    for rows, columns in windows(shape, most_patches):
        top, left = max(0, rows.start - _MARGIN), max(0, columns.start - _MARGIN)
        seen = pixels[top * stride : (rows.stop + _MARGIN) * stride, left * stride : (columns.stop + _MARGIN) * stride]
        tile = convert(encoder.encode(np.ascontiguousarray(seen)).grid)
        if grid is None:
            grid = np.empty((*shape, tile.shape[2]), tile.dtype)
        grid[rows, columns] = tile[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
    return np.asarray(grid)
