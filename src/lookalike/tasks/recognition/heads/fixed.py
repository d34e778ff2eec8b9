"""Heads that learn nothing from a gallery: cosine, Euclidean, or a comparison that was learned in training."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from lookalike.core.arrays import Scores, Vectors, unit
from lookalike.tasks.recognition.heads.examples import Examples
from lookalike.tasks.recognition.heads.head import Comparison, Pooling, Scorer

_NEARLY_ONE = 1 - 1e-6
_TINY = 1e-5  # a smaller squared distance is rounding


@dataclass(frozen=True)
class CosineHead:
    """The angle between vectors. The other heads override what differs."""

    pooling: Pooling = "prototype"
    temperature: float = 1.0
    learned: Comparison | None = None

    kind: ClassVar[str] = "cosine"
    is_fitted: ClassVar[bool] = False
    needs_graph: ClassVar[bool] = False
    needs_all_examples: ClassVar[bool] = False

    def compare(self, queries: Vectors, others: Vectors) -> Scores:
        return unit(queries) @ unit(others).T

    def fit(
        self,
        examples: Examples,
        *,
        like: Scorer | None = None,
        pile: Vectors | None = None,
        augmented: Examples | None = None,
    ) -> Scorer:
        return self.restore(examples, {})

    def restore(self, examples: Examples, arrays: dict[str, Any]) -> Scorer:
        return FixedScorer(self, examples, examples.within_variance)

    def unbounded(self, scores: Scores) -> Scores:
        return np.arctanh(np.asarray(scores, float).clip(-_NEARLY_ONE, _NEARLY_ONE))

    def against_labels(self, queries: Vectors, others: Vectors) -> Scores:
        """Like `compare`, where `others` are a whole gallery's examples or means."""
        return self.compare(queries, others)

    def with_noise(self, scores: Scores, means: Vectors, variance: Scores) -> Scores:
        """The scores to expect if noise of this variance were added to each mean."""
        lengths = (means**2).sum(1) + 1e-12
        return scores * np.sqrt(lengths / (lengths + variance))


class EuclideanHead(CosineHead):
    """Minus the squared distance (Snell 2017)."""

    kind = "euclidean"

    def compare(self, queries: Vectors, others: Vectors) -> Scores:
        return np.minimum(2 * queries @ others.T - (queries**2).sum(1)[:, None] - (others**2).sum(1), 0)

    def unbounded(self, scores: Scores) -> Scores:
        return -np.log(np.maximum(-np.asarray(scores, float), _TINY))

    def with_noise(self, scores: Scores, means: Vectors, variance: Scores) -> Scores:
        return scores - variance


class NetworkHead(CosineHead):
    """A network that gives each pair a logit (Koch 2015, Sung 2018)."""

    kind = "learned"
    needs_graph = True

    def compare(self, queries: Vectors, others: Vectors) -> Scores:
        return self.against_labels(queries, others)

    def against_labels(self, queries: Vectors, others: Vectors) -> Scores:
        assert self.learned is not None
        return self.learned(queries, others)

    def unbounded(self, scores: Scores) -> Scores:
        return np.asarray(scores, float)

    def with_noise(self, scores: Scores, means: Vectors, variance: Scores) -> Scores:
        return scores


class ContextualHead(NetworkHead):
    """A network that sees all examples at once (Vinyals 2016). A lone pair has no context, and gets its cosine."""

    kind = "contextual"
    needs_all_examples = True

    def compare(self, queries: Vectors, others: Vectors) -> Scores:
        return CosineHead.compare(self, queries, others)


@dataclass(frozen=True)
class FixedScorer:
    """Compares a query with each label's mean (Snell 2017), or attends over its examples (Vinyals 2016)."""

    head: CosineHead
    examples: Examples
    within_variance: float

    def for_examples(self, examples: Examples) -> "FixedScorer":
        return replace(self, examples=examples)

    def refined(self, pile: Vectors, weight: float) -> "FixedScorer":
        return self

    def arrays(self) -> dict[str, Any]:
        return {}

    def scores(self, queries: Vectors) -> Scores:
        head, examples = self.head, self.examples
        if head.pooling == "attention":
            logits = head.against_labels(queries, examples.vectors) / head.temperature
            # A mean where the paper has a sum, so that many examples earn a label no more attention than one.
            return head.temperature * (np.logaddexp.reduceat(logits, examples.starts, axis=1) - np.log(examples.counts))
        # The mean of many examples has shed their noise, which brings it closer to every query. Put the noise back.
        shed = self.within_variance * (1 / examples.counts.min() - 1 / examples.counts)
        return head.with_noise(head.against_labels(queries, examples.means), examples.means, shed)
