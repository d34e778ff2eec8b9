"""From scores to decisions: a threshold for a false-accept rate, and the chance of being right.

Everything here works on levels: scores stretched over the whole number line by `Head.unbounded`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.arrays import Scores
from lookalike.errors import InputError

DEFAULT_FALSE_ACCEPT_RATE = 0.05
Source: TypeAlias = Literal["model", "gallery", "unlabelled", "calibration"]

_PRIOR_EVIDENCE = 4  # the model's default spread counts as this many observations
# Expected false accepts among the evidence that make a threshold firm. Stand-ins need more than real unknowns.
_FIRM_AT = {"model": np.inf, "gallery": 5, "unlabelled": np.inf, "calibration": 2}


@dataclass(frozen=True)
class Defaults:
    """A model's own calibration, for where a gallery has too little evidence."""

    pair_mean: float
    pair_spread: float
    """The level of a pair of pictures of different labels."""
    wrong_spread: float
    """The spread of the best level that a picture of no enrolled label reaches."""
    confidence_weights: Sequence[float]
    """Of 1, the best level and its lead over the runner-up, in units of the wrong levels' spread."""
    pair_weights: Sequence[float]
    """Of 1 and a pair's level, in units of the different pairs' spread."""


@dataclass(frozen=True)
class WrongLevels:
    """What is known of the levels that should be rejected."""

    observed: Scores
    evidence: float
    """How many independent observations they are worth."""
    mean: float
    spread: float
    source: Source

    @classmethod
    def estimate(cls, observed: Scores, evidence: float, usual_spread: float, source: Source) -> "WrongLevels":
        variance = (evidence * observed.var() + _PRIOR_EVIDENCE * usual_spread**2) / (evidence - 1 + _PRIOR_EVIDENCE)
        return cls(np.sort(observed), evidence, float(observed.mean()), float(variance**0.5), source)

    @classmethod
    def assumed(cls, mean: float, spread: float) -> "WrongLevels":
        return cls(np.empty(0), 0, mean, spread, "model")

    def threshold(self, rate: float) -> float:
        """The level that this share of unknown pictures is expected to exceed.

        A bell curve gives it from thin evidence; the observed quantile takes over as its tail fills.
        """
        z = -NormalDist().inv_cdf(check_rate(rate))
        if not self.evidence:
            return self.mean + z * self.spread
        # Widened to Student's t (Cornish-Fisher), since the mean and the spread are themselves estimates.
        t = z + (z**3 + z) / (4 * (self.evidence - 1 + _PRIOR_EVIDENCE))
        modelled = self.mean + t * self.spread * (1 + 1 / self.evidence) ** 0.5
        observed = np.quantile(self.observed, min(1, (1 - rate) * (1 + 1 / self.evidence)))
        trust = self.evidence * rate / (self.evidence * rate + 1)
        return float(trust * observed + (1 - trust) * modelled)

    def is_rough(self, rate: float) -> bool:
        return self.evidence * rate < _FIRM_AT[self.source] - 1e-9

    def standardised(self, levels: Scores) -> Scores:
        return (levels - self.mean) / self.spread


@dataclass(frozen=True)
class Calibration:
    wrong: WrongLevels
    weights: Sequence[float]

    def features(self, best: Scores, runner_up: Scores | None) -> Scores:
        """With one label there is no runner-up, and a typical wrong level stands in."""
        standing = self.wrong.standardised(best)
        lead = standing - (0 if runner_up is None else self.wrong.standardised(runner_up))
        # Squashed, so that neither can make up for any lack of the other.
        return np.stack([np.ones_like(best), 6 * np.arcsinh(standing / 6), np.log1p(np.maximum(lead, 0))], axis=1)

    def confidence(self, best: Scores, runner_up: Scores | None) -> Scores:
        return sigmoid(self.features(best, runner_up) @ np.asarray(self.weights))

    def refitted(self, best: Scores, runner_up: Scores | None, is_right: NDArray[np.bool_]) -> "Calibration":
        return replace(self, weights=fit_logistic(self.features(best, runner_up), is_right, self.weights))


def check_rate(rate: float) -> float:
    if not isinstance(rate, float | np.floating) or not 0 < rate < 1:
        raise InputError(f"The false-accept rate is {rate!r}; it must lie between 0 and 1. For 5%, give 0.05.")
    return float(rate)


def sigmoid(logits: Scores) -> Scores:
    return np.exp(-np.logaddexp(0, -logits))


def fit_logistic(features: Scores, outcomes: NDArray[np.bool_], prior: Sequence[float]) -> list[float]:
    """Logistic regression drawn towards `prior`, so that a few pictures, or all of one outcome, still give a sane fit.

    Weights after the first stay positive: a higher score never lowers the confidence.
    """
    start = np.array(prior, float)
    pull = np.diag([0.25] + [1.0] * (len(start) - 1))
    weights = start
    for _ in range(50):
        chances = sigmoid(features @ weights)
        slope = features.T @ (chances - outcomes) + pull @ (weights - start)
        curvature = (features.T * (chances * (1 - chances))) @ features + pull
        is_free = np.hstack([True, (weights[1:] > 0.05) | (slope[1:] < 0)])
        step = np.zeros_like(weights)
        step[is_free] = np.linalg.solve(curvature[np.ix_(is_free, is_free)], slope[is_free])
        weights = weights - step / max(1, np.abs(step).max())
        weights[1:] = np.maximum(weights[1:], 0.05)
    return [round(float(weight), 6) for weight in weights]
