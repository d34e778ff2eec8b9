"""Taught kinds of defect. A defect is described by its patches, by how they differ from good ones, and by its size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Vectors, best_first, unit
from lookalike.inspection.comparison import Comparison
from lookalike.tasks.patches.heat import Heat, HotRegion, blurred, enlarged, regions

# Chosen on the pictures of `benchmarks/inspection.py tuning`.
_HOTTEST = 6  # patches
_SIZE_COST = 0.08  # in cosine, for each factor of e between two areas
# The cosine below which a defect is of a new kind rises with its heat, since a faint one is mostly noise and like
# nothing. Among several kinds a faint defect takes the nearest. Beside only one, that would be no choice at all.
_LEAST_LIKENESS = 0.0, 0.48
_HEATS_FOR_ONE_KIND, _HEATS_FOR_SEVERAL = (1.0, 1.25), (1.15, 1.28)
_EMPHASIS = 0.4  # how much hotter a patch gets for lying exactly in a taught defect's direction
_USUAL_AGREEMENT = 0.15  # the cosine that a sound part's hottest patch reaches by chance


class _Description(NamedTuple):
    core: Vectors
    """Of its hottest patches: their mean residual, then their mean."""
    whole: Vectors
    """The same of all its patches."""
    log_area: float


class Kinds:
    def __init__(self) -> None:
        self._labels: dict[int, list[str]] = {}
        self._descriptions: dict[int, list[_Description]] = {}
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
        labels = self._labels[scale]
        cores, wholes, areas = map(np.array, zip(*self._descriptions[scale], strict=True))
        rising = _HEATS_FOR_SEVERAL if len(set(labels)) > 1 else _HEATS_FOR_ONE_KIND
        if (cores @ found.core).max() < np.interp(region.peak, rising, _LEAST_LIKENESS):
            return None
        taught, own = np.hstack([cores, wholes]), np.hstack([found.core, found.whole])
        common = taught.mean(0)  # what all defects share says nothing of the kind
        return labels[(unit(taught - common) @ unit(own - common) - _SIZE_COST * abs(areas - found.log_area)).argmax()]

    def emphasis(self, scale: int, comparison: Comparison) -> Heat | float:
        """What to multiply distances by, so that a faint defect of a taught kind is caught."""
        if scale not in self._descriptions:
            return 1.0
        directions = unit(np.array([each.whole[: comparison.patches.shape[2]] for each in self._descriptions[scale]]))
        agreement = blurred((unit(comparison.patches) @ directions.T).max(2).clip(0), 0.7)
        return ((1 + _EMPHASIS * agreement) / (1 + _EMPHASIS * _USUAL_AGREEMENT)).astype(np.float32)


def _described(comparison: Comparison, cells: NDArray[np.bool_]) -> _Description:
    """A box holds sound patches too, so only those above half of the defect's height count as all of it."""
    places, heat = np.flatnonzero(cells), comparison.distances[cells]
    ground = min(np.quantile(comparison.distances, 0.25), heat.max())
    hottest, hot = places[best_first(heat, _HOTTEST)], places[heat >= (heat.max() + ground) / 2]

    def means(chosen: NDArray[np.intp]) -> Vectors:
        index = np.unravel_index(chosen, cells.shape)
        return unit(np.hstack([unit(each[index].mean(0)) for each in (comparison.residuals, comparison.patches)]))

    return _Description(means(hottest), means(hot), float(np.log(len(hot))))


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
