"""The page that shows how a run went: its curves, its held-out classes over time, and its pair distances."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lookalike.reports import figure_uri, plots, write_page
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
        plotted=sorted(set(validation.plotted_names)),
        colours=plots.COLOURS,
        curves=figure_uri(_curves(history, validation.chance)),
        maps=figure_uri(_maps(history, validation.plotted_names)),
        histograms=figure_uri(_histograms(final)),
    )


def _curves(history: History, chance: float) -> Figure:
    figure, (loss, accuracy) = plots.panels(2)
    stretches = np.array_split(np.arange(history.step), min(history.step, 200))
    losses = np.array(history.losses)
    loss.plot([s.mean() + 1 for s in stretches], [losses[s].mean() for s in stretches], color=plots.colour(0))
    loss.set(title="Training loss", xlabel="step", ylim=(0, None))
    epochs, shares = ([check[key] for check in history.checks] for key in ("epoch", "accuracy"))
    plots.draw_curve(accuracy, epochs, shares, colour=plots.colour(0), marker=".")
    accuracy.plot(epochs[history.best], shares[history.best], "o", color=plots.colour(1), label="kept")
    if history.checks[0]["equal_error_rate"] is not None:
        errors = [check["equal_error_rate"] for check in history.checks]
        accuracy.plot(epochs, errors, color=plots.colour(2), marker=".", label="equal errors, hard negatives")
    accuracy.axhline(chance, color=plots.GREY, linestyle=":", label="chance")
    accuracy.set(title="One-shot accuracy", xlabel="epoch")
    accuracy.legend(loc="center right", frameon=False)
    return figure


def _maps(history: History, names: list[str]) -> Figure:
    """Spaced geometrically, since most of the change comes early."""
    shown = np.unique(np.geomspace(1, history.best + 1, MAPS).round().astype(int) - 1)
    figure, row = plots.panels(len(shown), width=2.4, height=2.6)
    for axes, check in zip(row, (history.checks[index] for index in shown), strict=True):
        plots.draw_map(axes, check["vectors"].numpy(), names)
        axes.set_title(f"epoch {check['epoch']:.3g}: {check['accuracy']:.0%}")
    return figure


def _histograms(final: Measurement) -> Figure:
    figure, (axes,) = plots.panels(width=9.2, height=2.6)
    distances = {"same class": -final.same.numpy(), "different classes": -final.different.numpy()}
    if len(final.hard):
        distances["hard negatives"] = -final.hard.numpy()
    plots.draw_histograms(axes, distances, "distance (minus the score)")
    return figure
