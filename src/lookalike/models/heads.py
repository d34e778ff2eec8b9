"""How a model's vectors are compared. Higher always means more alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from lookalike.core.arrays import Scores, Vectors, unit
from lookalike.core.examples import Examples
from lookalike.errors import InputError
from lookalike.models.runtime import Session

Pooling: TypeAlias = Literal["prototype", "attention"]

HEADS = (
    "adaptive",  # the cosine, under a metric that is fitted to each gallery
    "cosine",
    "euclidean",  # minus the squared distance (Snell 2017)
    "learned",  # a network that gives each pair a logit (Koch 2015, Sung 2018)
    "contextual",  # a network that sees all examples at once (Vinyals 2016); a lone pair gets its cosine
)
NETWORK_HEADS = ("learned", "contextual")
HIGHEST_COSINE = 1 - 1e-6
LEAST_SQUARED_DISTANCE = 1e-5  # anything less is rounding
_NUMBERS_AT_ONCE = 2**21  # a network expands every pair to a whole vector, or more
_MOST_PAIRED = 400


@dataclass(frozen=True)
class Head:
    kind: str
    pooling: Pooling = "prototype"
    """Whether a label is its examples' mean, or attention over them."""
    temperature: float = 1.0
    network: Session | None = field(default=None, repr=False)
    """A graph from "queries" and "references" to "scores", for `NETWORK_HEADS`. It need not be symmetric."""

    def compare(self, queries: Vectors, others: Vectors) -> Scores:
        """Score every pair: `[Q, D]` and `[R, D]` give `[Q, R]`."""
        if self.kind == "learned":
            return self.compare_in_context(queries, others)
        if self.kind == "euclidean":
            return np.minimum(2 * queries @ others.T - (queries**2).sum(1)[:, None] - (others**2).sum(1), 0)
        return unit(queries) @ unit(others).T

    def compare_in_context(self, queries: Vectors, others: Vectors) -> Scores:
        """Like `compare`, where `others` are a whole gallery's examples or means."""
        if self.network is None:
            return self.compare(queries, others)
        scores, pairs = np.empty((len(queries), len(others)), np.float32), max(1, _NUMBERS_AT_ONCE // others.shape[1])
        columns = len(others) if self.kind == "contextual" else min(len(others), pairs)
        rows = max(1, pairs // columns)
        for row in range(0, len(queries), rows):
            for column in range(0, len(others), columns):
                feed = {"queries": queries[row : row + rows], "references": others[column : column + columns]}
                scores[row : row + rows, column : column + columns] = self.network.run(["scores"], feed)[0]
        return scores

    def unbounded(self, scores: Scores) -> Scores:
        """Stretch scores over the whole number line, where their tails can be modelled. Order is kept."""
        scores = scores.astype(float)
        if self.kind == "euclidean":
            return -np.log(np.maximum(-scores, LEAST_SQUARED_DISTANCE))
        return scores if self.kind in NETWORK_HEADS else np.arctanh(scores.clip(-HIGHEST_COSINE, HIGHEST_COSINE))


@dataclass(frozen=True)
class ScoreScale:
    """Where a model's `Head.unbounded` scores lie for pairs of pictures of different labels in one domain."""

    pair_mean: float
    pair_spread: float
    stand_ins: Vectors | None = field(default=None, compare=False, repr=False)
    """For unknown pictures, from an encoder that was tuned to keep a gallery's own examples apart."""

    @classmethod
    def measure(cls, head: Head, domains: Sequence[Examples]) -> "ScoreScale":
        """The mean and the deviation within each domain, averaged over them."""
        if any(len(examples.counts) < 2 for examples in domains):
            raise InputError("A default calibration needs pictures of at least 2 labels.")
        moments = []
        for examples in (each.sample(_MOST_PAIRED) for each in domains):
            scores = head.compare(examples.vectors, examples.vectors)
            levels = head.unbounded((scores + scores.T)[examples.labels[:, None] < examples.labels] / 2)
            moments.append((levels.mean(), levels.std()))
        mean, spread = np.mean(moments, axis=0).tolist()
        return cls(mean, max(spread, 1e-3))
