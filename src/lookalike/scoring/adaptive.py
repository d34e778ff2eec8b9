"""The default head: cosine to label means, under a metric fitted on the gallery itself."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lookalike.arrays import Scores, Vectors
from lookalike.scoring.examples import Examples
from lookalike.scoring.metric import Metric

_CENTRE_DOUBT = 3.0


@dataclass(frozen=True)
class AdaptiveScorer:
    """Everything but `examples` is fixed by the fit, so that any labels can be scored under it."""

    examples: Examples
    metric: Metric
    anchor: float
    """The squared length of an imagined dimension that all vectors share.

    The mean of a few labels is a poor centre, and angles about it forget distance. The anchor brings distance back,
    and fades as labels are added.
    """
    noise_share: float
    """The part of an example's squared length that is variation within its label."""
    fewest_examples: int

    @classmethod
    def fit(cls, examples: Examples, like: "AdaptiveScorer | None" = None) -> "AdaptiveScorer":
        """`like` lends its anchor, so that a fit on some of its labels gives scores on its scale."""
        metric = Metric.fit(examples)
        if like is not None:
            return replace(like, examples=examples, metric=metric)
        sample = examples.sample(512)
        between = float(metric.squared_lengths(sample.means - metric.centre).mean())
        anchor = _CENTRE_DOUBT * between / (len(examples.counts) - 1) + 1e-6
        within = examples.within_variance
        noise_share = within / (((sample.means - metric.centre) ** 2).sum(1).mean() + within + anchor)
        return cls(examples, metric, anchor, float(noise_share), int(examples.counts.min()))

    def for_examples(self, examples: Examples) -> "AdaptiveScorer":
        return replace(self, examples=examples)

    def scores(self, queries: Vectors) -> Scores:
        centred = queries - self.metric.centre
        keys, label_scales = self._keys
        query_lengths = np.sqrt(self.metric.squared_lengths(centred) + self.anchor)[:, None]
        return (centred @ keys.T + self.anchor) * label_scales / query_lengths

    @cached_property
    def _keys(self) -> tuple[Vectors, Vectors]:
        centred = self.examples.means - self.metric.centre
        keys = self.metric.damped(centred)
        lengths = np.sqrt(np.maximum(np.einsum("ij,ij->i", keys, centred), 0) + self.anchor)
        return keys, (self._size_handicaps() / lengths).astype(np.float32)

    def _size_handicaps(self) -> Scores:
        """The mean of many examples has shed their noise, which brings it closer to every query. Undo that edge."""
        kept = 1 - self.noise_share * (1 - 1 / self.examples.counts)
        return np.sqrt(kept / (1 - self.noise_share * (1 - 1 / self.fewest_examples)))
