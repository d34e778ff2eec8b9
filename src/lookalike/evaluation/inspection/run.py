"""Inspect each category's test parts, through the path that users run, and sum up."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from lookalike.core.progress import Progress
from lookalike.core.text import counted
from lookalike.errors import InputError
from lookalike.evaluation.inspection.layout import Category, categories_in
from lookalike.evaluation.inspection.signing import SignOff
from lookalike.evaluation.inspection.trial import Trial
from lookalike.inspection import Inspector, Settings
from lookalike.inspection.sheet import overlay_uri
from lookalike.models import Model
from lookalike.reports import write_page
from lookalike.reports.charts import COLOURS, Axis, Chart, colour
from lookalike.reports.record import Record

RATES = (0.01, 0.05, 0.1)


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
    sign_off: SignOff
    """Of the first draw."""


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
        models: Each is measured on the same draws. By default an inspector's own default.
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
    done, total = itertools.count(1), sum(len(category.tested) * len(drawn) for category, _, drawn in plans)

    def trial(category: Category, model: Model, good: list[Path]) -> Trial:
        with Inspector(model=model) as inspector:
            unread = inspector.add_good(*good, skip_errors=True).errors
            ran = Trial(
                category, inspector, settings or Settings(), lambda: progress(next(done), total) if progress else None
            )
        ran.errors += unread
        return ran

    trials = [[trial(category, model, good) for good in drawn] for category, model, drawn in plans]
    results = [
        _figures(category.root.absolute().name, model.name, len(drawn[0]), each)
        for (category, model, drawn), each in zip(plans, trials, strict=True)
    ]
    leading = [next(r for r in results if r.category == name) for name in dict.fromkeys(r.category for r in results)]
    errors = tuple(dict.fromkeys(error for each in trials for ran in each for error in ran.errors))
    notes = _notes([each[0] for each in trials])
    evaluation = InspectionEvaluation(tuple(results), _verdict(leading), notes, errors)
    if report:
        _write_report(Path(report), Path(data), evaluation, [each[0] for each in trials])
    return evaluation


def _drawn(pool: list[Path], count: int, draws: int, seed: int) -> list[list[Path]]:
    if count == len(pool):
        return [pool]
    rng = np.random.default_rng(seed)
    return [[pool[index] for index in rng.permutation(len(pool))[:count]] for _ in range(draws)]


def _figures(category: str, model: str, shots: int, trials: list[Trial]) -> InspectionFigures:
    from sklearn.metrics import auc

    def mean(values: list[float | None]) -> float | None:
        return None if None in values else fmean(value or 0 for value in values)

    rocs = [trial.roc() for trial in trials]
    return InspectionFigures(
        category,
        model,
        shots,
        auroc=fmean(auc(*roc) for roc in rocs),
        pixel_auroc=mean([trial.pixels.auroc() for trial in trials]),
        pro=mean([trial.pixels.pro() for trial in trials]),
        caught=fmean(trial.caught for trial in trials),
        false_alarms=fmean(trial.alarmed for trial in trials),
        caught_at={f"{rate:g}": fmean(caught[alarms <= rate].max() for alarms, caught in rocs) for rate in RATES},
        sign_off=trials[0].sign_off,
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


def _notes(trials: list[Trial]) -> tuple[str, ...]:
    notes = []
    if unmasked := {file for trial in trials for file in trial.unmasked}:
        notes.append(
            f"No mask was found for {counted(len(unmasked), 'defective picture')}, such as {min(unmasked)}, "
            "so the pixel figures leave them out. A mask is ground_truth/KIND/NAME_mask.png."
        )
    if (fewest := min(trial.sign_off.rates[0].good_failed.parts for trial in trials)) < 1 / RATES[0]:
        notes.append(f"With {counted(fewest, 'good part')} to test, each false alarm counts {1 / fewest:.1%}.")
    return tuple(notes)


def _write_report(file: Path, source: Path, evaluation: InspectionEvaluation, trials: Sequence[Trial]) -> None:
    """`trials` has the first draw of each of the evaluation's `results`."""
    chart = Chart("ROC", Axis.shares("false alarms"), Axis.shares("defective parts caught"), 480, 320)
    mistakes = {}
    for index, (result, trial) in enumerate(zip(evaluation.results, trials, strict=True)):
        chart.dots(trial.alarmed, trial.caught, colour(index), radius=5)
        chart.line(*trial.roc(), colour(index))
        for worst, title in ((trial.misses, "defects that passed"), (trial.false_alarms, "good parts that failed")):
            if worst and (name := f"{result.category}: {title}") not in mistakes:
                mistakes[name] = [
                    (overlay_uri(r, r.path or ""), "/".join(Path(r.path or "").parts[-2:]), r.score) for r in worst
                ]
    values = {"evaluation": evaluation, "colours": COLOURS, "chart": chart, "mistakes": mistakes}
    write_page(file, "inspection_evaluation.html", source=source.absolute().name, **values)
