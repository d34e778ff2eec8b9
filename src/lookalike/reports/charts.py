"""Charts as inline SVG. Put a `Chart` in a template as any other value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lookalike.core.arrays import Vectors
from lookalike.reports.page import render

COLOURS = ("#1f6fb5", "#e08214", "#2a9258", "#c5373a", "#8a63b8", "#8c564b", "#dc6fb8", "#a3a31c", "#17b0c4", "#30343b")
GREY = "#9aa3af"
_HISTOGRAM_COLOURS = ("#2a9258", "#8a63b8", "#a3a31c")  # unlike the first colours, which stand for models
_BINS = 50


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Mapping[float, str]
    """Values with their labels. The axis runs from the least to the greatest."""
    scale: Callable[[Any], Any] = np.asarray
    """Applied to values before they are placed, as `np.log` is for a logarithmic axis."""

    @classmethod
    def spanning(cls, title: str, values: ArrayLike) -> Self:
        """A linear axis with round ticks that enclose the values."""
        finite = np.asarray(values, float)[np.isfinite(values)]
        low, high = finite.min(), finite.max()
        least_step = (high - low or 1) / 6
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least_step))
        step = steps[steps >= least_step][0]
        ticks = step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)
        return cls(title, {tick: f"{tick:,g}" for tick in ticks})

    @classmethod
    def shares(
        cls, title: str, ticks: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8, 1), scale: Callable[[Any], Any] = np.asarray
    ) -> Self:
        return cls(title, {tick: f"{100 * tick:g}%" for tick in ticks}, scale)

    @classmethod
    def blank(cls, values: ArrayLike, title: str = "") -> Self:
        return cls(title, dict.fromkeys([float(np.min(values)), float(np.max(values))], ""))

    def place(self, values: ArrayLike) -> NDArray[np.float64]:
        """How far along the axis each value lies, from 0 to 1. Values beyond an end lie on it."""
        low, high = min(self.ticks), max(self.ticks)
        if low == high:
            return np.full(np.shape(values), 0.5)
        start, end = self.scale(low), self.scale(high)
        return (self.scale(np.clip(np.asarray(values, float), low, high)) - start) / (end - start)


@dataclass
class Chart:
    """What is drawn first stays on top. A series with a `name` is listed below the chart."""

    title: str
    x: Axis
    y: Axis
    width: int = 340
    """Of the area between the axes, in CSS pixels, as is `height`."""
    height: int = 230
    series: list[dict[str, Any]] = field(default_factory=list, init=False)

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, name: str = "") -> None:
        self._add("line", x, y, colour, name)

    def reference(self, x: ArrayLike, y: ArrayLike, name: str = "") -> None:
        """A dotted grey line to compare with, such as chance."""
        self._add("dotted", x, y, GREY, name and f"{name} (dotted)")

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, name: str = "", radius: float = 3.5) -> None:
        self._add("dots", x, y, colour, name, radius=radius)

    def area(self, x: ArrayLike, y: ArrayLike, colour: str, name: str = "") -> None:
        self._add("area", x, y, colour, name)

    def __html__(self) -> str:
        return render("chart.html", chart=self)

    def _add(self, kind: str, x: ArrayLike, y: ArrayLike, colour: str, name: str, **style: float) -> None:
        points = np.column_stack([self.width * self.x.place(x), self.height * (1 - self.y.place(y))]).round(1)
        points = points[np.isfinite(points).all(axis=1)]
        is_new = np.diff(points, axis=0, prepend=np.nan).any(axis=1)  # a ROC curve may have millions of points
        self.series.append({"kind": kind, "points": points[is_new].tolist(), "colour": colour, "name": name, **style})


def histograms(title: str, samples: Mapping[str, ArrayLike], x_title: str, width: int = Chart.width) -> Chart:
    """Overlaid on the same bins, each with the same area."""
    arrays = [np.asarray(sample, float) for sample in samples.values()]
    low, high = np.hstack(arrays).min(), np.hstack(arrays).max()
    margin = 1e-6 * max(1, abs(high))  # a collapsed model gives one value, up to rounding
    edges = np.linspace(low - margin, high + margin, _BINS + 1)
    shares = [np.histogram(values, edges)[0] / max(1, len(values)) for values in arrays]
    chart = Chart(title, Axis.spanning(x_title, edges), Axis.blank([0, np.max(shares)], "share of pairs"), width)
    for name, heights, shade in zip(samples, shares, _HISTOGRAM_COLOURS, strict=False):
        chart.area(np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1), shade, name)
    return chart


def tsne_map(title: str, vectors: Vectors, labels: ArrayLike, width: int, height: int) -> Chart:
    """A dot for each vector, laid out by seeded t-SNE. The labels take `COLOURS` in sorted order."""
    from sklearn.manifold import TSNE

    points = np.zeros((len(vectors), 2))
    if len(vectors) >= 3 and np.ptp(vectors, axis=0).any():  # t-SNE cannot lay out fewer, or equal ones
        layout = TSNE(perplexity=min(20, len(vectors) / 3), max_iter=500, init="random", random_state=0)
        points = layout.fit_transform(vectors / vectors.std(axis=0).max())
    chart = Chart(title, Axis.blank(points[:, 0]), Axis.blank(points[:, 1]), width, height)
    numbers = np.unique(np.array(labels, object), return_inverse=True)[1]
    for number in range(numbers.max() + 1):
        chart.dots(points[numbers == number, 0], points[numbers == number, 1], colour(number), radius=3)
    return chart
