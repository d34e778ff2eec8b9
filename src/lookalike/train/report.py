"""The page that shows how a run went: its curves, its held-out classes over time, and its pair distances."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.manifold import TSNE

from lookalike.reports import figure_uri, write_page
from lookalike.train.history import History
from lookalike.train.validation import Measurement, Validation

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
        curves=figure_uri(_curves(history, validation.chance)),
        maps=figure_uri(_maps(history, validation.plotted_names)),
        histograms=figure_uri(_histograms(final)),
    )


def _curves(history: History, chance: float) -> Figure:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    loss, accuracy = figure.subplots(1, 2)
    stretches = np.array_split(np.arange(history.step), min(history.step, 200))
    losses = np.array(history.losses)
    loss.plot([steps.mean() + 1 for steps in stretches], [losses[steps].mean() for steps in stretches])
    loss.set(title="Training loss", xlabel="step", ylim=(0, None))
    accuracy.plot(*([check[key] for check in history.checks] for key in ("epoch", "accuracy")), marker=".")
    kept = history.checks[history.best]
    accuracy.plot(kept["epoch"], kept["accuracy"], "o", color="tab:orange", label="kept")
    accuracy.axhline(chance, color="grey", linestyle=":", label="chance")
    accuracy.set(title="One-shot accuracy", xlabel="epoch", ylim=(0, 1.02))
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    accuracy.legend(loc="center right")
    return figure


def _maps(history: History, names: list[str]) -> Figure:
    """Spaced geometrically, since most of the change comes early."""
    shown = np.unique(np.geomspace(1, history.best + 1, MAPS).round().astype(int) - 1)
    figure = Figure(figsize=(2.5 * len(shown), 2.8), layout="constrained")
    colours = np.unique(names, return_inverse=True)[1]
    for axes, index in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        check = history.checks[index]
        vectors = check["vectors"].numpy()
        points = np.zeros((len(vectors), 2))
        if np.ptp(vectors, axis=0).max() > 0:  # t-SNE cannot lay out identical points
            layout = TSNE(perplexity=min(20, len(vectors) / 3), max_iter=500, init="random", random_state=0)
            points = layout.fit_transform(vectors / vectors.std(axis=0).max())
        axes.scatter(*points.T, c=colours, cmap="tab10", vmin=0, vmax=9, s=12)
        axes.set(title=f"epoch {check['epoch']:.3g}: {check['accuracy']:.0%}", xticks=[], yticks=[])
    return figure


def _histograms(final: Measurement) -> Figure:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    axes = figure.subplots()
    sides = {"same class": -final.same.double().numpy(), "different classes": -final.different.double().numpy()}
    edges = np.histogram_bin_edges(np.concatenate(list(sides.values())), 60).tolist()
    for label, distances in sides.items():
        axes.hist(distances, edges, density=True, alpha=0.6, label=label)
    axes.set(xlabel="distance (minus the score)", ylabel="share of pairs", yticks=[])
    axes.legend()
    return figure
