"""The evaluation report's plots. Systems take `COLOURS` in order, and the floor is grey."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from lookalike.core.arrays import Scores, Vectors
from lookalike.evaluation.metrics import Estimate, Roc
from lookalike.evaluation.open_set import OpenSet
from lookalike.evaluation.pairs import Pairs
from lookalike.reports import figure_uri
from lookalike.reports.plots import GREY, colour, draw_curve, draw_histograms, draw_map, panels

_ROC_RATES = np.geomspace(0.001, 1, 120)
_DET_TICKS = np.array([0.001, 0.01, 0.05, 0.2, 0.5, 0.8])


def system_colours(count: int) -> list[str]:
    return [*map(colour, range(count - 1)), GREY]


def accuracy_chart(points: dict[float, Sequence[Estimate]], chance: float) -> str:
    """Take each system's accuracy at each number of shots."""
    figure, (axes,) = panels()
    shots = sorted(points)
    for index, shade in enumerate(system_colours(len(points[shots[0]]))):
        means, margins = np.array([(points[k][index].mean, points[k][index].ci95) for k in shots]).T
        draw_curve(axes, shots, means, colour=shade, margin=margins, marker="o", markersize=4)
    axes.axhline(chance, color=GREY, linestyle=":", label="guessing")
    axes.set(xlabel="examples a label", ylabel="named rightly", xscale="log")
    axes.set_xticks(shots, [f"{k:.3g}" for k in shots])
    axes.minorticks_off()
    axes.legend(frameon=False, loc="best")
    return figure_uri(figure)


def pairs_chart(systems: Sequence[Pairs]) -> str:
    figure, (histograms, roc, det) = panels(3, width=3.8)
    sides: dict[str, Scores] = {"same label": systems[0].same, "different labels": systems[0].different}
    draw_histograms(histograms, sides, "score of the pair")
    for pairs, shade in zip(systems, system_colours(len(systems)), strict=True):
        draw_curve(
            roc, _ROC_RATES, np.interp(_ROC_RATES, pairs.roc.false_accepts, pairs.roc.true_accepts), colour=shade
        )
    roc.plot(_ROC_RATES, _ROC_RATES, color=GREY, linestyle=":")
    roc.set(xscale="log", xlim=(0.001, 1), xlabel="different pairs accepted", ylabel="same pairs accepted")
    roc.set_xticks([0.001, 0.01, 0.1, 1], ["0.1%", "1%", "10%", "100%"])
    draw_det(det, [pairs.roc for pairs in systems], system_colours(len(systems)))
    return figure_uri(figure)


def draw_det(axes: Axes, rocs: Sequence[Roc], colours: Sequence[str]) -> None:
    """Both error rates on the scale of normal deviates, where normal scores give straight lines."""
    from scipy.special import ndtri

    ticks, labels = ndtri(_DET_TICKS), [f"{100 * tick:g}%" for tick in _DET_TICKS]
    for roc, shade in zip(rocs, colours, strict=True):
        errors = np.stack([roc.false_accepts, 1 - roc.true_accepts]).clip(_DET_TICKS[0], 0.999)
        axes.plot(*ndtri(errors), color=shade)
    axes.plot(ticks, ticks, color=GREY, linestyle=":")
    limits = (ticks[0] - 0.05, ticks[-1])
    axes.set(xlim=limits, ylim=limits, xlabel="false accepts", ylabel="false rejects")
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.grid(True, color="#eceff3")


def open_set_chart(systems: Sequence[OpenSet]) -> str:
    figure, (trade, promise) = panels(2)
    for system, shade in zip(systems, system_colours(len(systems)), strict=True):
        draw_curve(trade, system.false_accepts, system.found, colour=shade)
        trade.plot(system.figures.false_accepts, system.figures.found, "o", color=shade, clip_on=False)
    _label_shares(trade, "unknown pictures given a label", "known pictures found")
    reliability = systems[0].reliability
    promise.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    draw_curve(promise, reliability.confidence, reliability.accuracy, colour=colour(0))
    promise.scatter(reliability.confidence, reliability.accuracy, 8 + 400 * reliability.share, colour(0), clip_on=False)
    _label_shares(promise, "confidence given", "really right")
    return figure_uri(figure)


def map_chart(vectors: Vectors, labels: np.ndarray) -> str:
    figure, (axes,) = panels(width=6.4, height=4.4)
    draw_map(axes, vectors, labels)
    return figure_uri(figure)


def _label_shares(axes: Axes, xlabel: str, ylabel: str) -> None:
    axes.set(xlim=(0, 1), xlabel=xlabel, ylabel=ylabel)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
