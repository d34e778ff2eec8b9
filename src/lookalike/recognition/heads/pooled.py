"""Score labels through a fixed comparison: cosine, Euclidean, or one learned in training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from lookalike.arrays import Scores, Vectors, unit
from lookalike.recognition.heads.examples import Examples

Comparison: TypeAlias = Callable[[Vectors, Vectors], Scores]  # [Q, D] and [R, D] to [Q, R]
Pooling: TypeAlias = Literal["prototype", "attention"]


def cosine(queries: Vectors, references: Vectors) -> Scores:
    return unit(queries) @ unit(references).T


def minus_squared_distance(queries: Vectors, references: Vectors) -> Scores:
    return np.minimum(2 * queries @ references.T - (queries**2).sum(1)[:, None] - (references**2).sum(1), 0)


@dataclass(frozen=True)
class PooledScorer:
    """Compares a query with each label's mean (Snell 2017), or attends over its examples (Vinyals 2016)."""

    compare: Comparison
    pooling: Pooling
    temperature: float
    examples: Examples
    within_variance: float

    def for_examples(self, examples: Examples) -> "PooledScorer":
        return replace(self, examples=examples)

    def scores(self, queries: Vectors) -> Scores:
        examples = self.examples
        if self.pooling == "attention":
            logits = self.compare(queries, examples.vectors) / self.temperature
            # A mean where the paper has a sum, so that many examples earn a label no more attention than one.
            return self.temperature * (np.logaddexp.reduceat(logits, examples.starts, axis=1) - np.log(examples.counts))
        scores = self.compare(queries, examples.means)
        # The mean of many examples has shed their noise, which brings it closer to every query. Put the noise back.
        shed = self.within_variance * (1 / examples.counts.min() - 1 / examples.counts)
        if self.compare is minus_squared_distance:
            return scores - shed
        if self.compare is cosine:
            lengths = (examples.means**2).sum(1) + 1e-12
            return scores * np.sqrt(lengths / (lengths + shed))
        return scores
