"""What the task is given: pictures of parts, as grids of patches."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Vectors, unit

Grid: TypeAlias = NDArray[np.float16]  # [rows, columns, 2 * width + 2]
Map: TypeAlias = NDArray[np.float32]  # [rows, columns]

_DARK = 24  # of 255. The hue of darker pixels is mostly noise
_OPPONENTS = np.array([[1, 0], [-0.5, 0.866], [-0.5, -0.866]], np.float32)


@dataclass(frozen=True, eq=False)
class Scale:
    grid: Grid
    ignored: NDArray[np.bool_]
    """`[rows, columns]`."""
    smallest: float = 0
    """The smallest defect that matters, in patches."""


Part: TypeAlias = tuple[Scale, ...]
"""The overview of the whole picture, and then its detail if it is searched in tiles."""


def describe(features: Vectors, blocks: int) -> Grid:
    """Join a patch's texture, the mean of all blocks but the last, and its meaning, the last. Each has unit length.

    Args:
        features: `[rows, columns, blocks * width]`, from the encoder.
        blocks: How many were asked for. If there is only one layer, it serves as both.
    """
    layers = features.reshape(*features.shape[:2], blocks or 1, -1)
    return np.dstack([unit(layers[:, :, : max(1, blocks - 1)].sum(2)), unit(layers[:, :, -1])]).astype(np.float16)


def chroma(colours: Vectors) -> Vectors:
    """From RGB `[..., 3]` to a point `[..., 2]` whose angle is the hue, and whose length is the saturation."""
    return colours @ _OPPONENTS / (colours.max(-1, keepdims=True) + _DARK)


def split(patches: Grid) -> list[Vectors]:
    """Return the textures and the meanings, each `[N, width]`, and the chromas `[N, 2]`."""
    flat = patches.reshape(-1, patches.shape[-1]).astype(np.float32)
    return np.split(flat, [flat.shape[1] // 2 - 1, flat.shape[1] - 2], axis=1)
