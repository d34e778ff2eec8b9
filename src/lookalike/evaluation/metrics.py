"""Figures from scores. A tie is worth what a coin would make of it, so a constant scorer gets chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Scores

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
        thresholds = np.unique(np.hstack([positives, negatives]))[::-1]
        return cls(*(_share_reaching(scores, thresholds) for scores in (negatives, positives)))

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


def _share_reaching(scores: Scores, thresholds: Scores) -> Scores:
    return np.hstack([0, len(scores) - np.searchsorted(np.sort(scores), thresholds)]) / len(scores)


def average_precision(scores: Scores, is_relevant: NDArray[np.bool_]) -> float:
    """Of one query's `[R]` scores. Tied references are retrieved together."""
    relevant = np.sort(scores[is_relevant])
    hits = len(relevant) - np.searchsorted(relevant, relevant)
    return float(np.mean(hits / (len(scores) - np.searchsorted(np.sort(scores), relevant))))


def recall_at(k: int, scores: Scores, is_relevant: NDArray[np.bool_]) -> float:
    """The chance that one query's top `k` hold a relevant reference, when ties fall in any order."""
    best = scores[is_relevant].max()
    is_tied = scores == best
    tied, tied_wrong = int(is_tied.sum()), int((is_tied & ~is_relevant).sum())
    places = min(max(k - int((scores > best).sum()), 0), tied)
    return 1 - math.comb(tied_wrong, places) / math.comb(tied, places)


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
        # The episodes redraw their examples from one finite pool, whose luck they all share.
        as_examples = math.sqrt(between * example_share)
        # An easy query also makes a good example, so the two add up in full.
        by_pictures = (_student(count - 1) * (as_queries + as_examples)) ** 2
        # A run without a mistake has no variance, but still cannot rule out about 3 in `count`.
        unseen = (3 / (count + 2)) ** 2
        return cls(mean, min(1, math.sqrt(by_episodes + by_pictures + unseen)), math.sqrt(by_episodes))


def _student(degrees: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(degrees, 1), 0.975))
