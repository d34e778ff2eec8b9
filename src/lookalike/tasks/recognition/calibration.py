"""From the judge's log-odds to a threshold for a false-accept rate, and to the chance of being right.

The judge's own table suits a usual gallery. Pictures that should be rejected move it to suit this one.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Scores
from lookalike.errors import InputError
from lookalike.tasks.recognition.judge import Judge, LabelsAre

DEFAULT_FALSE_ACCEPT_RATE = 0.05
Source: TypeAlias = Literal["model", "gallery", "tuned", "unlabelled", "calibration"]

_LOWEST_RATE = 1e-9
_PROBES_PER_UNKNOWN = 2.5  # probes only imitate unknown pictures, so a firm threshold takes more of them
_FIRM_AT = 2  # false accepts expected among the evidence
_REFERENCE_RATE = 0.1
_LOOK_ENROLLED = 1 / 3  # of the "unknown" pictures, accepted without them


@dataclass(frozen=True)
class Impostors:
    """The log-odds of pictures that should be rejected."""

    log_odds: Scores
    weight: float
    """Between 0 and 1, against what was believed without them."""

    def threshold(self, rate: float, tail: float) -> float:
        """The order statistic that holds the rate on average. Past the second highest, an exponential tail goes on."""
        count = len(self.log_odds)
        seen = max(rate, min(2 / (count + 1), 0.5))
        return float(np.quantile(self.log_odds, 1 - seen, method="weibull") + tail * np.log(seen / rate))


@dataclass(frozen=True)
class Calibration:
    judge: Judge
    labels: int
    labels_are: LabelsAre | None
    source: Source
    probes: Impostors
    """Enrolled things, judged as if their labels were not, or a tuned model's stand-ins."""
    probe_evidence: float
    """How many independent pictures they are worth."""
    unknown: Impostors
    """Real unknown pictures."""
    line: tuple[float, float] | None = None
    """Bias and slope from log-odds to confidence, where known pictures have given them."""

    def threshold(self, rate: float) -> float:
        """Return the log-odds that this share of unknown pictures is expected to exceed."""
        level = self.judge.threshold(check_rate(rate), self.labels, self.labels_are)
        for impostors in (self.probes, self.unknown):
            if impostors.weight:
                level += impostors.weight * (impostors.threshold(rate, self.judge.tail) - level)
        return level

    def confidence(self, log_odds: Scores) -> Scores:
        bias, slope = self._line
        return sigmoid(bias + slope * log_odds)

    @property
    def evidence(self) -> float:
        return len(self.unknown.log_odds) + self.probe_evidence * (self.source != "calibration")

    def is_rough(self, rate: float) -> bool:
        probes = self.probe_evidence * self.probes.weight / _PROBES_PER_UNKNOWN * (self.source == "gallery")
        return max(len(self.unknown.log_odds), probes) * rate < _FIRM_AT - 1e-9 or self.share_like_enrolled > 0.5

    def unknown_needed(self, rate: float) -> int:
        """Return how many more real unknown pictures would make the threshold firm."""
        return max(0, int(np.ceil(_FIRM_AT / rate - 1e-9)) - len(self.unknown.log_odds))

    @cached_property
    def share_like_enrolled(self) -> float:
        """The share of the unknown pictures that would be accepted without them, if it is suspiciously high."""
        if len(self.unknown.log_odds) < 3:
            return 0.0
        without = replace(self, unknown=no_impostors()).threshold(DEFAULT_FALSE_ACCEPT_RATE)
        share = float(np.mean(self.unknown.log_odds > without))
        return share if share >= _LOOK_ENROLLED else 0.0

    def refitted(self, log_odds: Scores, is_right: NDArray[np.bool_]) -> "Calibration":
        """Platt scaling, drawn towards the present line so that a few pictures, or all of one outcome, do no harm."""
        from scipy.optimize import minimize

        start, pull = np.array(self._line), np.array([0.5, 2.0])

        def loss(line: Scores) -> float:
            logits = line[0] + line[1] * log_odds
            return float((np.logaddexp(0, logits) - is_right * logits).sum() + pull @ (line - start) ** 2 / 2)

        bias, slope = minimize(loss, start, bounds=[(None, None), (0.2, None)]).x.round(6).tolist()
        return replace(self, line=(bias, slope))

    def arrays(self) -> dict[str, Any]:
        """What `restored` takes."""
        numbers = [self.labels, self.probes.weight, self.probe_evidence, self.unknown.weight, *(self.line or ())]
        return {
            "source": np.array(self.source),
            "probes": self.probes.log_odds,
            "unknown": self.unknown.log_odds,
            "numbers": np.array(numbers),
        }

    @classmethod
    def restored(cls, judge: Judge, labels_are: LabelsAre | None, arrays: dict[str, Any]) -> "Calibration":
        labels, probe_weight, evidence, unknown_weight, *line = arrays["numbers"].tolist()
        probes, unknown = Impostors(arrays["probes"], probe_weight), Impostors(arrays["unknown"], unknown_weight)
        source = arrays["source"].item()
        return cls(judge, int(labels), labels_are, source, probes, evidence, unknown, tuple(line) or None)

    @cached_property
    def _line(self) -> tuple[float, float]:
        """Where unknown pictures score higher than usual, a match is that much less sure."""
        usual = self.judge.threshold(_REFERENCE_RATE, self.labels)
        return self.line or (usual - self.threshold(_REFERENCE_RATE), 1.0)


def no_impostors() -> Impostors:
    return Impostors(np.empty(0), 0.0)


def trust_in(evidence: float, half_at: float) -> float:
    """Return the weight of this many observations: a half at `half_at`, and nearly all at a few times that."""
    return evidence**2 / (evidence**2 + half_at**2)


def score_of(log_odds: Scores | float) -> Scores:
    """Return the score that users see, between -1 and 1. A best candidate's is compared with the threshold's."""
    return np.tanh(np.asarray(log_odds) / 8).round(6)


def check_rate(rate: float) -> float:
    if not isinstance(rate, float | np.floating) or not _LOWEST_RATE <= rate < 1:
        raise InputError(
            f"The false-accept rate is {rate!r}; it must lie between {_LOWEST_RATE:g} and 1. For 5%, give 0.05."
        )
    return float(rate)


def sigmoid(logits: Scores) -> Scores:
    return np.exp(-np.logaddexp(0, -logits))
