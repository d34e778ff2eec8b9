"""A picture's patches, and what a box on them looks like, whatever its angle, its ground and its neighbours."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.core.arrays import Vectors, unit
from lookalike.core.whitening import Whitening
from lookalike.finding.boxes import Boxes, Measures
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.models.profile import FindingProfile
from lookalike.models.tiling import encode_tiled

_FIRST_LEVELS, _LEVEL_STEPS, _LEVELS = np.array([40, 104, 104], np.float32), np.array([70, 24, 24], np.float32), 4
_SPREAD = 0.25  # of a box's side: its corners are often background


@dataclass(frozen=True, eq=False)
class Patches:
    pixels: NDArray[np.uint8]
    appearance: NDArray[np.float32]
    """`[rows, columns, D]` from the earlier blocks, which tell one make from another."""
    semantics: NDArray[np.float32]
    """`[rows, columns, W]` from the last block, which tells one kind of thing from another."""
    profile: FindingProfile

    @classmethod
    def of(cls, picture: Image.Image, shape: tuple[int, int], encoder: PatchEncoder, profile: FindingProfile) -> Self:
        """`shape` is (rows, columns)."""
        pixels = encoder.resize(picture, shape)
        earlier, last = np.split(encode_tiled(encoder, pixels), [-encoder.width // len(profile.blocks)], 2)
        return cls(pixels, np.ascontiguousarray(earlier), np.ascontiguousarray(last), profile)

    def describe(self, boxes: Boxes) -> Vectors:
        """Return a unit vector for each box: its appearance, then its semantics. Boxes are in patches."""
        appearance, semantics = (
            unit(_whitening(f)(part)) for f, part in zip(self.profile.whitenings, self.means(boxes), strict=True)
        )
        weight = self.profile.semantic_weight
        return unit(np.hstack([appearance, weight * semantics]))

    def means(self, boxes: Boxes) -> tuple[Vectors, Vectors]:
        """Both parts before their whitening. The first begins with the colours, to which patches are nearly blind."""
        colours = self.profile.colour_weight * np.sqrt(pooled(self._colours, boxes))
        return np.hstack([colours, pooled(self.appearance, boxes)]), pooled(self.semantics, boxes)

    @functools.cached_property
    def directions(self) -> NDArray[np.float32]:
        """`semantics`, whitened and of unit length."""
        rows = self.semantics.reshape(-1, self.semantics.shape[2])
        return unit(_whitening(self.profile.whitenings[1])(rows)).reshape(self.semantics.shape)

    @functools.cached_property
    def _colours(self) -> NDArray[np.float32]:
        """`[rows, columns, 64]`: histograms in Lab, with each of a patch's 16 samples shared between nearby bins."""
        rows, columns = self.semantics.shape[:2]
        samples = cv2.resize(self.pixels, (4 * columns, 4 * rows), interpolation=cv2.INTER_AREA)
        levels = ((cv2.cvtColor(samples, cv2.COLOR_RGB2LAB) - _FIRST_LEVELS) / _LEVEL_STEPS).clip(0, _LEVELS - 1)
        shares = (1 - np.abs(levels[..., None] - np.arange(_LEVELS, dtype=np.float32))).clip(0)
        by_patch = shares.reshape(rows, 4, columns, 4, 3, -1).transpose(4, 0, 2, 1, 3, 5)
        light, a, b = by_patch.reshape(3, -1, 16, _LEVELS)
        hues = (a[..., None] * b[..., None, :]).reshape(-1, 16, _LEVELS**2)
        return (light.swapaxes(1, 2) @ hues).reshape(rows, columns, -1) / 16


def pooled(grid: NDArray[np.float32], boxes: Boxes) -> Vectors:
    """Each box's mean patch, weighted towards its centre."""
    rows, columns, width = grid.shape
    down, across = _bell(boxes[:, 1], boxes[:, 3], rows), _bell(boxes[:, 0], boxes[:, 2], columns)
    means = np.empty((len(boxes), width), np.float32)
    for index, (left, top, right, bottom) in enumerate(boxes.clip(0).astype(int)):
        ys, xs = slice(top, bottom + 1), slice(left, right + 1)
        means[index] = down[index, ys] @ (across[index, xs] @ grid[ys, xs])
    return means


def _bell(starts: Measures, stops: Measures, length: int) -> Vectors:
    """`[N, length]` weights that sum to 1: how much of each patch lies in a span, times a bell over the span."""
    edges, starts, stops = np.arange(length), starts[:, None], stops[:, None]
    low, high = edges.clip(starts, stops), (edges + 1).clip(starts, stops)
    weights = (high - low) * np.exp(-0.5 * ((low + high - starts - stops) / 2 / (_SPREAD * (stops - starts))) ** 2)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


@functools.cache
def _whitening(file: Path) -> Whitening:
    with np.load(file) as arrays:
        return Whitening(**{name: array.astype(np.float32) for name, array in arrays.items()})
