"""From log-odds to a threshold for a false-accept rate, and to the chance of being right.

The profile's thresholds suit a usual gallery. Pictures that should be rejected move them to suit this one.
"""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lookalike.core.arrays import Scores
from lookalike.core.calibration import DEFAULT_RATE, needed_for, sigmoid, threshold_for
from lookalike.models.decisions import RATES, DecisionProfile

LabelsAre: TypeAlias = Literal["individuals", "kinds"]

PLAUSIBLE_RATE = 0.25
_UNKNOWN_PRIOR = 4  # so many real unknown pictures count as much as the profile
_PROBES_PER_UNKNOWN = 2.5  # probes only imitate unknown pictures, so a firm threshold takes more of them
_REFERENCE_RATE = 0.1
_LOOK_ENROLLED = 1 / 3


def _none() -> Scores:
    return np.empty(0)


@dataclass(frozen=True)
class Calibration:
    """The arrays hold the log-odds of pictures that should be rejected."""

    offset: float = 0.0
    """Added to the profile's thresholds, by what the labels are said to be."""
    probes: Scores = field(default_factory=_none)
    """Enrolled things, with their own labels passed over."""
    probe_prior: float = 1.0
    """So many probes count as much as the profile."""
    stand_ins: Scores = field(default_factory=_none)
    """A tuned model's. Against labels of another domain they score low, so they can only raise the threshold."""
    unknown: Scores = field(default_factory=_none)
    """Real unknown pictures."""
    outdated: int = 0
    """How many more of those are left out, since they are like a label that was taught after them."""
    bias: float = 0.0
    slope: float = 1.0
    """With `bias`, the line from log-odds to the confidence's logit."""

    def threshold(self, profile: DecisionProfile, rate: float) -> float:
        """Return the log-odds that this share of unknown pictures is expected to exceed."""
        odds, tabled = np.log(1 / rate - 1), np.log(1 / np.array(RATES) - 1)
        beyond, tail = odds - np.clip(odds, tabled[0], tabled[-1]), profile.tail
        level = float(np.interp(odds, tabled, profile.thresholds) + tail * beyond + self.offset)
        level = threshold_for(rate, self.probes, prior=level, prior_weight=self.probe_prior, tail=tail)
        level = max(level, threshold_for(rate, self.stand_ins, prior=level, prior_weight=0, tail=tail))
        return threshold_for(rate, self.unknown, prior=level, prior_weight=_UNKNOWN_PRIOR, tail=tail)

    def rise(self, profile: DecisionProfile) -> float:
        """Return how far the threshold lies above that of a usual gallery."""
        return self.threshold(profile, _REFERENCE_RATE) - Calibration().threshold(profile, _REFERENCE_RATE)

    def confidence(self, log_odds: Scores) -> Scores:
        return sigmoid(self.bias + self.slope * log_odds)

    def is_rough(self, profile: DecisionProfile, rate: float) -> bool:
        probes = len(self.probes) / _PROBES_PER_UNKNOWN * (len(self.probes) > 2 * self.probe_prior)
        return max(len(self.unknown), probes) < needed_for(rate) or self.share_like_enrolled(profile) > 0.5

    def share_like_enrolled(self, profile: DecisionProfile) -> float:
        """The share of the unknown pictures that would be accepted without them, if it is suspiciously high."""
        if len(self.unknown) < 3:
            return 0.0
        share = float(np.mean(self.unknown > replace(self, unknown=_none()).threshold(profile, DEFAULT_RATE)))
        return share if share >= _LOOK_ENROLLED else 0.0

    def refitted(self, log_odds: Scores, is_right: NDArray[np.bool_]) -> "Calibration":
        """Platt scaling, drawn towards the present line so that a few pictures, or all of one outcome, do no harm."""
        from scipy.optimize import minimize

        start, pull = np.array([self.bias, self.slope]), np.array([0.5, 2.0])

        def loss(line: Scores) -> float:
            logits = line[0] + line[1] * log_odds
            return float((np.logaddexp(0, logits) - is_right * logits).sum() + pull @ (line - start) ** 2 / 2)

        bias, slope = minimize(loss, start, bounds=[(None, None), (0.2, None)]).x.round(6).tolist()
        return replace(self, bias=bias, slope=slope)


def score_of(log_odds: Scores | float) -> Scores:
    """Return the score that users see, between -1 and 1. A best candidate's is compared with the threshold's."""
    return np.tanh(np.divide(log_odds, 8)).round(6)


def log_odds_of(scores: ArrayLike) -> Scores:
    return 8 * np.arctanh(np.clip(np.asarray(scores), -0.999999, 0.999999))
