"""A head: how a model's vectors are compared, in pairs and against labels."""

from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

import numpy as np

from lookalike.arrays import Scores, Vectors
from lookalike.recognition.heads.adaptive import AdaptiveScorer
from lookalike.recognition.heads.examples import Examples
from lookalike.recognition.heads.pool import Pool
from lookalike.recognition.heads.pooled import Comparison, PooledScorer, Pooling, cosine, minus_squared_distance

HeadKind: TypeAlias = Literal["adaptive", "cosine", "euclidean", "learned", "contextual"]

_NEARLY_ONE = 1 - 1e-6
_TINY = 1e-9


class Scorer(Protocol):
    """A head fitted to examples."""

    @property
    def examples(self) -> Examples: ...

    def scores(self, queries: Vectors) -> Scores:
        """Take `[Q, D]` and return `[Q, L]`. No row depends on another."""

    def for_examples(self, examples: Examples) -> "Scorer":
        """Score other labels, with nothing fitted again."""


@dataclass(frozen=True)
class Head:
    kind: HeadKind
    pooling: Pooling = "prototype"
    temperature: float = 1.0
    learned: Comparison | None = None

    def compare(self, queries: Vectors, references: Vectors) -> Scores:
        """Score every pair: `[Q, D]` and `[R, D]` give `[Q, R]`."""
        # A contextual head has no score for a lone pair.
        return (cosine if self.kind == "contextual" else self._comparison)(queries, references)

    def fit(self, examples: Examples, like: Scorer | None = None, pool: Pool | None = None) -> Scorer:
        """`like` is a fit on a superset of the labels, whose scale the scores should share.

        Only the adaptive head learns from a `pool`, and only with two labels or more.
        """
        if self.kind == "adaptive" and isinstance(like, AdaptiveScorer):
            return AdaptiveScorer.fit(examples, pool, like)
        if self.kind == "adaptive" and len(examples.counts) > 1:
            return AdaptiveScorer.fit(examples, pool, None)
        return PooledScorer(self._comparison, self.pooling, self.temperature, examples, examples.within_variance)

    def unbounded(self, scores: Scores) -> Scores:
        """Stretch scores over the whole number line, where their tails can be modelled. Order is kept."""
        scores = np.asarray(scores, float)
        if self._comparison is cosine:
            return np.arctanh(scores.clip(-_NEARLY_ONE, _NEARLY_ONE))
        if self._comparison is minus_squared_distance:
            return -np.log(np.maximum(-scores, _TINY))
        return scores

    def bounded(self, level: float) -> float:
        """The inverse of `unbounded`."""
        if self._comparison is cosine:
            return float(np.tanh(level))
        return -float(np.exp(-level)) if self._comparison is minus_squared_distance else level

    @property
    def _comparison(self) -> Comparison:
        return self.learned or (minus_squared_distance if self.kind == "euclidean" else cosine)
