"""The default head: cosine to label means, under a metric fitted on the gallery itself."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lookalike.core.arrays import Scores, Vectors
from lookalike.tasks.recognition.heads.examples import Examples
from lookalike.tasks.recognition.heads.fixed import CosineHead
from lookalike.tasks.recognition.heads.head import Scorer
from lookalike.tasks.recognition.heads.metric import MOST_ROWS, Metric
from lookalike.tasks.recognition.heads.pile import Pile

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

    def fit(
        self,
        examples: Examples,
        *,
        like: Scorer | None = None,
        pile: Vectors | None = None,
        augmented: Examples | None = None,
    ) -> Scorer:
        like = like if isinstance(like, AdaptiveScorer) else None
        if len(examples.counts) == 1 and like is None:
            return super().fit(examples)
        return AdaptiveScorer.fit(examples, None if pile is None else Pile.beside(examples, pile), augmented, like)

    def restore(self, examples: Examples, arrays: dict[str, Any]) -> Scorer:
        return AdaptiveScorer.restored(examples, arrays) if "damping" in arrays else super().restore(examples, arrays)


@dataclass(frozen=True)
class AdaptiveScorer:
    examples: Examples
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
    moved: Vectors | None = None
    """The prototypes, where a pile has moved them."""

    @classmethod
    def fit(
        cls, examples: Examples, pile: Pile | None, augmented: Examples | None, like: "AdaptiveScorer | None"
    ) -> "AdaptiveScorer":
        """`like` lends its anchor, so that a fit on some of its labels gives scores on its scale."""
        centre = examples.means.mean(0)
        offset = pile.offset_from(examples) if pile else np.zeros_like(centre)
        shift = offset * (_CAMERA_SHIFT if pile and pile.is_other_camera else 0)
        metric = Metric.fit(examples.plus(augmented) if augmented else examples, centre + offset, pile)
        spread = examples.sample(512).means - centre
        length = float(metric.squared_lengths(spread).mean())
        if like is not None:
            # Fewer examples damp less, which lengthens every vector. The anchor must grow with them.
            anchor = like.anchor * (length + _TINY) / (float(like.metric.squared_lengths(spread).mean()) + _TINY)
            noise_share, fewest_examples = like.noise_share, like.fewest_examples
        else:
            anchor = length * (_LEAST_ANCHOR + _CENTRE_UNCERTAINTY / (len(examples.counts) - 1)) + _TINY
            noise_share, fewest_examples = _noise_share(examples, pile, anchor), int(examples.counts.min())
        return cls(examples, metric, shift, anchor, noise_share, fewest_examples)

    @classmethod
    def restored(cls, examples: Examples, arrays: dict[str, Any]) -> "AdaptiveScorer":
        anchor, noise_share, fewest = arrays["scalars"].tolist()
        metric, moved = Metric(arrays["centre"], arrays["damping"]), arrays.get("moved")
        scorer = cls(examples, metric, arrays["shift"], anchor, noise_share, int(fewest), moved)
        if len(arrays["label_scales"]) != len(examples.counts):  # a large gallery's sample has lost a label since
            return scorer.for_examples(examples)
        vars(scorer)["_label_scales"] = arrays["label_scales"]
        return scorer

    def arrays(self) -> dict[str, Any]:
        arrays = {**vars(self.metric), "shift": self.shift, "label_scales": self._label_scales}
        arrays["scalars"] = np.array([self.anchor, self.noise_share, self.fewest_examples])
        return arrays if self.moved is None else {**arrays, "moved": self.moved}

    def for_examples(self, examples: Examples) -> "AdaptiveScorer":
        return replace(self, examples=examples, moved=None)

    def scores(self, queries: Vectors) -> Scores:
        centred = queries - self.metric.centre
        damped = self.metric.damped(centred)  # the query and not the labels, of which there may be thousands
        lengths = np.sqrt(np.maximum(np.einsum("ij,ij->i", damped, centred), 0) + self.anchor)[:, None]
        return (damped @ self._prototypes.T + self.anchor) * self._label_scales / lengths

    def refined(self, pile: Vectors, weight: float) -> "AdaptiveScorer":
        scorer, beside = self, Pile.beside(self.examples, pile)
        for _ in range(_REFINEMENTS):
            scorer = scorer._moved_towards(beside, weight)
        return scorer

    def _moved_towards(self, pile: Pile, weight: float) -> "AdaptiveScorer":
        """Move each prototype towards the pile's pictures of its label, as far as they can be guessed."""
        memberships = weight * pile.memberships(self.scores((2 * pile.vectors + pile.neighbour_means) / 3))
        own = (_EXAMPLE_WEIGHT * self.examples.counts).astype(np.float32)[:, None]
        totals = own * (self.examples.means + self.shift) + memberships.T @ pile.vectors
        return replace(self, moved=totals / (own + memberships.sum(0)[:, None]))

    @cached_property
    def _prototypes(self) -> Vectors:
        """About the centre."""
        return (self.examples.means + self.shift if self.moved is None else self.moved) - self.metric.centre

    @cached_property
    def _label_scales(self) -> Vectors:
        lengths = np.sqrt(self.metric.squared_lengths(self._prototypes) + self.anchor)
        return (self._size_handicaps() / lengths).astype(np.float32)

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
