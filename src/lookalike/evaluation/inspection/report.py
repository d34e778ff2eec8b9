"""An inspection's figures, curves and worst mistakes as one HTML page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lookalike.evaluation.inspection.run import InspectionEvaluation, Trial
from lookalike.inspection.sheet import overlay_uri
from lookalike.reports import write_page
from lookalike.reports.charts import COLOURS, Axis, Chart, colour


def write_report(file: Path, source: Path, evaluation: InspectionEvaluation, trials: Sequence[Trial]) -> None:
    """`trials` has the first draw of each of the evaluation's `results`."""
    chart = Chart("ROC", Axis.shares("false alarms"), Axis.shares("defective parts caught"), 480, 320)
    mistakes = {}
    for index, (result, trial) in enumerate(zip(evaluation.results, trials, strict=True)):
        alarms, caught = (np.mean(np.array(scores) > trial.threshold) for scores in (trial.sound, trial.faulty))
        chart.dots(alarms, caught, colour(index), radius=5)
        chart.line(trial.roc.false_accepts, trial.roc.true_accepts, colour(index))
        for is_sound, title in ((False, "defects that passed"), (True, "good parts that failed")):
            if (name := f"{result.category}: {title}") not in mistakes and trial.mistakes[is_sound]:
                mistakes[name] = [
                    (overlay_uri(r, r.path or ""), "/".join(Path(r.path or "").parts[-2:]), r.score)
                    for r in trial.mistakes[is_sound]
                ]
    write_page(
        file,
        "inspection_evaluation.html",
        source=source.absolute().name,
        evaluation=evaluation,
        colours=COLOURS,
        chart=chart,
        mistakes=mistakes,
    )
