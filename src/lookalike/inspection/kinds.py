"""Taught kinds of defect. A defect is described by its hottest patches, and by how they differ from good ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lookalike.arrays import Vectors, best_first, unit
from lookalike.inspection.comparison import Comparison
from lookalike.patches.heat import Heat, HotRegion, blurred, enlarged, regions

# Chosen on the pictures of `benchmarks/inspection.py tuning`.
_HOTTEST = 6  # patches
# The cosine below which a defect is of a new kind, by its heat. A faint defect is mostly noise, and like nothing.
_HEATS, _LEAST_LIKENESS = (1.05, 1.25), (0.1, 0.48)
_EMPHASIS = 0.3  # how much hotter a patch gets for differing exactly as a taught defect does


class Kinds:
    def __init__(self) -> None:
        self._labels: dict[int, list[str]] = {}
        self._descriptions: dict[int, list[Vectors]] = {}
        """Both by scale."""

    def add(self, label: str, comparisons: Sequence[Comparison], box: Sequence[float] | None) -> None:
        """Learn from a part's comparison at each scale, and the defect's box from 0 to 1 or else its hottest region."""
        for scale, comparison in enumerate(comparisons):
            heat = comparison.distances
            cells = _touched(box, heat.shape) if box else _cells(regions(heat, -1, most=1)[0], heat.shape)
            self._labels.setdefault(scale, []).append(label)
            self._descriptions.setdefault(scale, []).append(_described(comparison, cells))

    def name(self, region: HotRegion, layers: Sequence[Heat], comparisons: Sequence[Comparison]) -> str | None:
        """The kind of a region, judged at the scale whose layer of heat shows it best."""
        if not self._labels:
            return None
        heats = [layer[region.window][region.weights >= 0].max() for layer in layers[: len(self._labels)]]
        scale = int(np.argmax(heats))
        found = _described(comparisons[scale], _cells(region, comparisons[scale].distances.shape))
        taught = np.array(self._descriptions[scale])
        if (taught @ found).max() < np.interp(region.peak, _HEATS, _LEAST_LIKENESS):
            return None
        common = taught.mean(0)  # what all defects share says nothing of the kind
        return self._labels[scale][(unit(taught - common) @ (found - common)).argmax()]

    def emphasis(self, scale: int, comparison: Comparison) -> Heat | float:
        """What to multiply distances by, so that a faint defect of a taught kind is caught."""
        if scale not in self._descriptions:
            return 1.0
        directions = unit(np.array(self._descriptions[scale])[:, : comparison.residuals.shape[2]])
        return 1 + _EMPHASIS * blurred((unit(comparison.residuals) @ directions.T).max(2).clip(0), 0.7)


def _described(comparison: Comparison, cells: NDArray[np.bool_]) -> Vectors:
    hottest = np.flatnonzero(cells)[best_first(comparison.distances[cells], _HOTTEST)]
    places = np.unravel_index(hottest, cells.shape)
    return unit(np.hstack([unit(each[places].mean(0)) for each in (comparison.residuals, comparison.patches)]))


def _cells(region: HotRegion, shape: Sequence[int]) -> NDArray[np.bool_]:
    """A region on a grid that may be coarser than its own."""
    cells = np.zeros(region.shape, np.float32)
    cells[region.window] = region.weights >= 0
    shares = enlarged(cells, (shape[1], shape[0]))
    return shares >= shares.max() / 2


def _touched(box: Sequence[float], shape: Sequence[int]) -> NDArray[np.bool_]:
    across, down = (
        np.diff(np.arange(cells + 1).clip(box[axis] * cells, box[axis + 2] * cells)) > 0
        for axis, cells in enumerate(shape[::-1])
    )
    return np.outer(down, across)
