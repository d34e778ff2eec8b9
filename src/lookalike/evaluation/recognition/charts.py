"""The evaluation report's charts. Systems take `COLOURS` in order, and the raw-pixel baseline is grey."""

from collections.abc import Sequence

import numpy as np

from lookalike.evaluation.metrics import Estimate, Roc
from lookalike.evaluation.recognition.open_set import OpenSet
from lookalike.evaluation.recognition.pairs import Pairs
from lookalike.reports.charts import GREY, Axis, Chart, colour, histograms

_ROC_RATES = np.geomspace(0.001, 1, 120)
_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
_NARROW = 265  # three charts of this width fit a page


def system_colours(count: int) -> list[str]:
    return [*map(colour, range(count - 1)), GREY]


def accuracy_chart(points: dict[float, Sequence[Estimate]], systems: Sequence[str], chance: float) -> Chart:
    """Take each system's accuracy at each number of shots."""
    shots = sorted(points)
    examples = Axis("examples a label", {k: f"{k:.3g}" for k in shots}, np.log)
    chart = Chart("Accuracy", examples, Axis.shares("named rightly"))
    for index, (name, shade) in enumerate(zip(systems, system_colours(len(systems)), strict=True)):
        means, margins = np.array([(points[k][index].mean, points[k][index].ci95) for k in shots]).T
        chart.line(shots, means, shade, name)
        chart.dots(shots, means, shade)
        for k, mean, margin in zip(shots, means, margins, strict=True):
            chart.line([k, k], [mean - margin, mean + margin], shade)
    chart.reference(shots, [chance] * len(shots), "guessing")
    return chart


def pairs_charts(systems: Sequence[Pairs]) -> list[Chart]:
    sides = {"same label": systems[0].same, "different labels": systems[0].different}
    false_accepts = Axis.shares("different pairs accepted", (0.001, 0.01, 0.1, 1), np.log)
    roc = Chart("ROC", false_accepts, Axis.shares("same pairs accepted"), _NARROW)
    colours = system_colours(len(systems))
    for pairs, shade in zip(systems, colours, strict=True):
        roc.line(_ROC_RATES, np.interp(_ROC_RATES, pairs.roc.false_accepts, pairs.roc.true_accepts), shade)
    roc.reference(_ROC_RATES, _ROC_RATES)
    det = det_chart([pairs.roc for pairs in systems], colours)
    return [histograms("Scores", sides, "score of the pair", _NARROW), roc, det]


def det_chart(rocs: Sequence[Roc], colours: Sequence[str]) -> Chart:
    """Both error rates on the scale of normal deviates, where normal scores give straight lines."""
    from scipy.special import ndtri

    x, y = (Axis.shares(title, _DET_TICKS, ndtri) for title in ("false accepts", "false rejects"))
    chart = Chart("DET", x, y, _NARROW)
    for roc, shade in zip(rocs, colours, strict=True):
        chart.line(roc.false_accepts, 1 - roc.true_accepts, shade)
    chart.reference(_DET_TICKS, _DET_TICKS)
    return chart


def open_set_charts(systems: Sequence[OpenSet]) -> list[Chart]:
    found = Chart("Open set", Axis.shares("unknown pictures given a label"), Axis.shares("known pictures found"))
    for system, shade in zip(systems, system_colours(len(systems)), strict=True):
        found.line(system.false_accepts, system.found, shade)
        found.dots(system.figures.false_accepts, system.figures.found, shade, radius=5)
    bins = systems[0].reliability
    reliability = Chart("Reliability", Axis.shares("confidence given"), Axis.shares("really right"))
    reliability.line(bins.confidence, bins.accuracy, colour(0))
    for confidence, accuracy, share in zip(bins.confidence, bins.accuracy, bins.share, strict=True):
        reliability.dots(confidence, accuracy, colour(0), radius=np.sqrt(4 + 150 * share))
    reliability.reference([0, 1], [0, 1])
    return [found, reliability]
