"""Inspect each category's test parts, through the path that users run, and sum up."""

import heapq
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import numpy as np

from lookalike.collection.enrolment import Progress
from lookalike.core.text import counted
from lookalike.errors import InputError, PictureError
from lookalike.evaluation.inspection.layout import Category, categories_in
from lookalike.evaluation.inspection.pixels import PixelTally
from lookalike.evaluation.metrics import Roc
from lookalike.inspection import Inspection, Inspector, Settings
from lookalike.models import Model
from lookalike.reports.record import Record

RATES = (0.01, 0.05, 0.1)
_MISTAKES = 6


@dataclass(frozen=True)
class InspectionFigures(Record):
    """Shares from 0 to 1, as means over the draws of good pictures."""

    category: str
    model: str
    shots: int
    """How many good pictures the inspector had."""
    auroc: float
    """The chance that a defective part scores higher than a good one."""
    pixel_auroc: float | None
    """The same for pixels. None without masks, as is `pro`."""
    pro: float | None
    """The mean share of each defect that is covered, at thresholds that mark up to 30% of the sound pixels."""
    caught: float
    """Defective parts that failed, at the inspector's own threshold."""
    false_alarms: float
    """Good parts that failed, at the same."""
    caught_at: dict[str, float]
    """By false-alarm rate, each with the best threshold in hindsight."""


@dataclass
class Trial:
    """One inspector's answers."""

    sound: list[float] = field(default_factory=list)
    faulty: list[float] = field(default_factory=list)
    threshold: float = 0
    pixels: PixelTally = field(default_factory=PixelTally)
    mistakes: dict[bool, list[Inspection]] = field(default_factory=lambda: {True: [], False: []})
    """The worst false alarms under True, and the worst misses under False."""

    @property
    def roc(self) -> Roc:
        return Roc.of(np.array(self.faulty), np.array(self.sound))


@dataclass(frozen=True)
class InspectionEvaluation(Record):
    results: tuple[InspectionFigures, ...]
    verdict: str
    notes: tuple[str, ...]
    errors: tuple[str, ...]
    """Pictures left out because they could not be read."""


def evaluate_inspection(
    data: str | os.PathLike[str],
    *,
    models: Sequence[Model] | None = None,
    shots: Sequence[int | str] = ("all",),
    draws: int = 1,
    seed: int = 0,
    settings: Settings | None = None,
    report: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> InspectionEvaluation:
    """Measure how well parts are passed and failed, and how well defects are outlined.

    Args:
        data: A folder in MVTec AD's layout, or a folder of such folders.
        models: Each is measured on the same draws. By default the default model.
        shots: How many good pictures an inspector gets, or "all".
        draws: How often they are drawn anew.
        seed: Chooses them.
        settings: The inspectors', with the false-alarm rate.
        report: Where to write an HTML page.
        progress: Called with how many pictures are done, and of how many.
    """
    categories = [Category.read(root) for root in categories_in(Path(data))]
    if not categories:
        raise InputError(
            f"{data} is not in MVTec AD's layout. It needs the folders train/good, test/good and test/KIND."
        )
    if draws < 1 or seed < 0 or not all(n == "all" or (isinstance(n, int) and n > 0) for n in shots):
        raise InputError('Shots and draws are whole numbers from 1, and the seed from 0. Shots may also be "all".')
    plans = [
        (category, model, _drawn(category.good, count, draws, seed))
        for category in categories
        for model in models or [Model.load(Inspector.DEFAULT_MODEL)]
        for count in dict.fromkeys(len(category.good) if n == "all" else min(int(n), len(category.good)) for n in shots)
    ]
    run = _Run(settings or Settings(), sum(len(c.sound + c.faulty) * len(drawn) for c, _, drawn in plans), progress)
    trials = [[run.trial(category, model, good) for good in drawn] for category, model, drawn in plans]
    results = [
        _figures(category.root.absolute().name, model.name, len(drawn[0]), each)
        for (category, model, drawn), each in zip(plans, trials, strict=True)
    ]
    leading = [next(r for r in results if r.category == name) for name in dict.fromkeys(r.category for r in results)]
    evaluation = InspectionEvaluation(tuple(results), _verdict(leading), _notes(categories, run), tuple(run.errors))
    if report:
        from lookalike.evaluation.inspection.report import write_report

        write_report(Path(report), Path(data), evaluation, [each[0] for each in trials])
    return evaluation


class _Run:
    def __init__(self, settings: Settings, total: int, progress: Progress | None) -> None:
        self._settings, self._done, self._total, self._progress = settings, 0, total, progress
        self.errors: dict[str, None] = {}
        self.unmasked: set[Path] = set()

    def trial(self, category: Category, model: Model, good: list[Path]) -> Trial:
        trial, files = Trial(), category.sound + category.faulty
        with Inspector(model=model) as inspector:
            self.errors |= dict.fromkeys(inspector.add_good(*good, skip_errors=True).errors)
            for number, outcome in enumerate(inspector.inspect_each(files, settings=self._settings)):
                try:
                    if isinstance(outcome, PictureError):
                        raise outcome
                    self._count(trial, category, files[number], outcome, is_sound=number < len(category.sound))
                except PictureError as error:
                    self.errors[str(error)] = None
                self._done += 1
                if self._progress:
                    self._progress(self._done, self._total)
        if not (trial.sound and trial.faulty):
            raise InputError(f"{category.root} needs a readable good and defective part.\n{next(iter(self.errors))}")
        return trial

    def _count(self, trial: Trial, category: Category, file: Path, result: Inspection, is_sound: bool) -> None:
        width, height = result.area[2:]
        mask = np.zeros((height, width), bool) if is_sound else category.mask(file, (width, height))
        if mask is None:
            self.unmasked.add(file)
        else:
            trial.pixels.add(result.heat, mask)
        (trial.sound if is_sound else trial.faulty).append(result.score)
        trial.threshold = result.threshold
        if result.passed != is_sound:
            worst = heapq.nlargest if is_sound else heapq.nsmallest
            trial.mistakes[is_sound] = worst(_MISTAKES, [*trial.mistakes[is_sound], result], key=lambda r: r.score)


def _drawn(pool: list[Path], count: int, draws: int, seed: int) -> list[list[Path]]:
    if count == len(pool):
        return [pool]
    rng = np.random.default_rng(seed)
    return [[pool[index] for index in rng.permutation(len(pool))[:count]] for _ in range(draws)]


def _figures(category: str, model: str, shots: int, trials: list[Trial]) -> InspectionFigures:
    def mean(values: list[float | None]) -> float | None:
        return None if None in values else fmean(value or 0 for value in values)

    rocs = [trial.roc for trial in trials]
    return InspectionFigures(
        category,
        model,
        shots,
        auroc=fmean(roc.auc for roc in rocs),
        pixel_auroc=mean([t.pixels.auroc() for t in trials]),
        pro=mean([t.pixels.pro() for t in trials]),
        caught=fmean(np.mean(np.array(t.faulty) > t.threshold) for t in trials),
        false_alarms=fmean(np.mean(np.array(t.sound) > t.threshold) for t in trials),
        caught_at={f"{rate:g}": fmean(roc.true_accepts_at(rate) for roc in rocs) for rate in RATES},
    )


def _verdict(results: list[InspectionFigures]) -> str:
    caught, alarms = fmean(r.caught for r in results), fmean(r.false_alarms for r in results)
    counts = sorted({result.shots for result in results})
    good = counted(counts[0], "good picture") if len(counts) == 1 else f"{counts[0]} to {counts[-1]} good pictures"
    verdict = f"From {good}, {caught:.0%} of the defective parts are caught, with {alarms:.0%} false alarms"
    if len(results) == 1:
        return verdict + "."
    worst = min(results, key=lambda result: result.auroc)
    return f"{verdict}, as means of {len(results)} categories. The hardest is {worst.category}."


def _notes(categories: list[Category], run: _Run) -> tuple[str, ...]:
    notes = []
    if run.unmasked:
        notes.append(
            f"No mask was found for {counted(len(run.unmasked), 'defective picture')}, such as {min(run.unmasked)}, "
            "so the pixel figures leave them out. A mask is ground_truth/KIND/NAME_mask.png."
        )
    if (fewest := min(len(category.sound) for category in categories)) < 1 / RATES[0]:
        notes.append(f"With {counted(fewest, 'good part')} to test, each false alarm counts {1 / fewest:.1%}.")
    return tuple(notes)
