"""What sound parts look like: a bank of their patches at each scale, and the heat that it gives a new part."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lookalike.core.arrays import Scores
from lookalike.inspection.calibration import Calibration
from lookalike.inspection.comparison import Comparison, compare
from lookalike.inspection.features import Part, Scale
from lookalike.inspection.kinds import Kinds
from lookalike.tasks.patches.bank import PatchBank
from lookalike.tasks.patches.heat import Heat, enlarged, regions, without_specks

_FOLDS = 8
_FIELDS = 6  # of a held-out picture at one scale: its peak, its typical distance, and the peak's box from 0 to 1


@dataclass(frozen=True, eq=False)
class Reading:
    heat: Heat
    """On the finest scale's grid."""
    layers: list[Heat]
    """The heat at each scale, on the same grid."""
    comparisons: list[Comparison]


class Standard:
    """Safe to share between threads, once it has been taught and calibrated.

    Args:
        views: Each is a good picture's number, from 0, and a view of it.
    """

    def __init__(self, views: Sequence[tuple[int, Part]]) -> None:
        self._banks, self._owners = [], []
        for number in range(max(len(part.scales) for _, part in views)):
            owners, grids = zip(*((o, p.scales[number].grid) for o, p in views if len(p.scales) > number), strict=True)
            self._banks.append(PatchBank(grids, owners, _FOLDS))
            self._owners.append(set(owners))
        self.kinds = Kinds()
        self.calibration = Calibration.usual(len(self._banks))

    def teach(self, label: str, part: Part, box: Sequence[float] | None) -> None:
        """Learn a defect from a part, and its box from 0 to 1. Call it before `held_out`, whose scores it changes."""
        self.kinds.add(label, self._compare(part), box)

    def held_out(self, parts: Sequence[tuple[int, Part]], spread: Callable[..., Iterable[Any]]) -> Scores:
        """Score good pictures, each against the others only. Returns what `calibrate` takes.

        Args:
            parts: Each good picture with its number.
            spread: A `map` over several threads.
        """
        folds = {number % _FOLDS for number, _ in parts}
        banks = {
            (scale, fold): bank.without(fold)
            for scale, (bank, owners) in enumerate(zip(self._banks, self._owners, strict=True))
            for fold in folds
            if any(owner % _FOLDS != fold for owner in owners)
        }

        def score(numbered: tuple[int, Part]) -> Scores:
            (number, part), row = numbered, np.full((len(self._banks), _FIELDS), np.nan, np.float32)
            for index, scale in enumerate(part.scales):
                if bank := banks.get((index, number % _FOLDS)):
                    comparison = compare(bank, scale.grid, scale.ignored, is_whole=not index, excluded=[number])
                    distances = self._distances(index, scale, comparison)
                    box = regions(distances, -1, most=1)[0].outline((1000, 1000))[0]
                    row[index] = distances.max(), comparison.typical, *np.divide(box, 1000)
            return row

        return np.array(list(spread(score, parts)))

    def calibrate(self, held_out: Scores) -> Scores:
        """Return, for each held-out picture, the box from 0 to 1 where it differs most."""
        rows = held_out.reshape(-1, len(self._banks), _FIELDS)
        self.calibration = Calibration.fit(rows[..., 0], rows[..., 1])
        heats = [[row[0] / self.calibration.divisor(n, row[1]) for n, row in enumerate(scales)] for scales in rows]
        return rows[np.arange(len(rows)), np.nan_to_num(heats).argmax(1), 2:]

    def read(self, part: Part) -> Reading:
        comparisons, layers = self._compare(part), []
        finest = part.scales[len(comparisons) - 1]
        for index, (scale, comparison) in enumerate(zip(part.scales, comparisons, strict=False)):
            heat = self._distances(index, scale, comparison) / self.calibration.divisor(index, comparison.typical)
            layers.append(enlarged(heat, (finest.grid.shape[1], finest.grid.shape[0])) * ~finest.ignored)
        return Reading(np.max(layers, axis=0), layers, comparisons)

    def _compare(self, part: Part) -> list[Comparison]:
        pairs = zip(self._banks, part.scales, strict=False)
        return [compare(bank, scale.grid, scale.ignored, is_whole=not n) for n, (bank, scale) in enumerate(pairs)]

    def _distances(self, index: int, scale: Scale, comparison: Comparison) -> Heat:
        return without_specks(comparison.distances * self.kinds.emphasis(index, comparison), scale.smallest)
