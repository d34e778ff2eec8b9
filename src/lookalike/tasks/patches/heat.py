"""Heat maps: their separate hot regions, and those regions in pixels."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.images import Box
from lookalike.tasks.patches.grids import Window

Heat: TypeAlias = NDArray[np.float32]  # [rows, columns]

MOST_REGIONS = 50
_EDGE = 0.5  # a region reaches down to this share of its peak's height above the typical heat
_GLOW = 3  # cells


@dataclass(frozen=True, eq=False)
class HotRegion:
    peak: float
    window: Window
    """Its cells, and a border of one."""
    weights: Heat
    """Over `window`: the heat above the region's edge, so negative outside it."""
    shape: tuple[int, ...]
    """The whole heat map's."""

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


def regions(heat: Heat, threshold: float, most: int = MOST_REGIONS) -> list[HotRegion]:
    """Return the separate regions whose peaks lie above a threshold, hottest first.

    A region's edge is at half its own height, so a faint defect gets its true size, and a strong one's glow is neither
    part of it nor a defect of its own.
    """
    import cv2

    found: list[HotRegion] = []
    remaining, typical = heat.copy(), min(float(np.quantile(heat, 0.25)), threshold)
    taken = np.zeros(heat.shape, bool)
    while len(found) < most and (peak := float(remaining.max())) > threshold:
        edge = typical + _EDGE * (peak - typical)
        place = np.unravel_index(remaining.argmax(), heat.shape)
        labels = cv2.connectedComponents((heat >= edge).astype(np.uint8))[1]
        cells = labels == labels[place]
        if (cells & taken).any():  # it runs into a hotter region: a defect of its own only beyond a real dip
            edge = peak - _EDGE * (peak - edge)
            labels = cv2.connectedComponents((heat >= edge).astype(np.uint8))[1]
            cells = labels == labels[place]
        remaining[cells] = -np.inf
        if not (cells & taken).any():
            taken |= cells
            rows, columns = (np.flatnonzero(cells.any(axis)) for axis in (1, 0))
            window = tuple(
                slice(max(0, int(line[0]) - 1), min(side, int(line[-1]) + 2))
                for line, side in zip((rows, columns), heat.shape, strict=True)
            )
            above = heat[window] - edge
            weights = np.where(cells[window], above, -np.abs(above) - 1e-6)
            found.append(HotRegion(peak, (window[0], window[1]), weights, heat.shape))
    return found


def enlarged(values: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """Resize float32 or uint8 `[rows, columns]` smoothly to a width and height."""
    return np.asarray(Image.fromarray(values).resize(size, Image.Resampling.BILINEAR))


def blurred(heat: Heat, sigma: float) -> Heat:
    import cv2

    return cv2.GaussianBlur(heat, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)  # type: ignore[return-value]


def without_specks(heat: Heat, smallest: float) -> Heat:
    """Cool the regions that are shorter than so many cells both ways, and their glow. A hairline stays."""
    import cv2

    if smallest <= 2:  # no region measures less
        return heat
    specks, defects = np.zeros((2, *heat.shape), np.uint8)
    for region in regions(heat, float(np.quantile(heat, 0.75))):
        cells = region.weights >= 0
        is_speck = max(cells.any(0).sum(), cells.any(1).sum()) < smallest
        (specks if is_speck else defects)[region.window] |= cells
    cooled = (cv2.dilate(specks, np.ones((2 * _GLOW + 1,) * 2, np.uint8)) > 0) & (defects == 0)
    return np.where(cooled, np.minimum(heat, np.median(heat)), heat)
