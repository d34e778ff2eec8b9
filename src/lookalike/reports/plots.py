"""Plots that several pages share. Each draws on the axes given; `page.figure_uri` embeds the figure.

Keep users' text out of plots, where "$" starts a formula and most scripts have no glyphs. Put it in the page, with
the `legend` macro of `templates/legend.html`, whose colours follow `COLOURS`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray

from lookalike.core.arrays import Scores, Vectors

COLOURS = ("#1f6fb5", "#e08214", "#2a9258", "#c5373a", "#8a63b8", "#8c564b", "#dc6fb8", "#a3a31c", "#17b0c4", "#30343b")
GREY = "#9aa3af"
_HEAPS = ("#2a9258", "#8a63b8", "#a3a31c")  # unlike the first colours, which stand for models on the same page


def panels(count: int = 1, *, width: float = 4.6, height: float = 3.3) -> tuple[Figure, list[Axes]]:
    """A row of axes, each of this size in inches. No window or global state is involved."""
    figure = Figure(figsize=(width * count, height), layout="constrained")
    row = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def tsne(vectors: Vectors) -> Scores:
    """Seeded `[N, 2]` points. A few hundred take about a second."""
    from sklearn.manifold import TSNE

    if len(vectors) < 3 or not np.ptp(vectors, axis=0).any():  # t-SNE cannot lay these out
        return np.zeros((len(vectors), 2))
    layout = TSNE(perplexity=min(20, len(vectors) / 3), max_iter=500, init="random", random_state=0)
    return layout.fit_transform(vectors / vectors.std(axis=0).max())


def draw_map(axes: Axes, vectors: Vectors, labels: Sequence[Any] | NDArray[Any]) -> None:
    """A t-SNE map. The labels take `COLOURS` in sorted order."""
    numbers = np.unique(np.array(labels, object), return_inverse=True)[1]
    points = tsne(vectors)
    axes.scatter(points[:, 0], points[:, 1], c=[colour(number) for number in numbers], s=18, alpha=0.85, linewidths=0)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=GREY)


def draw_histograms(axes: Axes, samples: Mapping[str, ArrayLike], xlabel: str) -> None:
    """Overlaid on the same bins, each with the same area."""
    values = {name: np.asarray(sample, float) for name, sample in samples.items()}
    joined = np.hstack(list(values.values()))
    low, high = joined.min(), joined.max()
    margin = 1e-6 * max(1, abs(high))  # a collapsed model gives one value
    edges = np.linspace(low - margin, high + margin, 51).tolist()
    for index, (name, sample) in enumerate(values.items()):
        axes.hist(sample, edges, density=True, alpha=0.6, label=name, color=_HEAPS[index % len(_HEAPS)])
    axes.set(xlabel=xlabel, ylabel="share of pairs", yticks=[])
    axes.legend(frameon=False)


def draw_curve(
    axes: Axes, x: ArrayLike, y: ArrayLike, *, colour: str, margin: ArrayLike | None = None, **style: Any
) -> None:
    """A share from 0 to 1 against `x`, with bars of ± `margin`."""
    # Earlier curves stay on top of later ones.
    axes.plot(x, y, color=colour, zorder=3 - len(axes.lines) / 100, **style)
    if margin is not None:
        axes.errorbar(x, y, margin, fmt="none", ecolor=colour, alpha=0.6, capsize=3)
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(True, color="#eceff3")
