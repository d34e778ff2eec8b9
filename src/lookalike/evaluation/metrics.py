"""Figures from scores. A tie is worth what a coin would make of it, so a constant scorer gets chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Scores

RATES = (0.001, 0.01, 0.1)
"""The false-accept rates at which true accepts are always reported."""
_CONFIDENCE_BINS = 10


def tie_fair_credit(scores: Scores, answers: Indices) -> Scores:
    """Take `[Q, L]` and each query's right column. Return 1 where it wins, 0 where it loses, 1/n in a tie of n."""
    is_best = scores == scores.max(axis=1, keepdims=True)
    return is_best[np.arange(len(scores)), answers] / is_best.sum(axis=1).clip(min=1)


@dataclass(frozen=True)
class Roc:
    """Every operating point of one threshold, from accepting nothing to accepting everything."""

    false_accepts: Scores
    true_accepts: Scores

    @classmethod
    def of(cls, positives: Scores, negatives: Scores) -> "Roc":
        from sklearn.metrics import roc_curve

        is_positive = np.repeat([True, False], [len(positives), len(negatives)])
        return cls(*roc_curve(is_positive, np.hstack([positives, negatives]), drop_intermediate=False)[:2])

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.true_accepts, self.false_accepts))

    @property
    def equal_error_rate(self) -> float:
        """Where false accepts equal false rejects."""
        return float(np.interp(1, self.false_accepts + self.true_accepts, self.false_accepts))

    def true_accepts_at(self, false_accept_rate: float) -> float:
        """The most that a threshold reaches without passing the rate."""
        return float(self.true_accepts[self.false_accepts <= false_accept_rate + 1e-12].max())


def best_threshold(positives: Scores, negatives: Scores) -> float:
    """The one that makes the fewest mistakes. It lies midway between two scores."""
    levels = np.unique(np.hstack([positives, negatives]))
    cuts = np.hstack([-np.inf, (levels[1:] + levels[:-1]) / 2, np.inf])
    return float(cuts[(np.searchsorted(np.sort(positives), cuts) - np.searchsorted(np.sort(negatives), cuts)).argmin()])


def recall_at(k: int, scores: Scores, is_relevant: NDArray[np.bool_]) -> Scores:
    """Take `[Q, R]`. The chance that each query's top `k` hold a relevant reference, when ties fall in any order."""
    from scipy.special import comb

    best = np.where(is_relevant, scores, -np.inf).max(1, keepdims=True)
    tied, tied_wrong = (scores == best).sum(1), ((scores == best) & ~is_relevant).sum(1)
    places = (k - (scores > best).sum(1)).clip(0, tied)
    return 1 - comb(tied_wrong, places) / comb(tied, places)


@dataclass(frozen=True)
class Reliability:
    """For each band of confidence that occurs: its mean, how often it was right, and its share of the queries."""

    confidence: Scores
    accuracy: Scores
    share: Scores

    @classmethod
    def of(cls, confidence: Scores, credit: Scores) -> "Reliability":
        bins = np.searchsorted(np.linspace(0, 1, _CONFIDENCE_BINS + 1)[1:-1], confidence)
        counts = np.bincount(bins)
        said, right = (np.bincount(bins, values)[counts > 0] / counts[counts > 0] for values in (confidence, credit))
        return cls(said, right, counts[counts > 0] / len(bins))

    @property
    def ece(self) -> float:
        """Expected calibration error: the mean gap between the confidence and how often it is right."""
        return float(self.share @ np.abs(self.confidence - self.accuracy))


@dataclass(frozen=True)
class Estimate:
    """A mean over episodes, with half the width of two 95% intervals."""

    mean: float
    ci95: float
    """For new pictures of the same labels. More episodes on the same pictures do not shrink it to nothing."""
    ci95_episodes: float
    """For more episodes on these very pictures, which is what papers report."""

    @classmethod
    def over(cls, credits: Sequence[Scores], sources: Sequence[Indices], example_share: float = 0) -> "Estimate":
        """Take each episode's credits, and each query's source: its picture, or its group of related pictures.

        `example_share` is the part of the possible examples that one episode uses.
        """
        means = np.array([credit.mean() for credit in credits])
        mean, between = float(means.mean()), float(means.var(ddof=1)) if len(means) > 1 else 0.0
        by_episodes = _student(len(means) - 1) ** 2 * between / len(means)
        # However often a source is asked about, it is one observation (a cluster-robust variance).
        numbers = np.unique(np.hstack(sources), return_inverse=True)[1]
        residuals = np.bincount(numbers, np.hstack([(credit - mean) / len(credit) for credit in credits]) / len(means))
        count = len(residuals)
        as_queries = math.sqrt(float(residuals @ residuals) * count / max(count - 1, 1))
        # Every episode draws its examples from the same pictures, so more episodes do not average their luck out.
        as_examples = math.sqrt(between * example_share)
        # An easy query also makes a good example, so the two errors are added as if fully correlated.
        by_pictures = (_student(count - 1) * (as_queries + as_examples)) ** 2
        # The rule of three: no mistake in n tries still allows an error rate of 3 / n.
        unseen = (3 / (count + 2)) ** 2
        return cls(mean, min(1, math.sqrt(by_episodes + by_pictures + unseen)), math.sqrt(by_episodes))


def _student(degrees: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(degrees, 1), 0.975))
