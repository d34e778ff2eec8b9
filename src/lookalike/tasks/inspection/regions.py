"""Anomaly maps: their separate regions, and those regions in pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.images import Box
from lookalike.models.tiling import Window
from lookalike.tasks.inspection.parts import Map

MOST_REGIONS = 50
_EDGE = 0.5  # a region reaches down by this share of its peak's height above the typical score
_HALO = 3  # cells round a defect whose scores it raises


@dataclass(frozen=True, eq=False)
class Anomaly:
    peak: float
    window: Window
    """Its cells, and a border of one."""
    weights: Map
    """Over `window`: the score above the region's edge, so negative outside it."""
    shape: tuple[int, ...]
    """The whole map's."""

    def cells(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """Return which cells it covers on a grid that may be coarser than its own."""
        own = np.zeros(self.shape, np.float32)
        own[self.window] = self.weights >= 0
        shares = enlarged(own, (shape[1], shape[0]))
        return shares >= shares.max() / 2

    def outline(self, size: tuple[int, int]) -> tuple[Box, NDArray[np.bool_]]:
        """Return its box in a picture of this width and height, and which of the box's pixels belong to it."""
        (top, bottom), (left, right) = (
            (part.start * pixels // cells, -(-part.stop * pixels // cells))
            for part, pixels, cells in zip(self.window, size[::-1], self.shape, strict=True)
        )
        weights = enlarged(self.weights, (right - left, bottom - top))
        inside = weights >= min(0, weights.max())
        rows, columns = np.flatnonzero(inside.any(1)), np.flatnonzero(inside.any(0))
        box = left + columns[0], top + rows[0], left + columns[-1] + 1, top + rows[-1] + 1
        return tuple(map(int, box)), inside[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]  # type: ignore[return-value]


def regions(scores: Map, threshold: float, most: int = MOST_REGIONS, typical: float | None = None) -> list[Anomaly]:
    """Return the separate regions whose peaks lie above a threshold, highest first.

    A region's edge is at half its own height, so a faint defect gets its true size, and a strong one's halo is neither
    part of it nor a defect of its own.
    """
    import cv2

    found: list[Anomaly] = []
    remaining = scores.copy()
    ground = float(np.quantile(scores, 0.25)) if typical is None else typical
    taken = np.zeros(scores.shape, bool)
    while len(found) < most and (peak := float(remaining.max())) > threshold:
        edge = peak - _EDGE * max(peak - ground, 0)
        place = np.unravel_index(remaining.argmax(), scores.shape)
        labels = cv2.connectedComponents((scores >= edge).astype(np.uint8))[1]
        cells = labels == labels[place]
        if (cells & taken).any():  # it runs into a higher region: a defect of its own only beyond a real dip
            edge = peak - _EDGE * (peak - edge)
            labels = cv2.connectedComponents((scores >= edge).astype(np.uint8))[1]
            cells = labels == labels[place]
        remaining[cells] = -np.inf
        if not (cells & taken).any():
            taken |= cells
            rows, columns = (np.flatnonzero(cells.any(axis)) for axis in (1, 0))
            window = tuple(
                slice(max(0, int(line[0]) - 1), min(side, int(line[-1]) + 2))
                for line, side in zip((rows, columns), scores.shape, strict=True)
            )
            above = scores[window] - edge
            weights = np.where(cells[window], above, -np.abs(above) - 1e-6)
            found.append(Anomaly(peak, (window[0], window[1]), weights, scores.shape))
    return found


def enlarged(values: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """Resize float32 or uint8 `[rows, columns]` smoothly to a width and height."""
    return np.asarray(Image.fromarray(values).resize(size, Image.Resampling.BILINEAR))


def blurred(scores: Map, sigma: float) -> Map:
    import cv2

    return cv2.GaussianBlur(scores, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)  # type: ignore[return-value]


def without_specks(scores: Map, smallest: float) -> Map:
    """Flatten the regions that are shorter than so many cells both ways, and their halo. A hairline stays."""
    import cv2

    if smallest <= 2:  # no region measures less
        return scores
    specks, defects = np.zeros((2, *scores.shape), np.uint8)
    for region in regions(scores, float(np.quantile(scores, 0.75))):
        cells = region.weights >= 0
        is_speck = max(cells.any(0).sum(), cells.any(1).sum()) < smallest
        (specks if is_speck else defects)[region.window] |= cells
    flattened = (cv2.dilate(specks, np.ones((2 * _HALO + 1,) * 2, np.uint8)) > 0) & (defects == 0)
    return np.where(flattened, np.minimum(scores, np.median(scores)), scores)
