"""The default head: cosine to label means, under a metric fitted on the gallery itself."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lookalike.arrays import Scores, Vectors
from lookalike.recognition.heads.examples import Examples
from lookalike.recognition.heads.fixed import CosineHead
from lookalike.recognition.heads.head import Scorer
from lookalike.recognition.heads.metric import MOST_ROWS, Metric
from lookalike.recognition.heads.pile import FEWEST_PICTURES, Pile

_LEAST_ANCHOR = 0.5
_CENTRE_UNCERTAINTY = 3.0
_CAMERA_SHIFT = 0.75  # of the offset between cameras; the rest may be a difference in what they show
_TINY = 1e-6
_REFINEMENTS = 2
_EXAMPLE_WEIGHT = 2.0  # against a pile picture that surely belongs to the label


class AdaptiveHead(CosineHead):
    """With one label there is nothing to fit, and it is the plain cosine."""

    kind = "adaptive"
    is_fitted = True

    def fit(self, examples: Examples, like: Scorer | None = None, pile: Vectors | None = None) -> Scorer:
        like = like if isinstance(like, AdaptiveScorer) else None
        if len(examples.counts) == 1 and like is None:
            return super().fit(examples)
        has_pile = pile is not None and len(pile) >= FEWEST_PICTURES
        return AdaptiveScorer.fit(examples, Pile.beside(examples, pile) if has_pile else None, like)


@dataclass(frozen=True)
class AdaptiveScorer:
    examples: Examples
    prototypes: Vectors
    metric: Metric
    shift: Vectors
    """Carries examples over to the pile's camera."""
    anchor: float
    """The squared length of an imagined dimension that all vectors share.

    The mean of a few labels is a poor centre, and angles about it forget distance. The anchor brings distance back,
    and shrinks as labels are added.
    """
    noise_share: float
    """The part of an example's squared length that is variation within its label."""
    fewest_examples: int

    @classmethod
    def fit(cls, examples: Examples, pile: Pile | None, like: "AdaptiveScorer | None") -> "AdaptiveScorer":
        """`like` lends its anchor, so that a fit on some of its labels gives scores on its scale."""
        centre = examples.means.mean(0)
        offset = pile.offset_from(examples) if pile else np.zeros_like(centre)
        shift = offset * (_CAMERA_SHIFT if pile and pile.is_other_camera else 0)
        metric = Metric.fit(examples, centre + offset, pile)
        spread = examples.sample(512).means - centre
        length = float(metric.squared_lengths(spread).mean())
        if like is not None:
            # Fewer examples damp less, which lengthens every vector. The anchor must grow with them.
            anchor = like.anchor * (length + _TINY) / (float(like.metric.squared_lengths(spread).mean()) + _TINY)
            noise_share, fewest_examples = like.noise_share, like.fewest_examples
        else:
            anchor = length * (_LEAST_ANCHOR + _CENTRE_UNCERTAINTY / (len(examples.counts) - 1)) + _TINY
            noise_share, fewest_examples = _noise_share(examples, pile, anchor), int(examples.counts.min())
        scorer = cls(examples, examples.means + shift, metric, shift, anchor, noise_share, fewest_examples)
        if pile:
            for _ in range(_REFINEMENTS):
                scorer = scorer._refined_by(pile)
        return scorer

    def for_examples(self, examples: Examples) -> "AdaptiveScorer":
        return replace(self, examples=examples, prototypes=examples.means + self.shift)

    def scores(self, queries: Vectors) -> Scores:
        centred = queries - self.metric.centre
        keys, label_scales = self._keys
        query_lengths = np.sqrt(self.metric.squared_lengths(centred) + self.anchor)[:, None]
        return (centred @ keys.T + self.anchor) * label_scales / query_lengths

    def _refined_by(self, pile: Pile) -> "AdaptiveScorer":
        """Move each prototype towards the pile's pictures of its label, as far as they can be guessed."""
        memberships = pile.memberships(self.scores((2 * pile.vectors + pile.neighbour_means) / 3))
        own = (_EXAMPLE_WEIGHT * self.examples.counts).astype(np.float32)[:, None]
        totals = own * (self.examples.means + self.shift) + memberships.T @ pile.vectors
        return replace(self, prototypes=totals / (own + memberships.sum(0)[:, None]))

    @cached_property
    def _keys(self) -> tuple[Vectors, Vectors]:
        centred = self.prototypes - self.metric.centre
        keys = self.metric.damped(centred)
        lengths = np.sqrt(np.maximum(np.einsum("ij,ij->i", keys, centred), 0) + self.anchor)
        return keys, (self._size_handicaps() / lengths).astype(np.float32)

    def _size_handicaps(self) -> Scores:
        """The mean of many examples has shed their noise, which brings it closer to every query. Undo that edge."""
        kept = 1 - self.noise_share * (1 - 1 / self.examples.counts)
        return np.sqrt(kept / (1 - self.noise_share * (1 - 1 / self.fewest_examples)))


def _noise_share(examples: Examples, pile: Pile | None, anchor: float) -> float:
    """Measured on examples that the metric has not seen, since it all but erases the variation of those it has."""
    sample = examples.sample(MOST_ROWS)
    is_held_out = np.where(sample.counts[sample.labels] < 4, sample.ranks == 1, sample.ranks % 4 == 3)
    if not is_held_out.any():
        return 0.0
    rest, labels = sample.where(~is_held_out), sample.labels[is_held_out]
    metric, counts = Metric.fit(rest, rest.means.mean(0), pile), rest.counts[labels]
    within = np.mean(metric.squared_lengths(sample.vectors[is_held_out] - rest.means[labels]) * counts / (counts + 1))
    apart = metric.squared_lengths(rest.means - metric.centre).mean()
    between = max(apart - within * np.mean(1 / rest.counts), apart / 4)  # less the means' own noise
    return float(within / (between + within + anchor))
