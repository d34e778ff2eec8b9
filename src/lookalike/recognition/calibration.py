"""From scores to decisions: a threshold for a false-accept rate, and the chance of being right.

Everything here works on levels: scores stretched over the whole number line by `Head.unbounded`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.arrays import Scores, Vectors
from lookalike.errors import InputError

DEFAULT_FALSE_ACCEPT_RATE = 0.05
Source: TypeAlias = Literal["model", "gallery", "tuned", "unlabelled", "calibration"]

_LOWEST_RATE = 1e-9
_PRIOR_EVIDENCE = 4  # the model's default spread counts as this many observations
_MEAN_DOUBT = 2.5  # 1 for independent draws; labels that are scored against each other are not
# Expected false accepts among the evidence that make a threshold firm. Stand-ins need more than real unknowns.
_FIRM_AT = {"model": np.inf, "gallery": 5, "tuned": np.inf, "unlabelled": np.inf, "calibration": 2}


@dataclass(frozen=True)
class Defaults:
    """A model's own calibration, for where a gallery has too little evidence."""

    pair_mean: float
    pair_spread: float
    """The level of a pair of pictures of different labels."""
    wrong_spread: float
    """The spread of the best level that a picture of no enrolled label reaches."""
    confidence_weights: Sequence[float]
    """Of 1, `Calibration.standing`, and the penalty for a near tie."""
    pair_weights: Sequence[float]
    """Of 1 and a pair's level, in units of the different pairs' spread."""
    stand_ins: Vectors | None = field(default=None, compare=False, repr=False)
    """Stand-ins for unknown pictures, from an encoder that was tuned to keep a gallery's own examples apart."""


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

    def or_stricter(self, stand_ins: Scores, usual_spread: float) -> "WrongLevels":
        """Take a tuned model's stand-ins where they score higher. Against labels of another kind, they do not."""
        if stand_ins.mean() < self.mean:
            return replace(self, source="tuned")
        return self.estimate(stand_ins, min(max(self.evidence, 1), len(stand_ins)), usual_spread, "tuned")

    def threshold(self, rate: float) -> float:
        """The level that this share of unknown pictures is expected to exceed.

        A bell curve gives it from thin evidence; the observed quantile takes over as its tail fills.
        """
        z = -NormalDist().inv_cdf(check_rate(rate))
        if not self.evidence:
            return self.mean + z * self.spread
        # Widened to Student's t (Cornish-Fisher), since the mean and the spread are themselves estimates.
        t = z + (z**3 + z) / (4 * (self.evidence - 1 + _PRIOR_EVIDENCE))
        modelled = self.mean + t * self.spread * (1 + _MEAN_DOUBT / self.evidence) ** 0.5
        observed = np.quantile(self.observed, min(1, (1 - rate) * (1 + 1 / self.evidence)))
        trust = 1 - 1 / (1 + (self.evidence * rate) ** 2)
        return float(trust * observed + (1 - trust) * modelled)

    def is_rough(self, rate: float) -> bool:
        return self.evidence * rate < _FIRM_AT[self.source] - 1e-9

    def standardised(self, levels: Scores) -> Scores:
        return (levels - self.mean) / self.spread


@dataclass(frozen=True)
class Calibration:
    wrong: WrongLevels
    weights: Sequence[float]

    @classmethod
    def by_default(cls, wrong: WrongLevels, defaults: Defaults) -> "Calibration":
        bias, slope, tie_penalty = defaults.confidence_weights
        return cls(wrong, (bias, slope, slope, slope, tie_penalty))

    def standing(self, best: Scores) -> Scores:
        """How far a level stands above the wrong ones, with diminishing returns."""
        return 6 * np.arcsinh(self.wrong.standardised(best) / 6)

    def features(self, best: Scores, runner_up: Scores | None) -> Scores:
        """1, the standing in three stretches (so that real pictures can bend the curve), and a near tie's penalty."""
        standing = self.standing(best)
        stretches = np.minimum(standing, 0), standing.clip(0, 2), np.maximum(standing - 2, 0)
        return np.stack([np.ones_like(best), *stretches, -np.exp(-4 * self._lead(best, runner_up))], axis=1)

    def confidence(self, best: Scores, runner_up: Scores | None) -> Scores:
        # However high they score, two labels that tie are each right half the time at most.
        return sigmoid(
            np.minimum(self.features(best, runner_up) @ np.asarray(self.weights), 4 * self._lead(best, runner_up))
        )

    def _lead(self, best: Scores, runner_up: Scores | None) -> Scores:
        return np.full_like(best, np.inf) if runner_up is None else (best - runner_up) / self.wrong.spread

    def refitted(self, best: Scores, runner_up: Scores | None, is_right: NDArray[np.bool_]) -> "Calibration":
        return replace(self, weights=fit_logistic(self.features(best, runner_up), is_right, self.weights))


def check_rate(rate: float) -> float:
    if not isinstance(rate, float | np.floating) or not _LOWEST_RATE <= rate < 1:
        raise InputError(
            f"The false-accept rate is {rate!r}; it must lie between {_LOWEST_RATE:g} and 1. For 5%, give 0.05."
        )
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
