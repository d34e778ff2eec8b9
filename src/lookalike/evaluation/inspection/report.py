"""An inspection's figures, curves and worst mistakes as one HTML page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.ticker import PercentFormatter

from lookalike.evaluation.inspection.run import InspectionEvaluation, Trial
from lookalike.inspection.sheet import overlay_uri
from lookalike.reports import figure_uri, plots, write_page

_ERRORS_SHOWN = 50


def write_report(file: Path, source: Path, evaluation: InspectionEvaluation, trials: Sequence[Trial]) -> None:
    """`trials` has the first draw of each of the evaluation's `results`."""
    figure, (axes,) = plots.panels(width=6, height=4.2)
    mistakes = {}
    for index, (result, trial) in enumerate(zip(evaluation.results, trials, strict=True)):
        alarms, caught = (np.mean(np.array(scores) > trial.threshold) for scores in (trial.sound, trial.faulty))
        plots.draw_curve(axes, trial.roc.false_accepts, trial.roc.true_accepts, colour=plots.colour(index))
        axes.plot(alarms, caught, "o", color=plots.colour(index), clip_on=False, zorder=4)
        for is_sound, title in ((False, "defects that passed"), (True, "good parts that failed")):
            if (name := f"{result.category}: {title}") not in mistakes and trial.mistakes[is_sound]:
                mistakes[name] = [
                    (overlay_uri(r, r.path or ""), "/".join(Path(r.path or "").parts[-2:]), r.score)
                    for r in trial.mistakes[is_sound]
                ]
    axes.set(xlabel="false alarms", ylabel="defective parts caught", xlim=(-0.01, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    write_page(
        file,
        "inspection_evaluation.html",
        source=source.absolute().name,
        evaluation=evaluation,
        errors=evaluation.errors[:_ERRORS_SHOWN],
        colours=plots.COLOURS,
        chart=figure_uri(figure),
        mistakes=mistakes,
    )
