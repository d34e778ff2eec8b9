"""The page that shows how a run went: its curves, its held-out classes over time, and its pair distances."""

from pathlib import Path
from typing import Any

import numpy as np

from lookalike.reports import write_page
from lookalike.reports.charts import COLOURS, Axis, Chart, colour, histograms, tsne_map
from lookalike.train.loop.history import History
from lookalike.train.loop.validation import Measurement, Validation

MAPS = 4


def write_report(
    path: Path, name: str, notes: dict[str, Any], history: History, validation: Validation, final: Measurement
) -> None:
    write_page(
        path,
        "training.html",
        name=name,
        notes=notes,
        warnings=history.warnings,
        chance=validation.chance,
        kept=history.checks[history.best],
        plotted=list(zip(COLOURS, sorted(set(validation.plotted_names)), strict=False)),
        curves=[_losses(history), _accuracies(history, validation.chance)],
        maps=_maps(history, validation.plotted_names),
        histograms=_distances(final),
    )


def _losses(history: History) -> Chart:
    stretches, losses = np.array_split(np.arange(history.step), min(history.step, 200)), np.array(history.losses)
    steps, means = [s.mean() + 1 for s in stretches], [losses[s].mean() for s in stretches]
    chart = Chart("Training loss", Axis.spanning("step", [0, *steps]), Axis.spanning("loss", [0, *means]))
    chart.line(steps, means, colour(0))
    return chart


def _accuracies(history: History, chance: float) -> Chart:
    epochs, shares, errors = ([c[key] for c in history.checks] for key in ("epoch", "accuracy", "equal_error_rate"))
    chart = Chart("One-shot accuracy", Axis.spanning("epoch", epochs), Axis.shares("named rightly"))
    chart.dots(epochs[history.best], shares[history.best], colour(1), "kept", radius=5)
    chart.line(epochs, shares, colour(0))
    if errors[0] is not None:
        chart.line(epochs, errors, colour(2), "equal errors, hard negatives")
    chart.reference(epochs, [chance] * len(epochs), "chance")
    return chart


def _maps(history: History, names: list[str]) -> list[Chart]:
    """Spaced geometrically, since most of the change comes early."""
    shown = [history.checks[n - 1] for n in np.unique(np.geomspace(1, history.best + 1, MAPS).round().astype(int))]
    return [
        tsne_map(f"epoch {c['epoch']:.3g}: {c['accuracy']:.0%}", c["vectors"].numpy(), names, 220, 220) for c in shown
    ]


def _distances(final: Measurement) -> Chart:
    distances = {"same class": -final.same.numpy(), "different classes": -final.different.numpy()}
    if len(final.hard):
        distances["hard negatives"] = -final.hard.numpy()
    return histograms("Distances", distances, "distance (minus the score)", width=770)
