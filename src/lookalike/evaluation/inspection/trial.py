"""One inspector's answers about a category's test parts."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from lookalike.core.arrays import Scores
from lookalike.errors import InputError, PictureError
from lookalike.evaluation.inspection.layout import Category
from lookalike.evaluation.inspection.pixels import PixelTally
from lookalike.evaluation.inspection.signing import RATES, SignOff, at_rates
from lookalike.inspection import GOOD, Inspection, Inspector, Settings

_MISTAKES = 6


class Trial:
    """Making one runs it. `step` is called after each picture."""

    def __init__(self, category: Category, inspector: Inspector, settings: Settings, step: Callable[[], None]) -> None:
        self.errors: list[str] = []
        self.unmasked: list[Path] = []
        self.pixels, self._scores = PixelTally(), dict[str, list[float]]()
        self.false_alarms: list[Inspection] = []
        self.misses: list[Inspection] = []
        """Of each, only the worst."""
        for file, outcome in zip(
            category.tested, inspector.inspect_each(category.tested, settings=settings), strict=True
        ):
            try:
                if isinstance(outcome, PictureError):
                    raise outcome
                self._count(category, file, outcome)
            except PictureError as error:
                self.errors.append(str(error))
            step()
        if GOOD not in self._scores or len(self._scores) < 2:
            raise InputError(f"{category.root} needs a readable good and defective part.\n{self.errors[0]}")
        self.sign_off = SignOff(at_rates(inspector, self._scores, RATES, settings))
        (own,) = (each for each in self.sign_off.rates if each.false_alarm_rate == settings.false_alarm_rate)
        self.alarmed, self.caught = (
            own.good_failed.count / own.good_failed.parts,
            1 - own.escaped.count / own.escaped.parts,
        )

    def roc(self) -> tuple[Scores, Scores]:
        """The shares of good and of defective parts that fail, at every threshold."""
        from sklearn.metrics import roc_curve

        truths, scores = zip(*((kind != GOOD, s) for kind, each in self._scores.items() for s in each), strict=True)
        return roc_curve(truths, scores, drop_intermediate=False)[:2]

    def _count(self, category: Category, file: Path, result: Inspection) -> None:
        (width, height), kind = result.area[2:], category.tested[file]
        if (mask := np.zeros((height, width), bool) if kind == GOOD else category.mask(file, (width, height))) is None:
            self.unmasked.append(file)
        else:
            self.pixels.add(result.heat, mask)
        self._scores.setdefault(kind, []).append(result.score)
        if kind == GOOD and not result.passed:
            self.false_alarms = sorted([*self.false_alarms, result], key=lambda each: -each.score)[:_MISTAKES]
        elif kind != GOOD and result.passed:
            self.misses = sorted([*self.misses, result], key=lambda each: each.score)[:_MISTAKES]
