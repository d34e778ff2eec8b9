"""From the scores of good pictures, each held out in turn, to a scale of heat and a threshold.

A scale's level is its highest distance over the root of its typical one. That is about the same for sound parts of
any kind, so even one good picture has a usable threshold. `benchmarks/inspection.py tuning` prints the constants.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lookalike.core.arrays import Indices, Scores
from lookalike.core.text import counted
from lookalike.inspection.records import Limit

USUAL_LEVEL, SETTLED_LEVEL = 2.88, 2.72  # of a sound part beside one good picture, and beside eight
USUAL_SPREAD = 0.06  # of the logarithms of sound parts' levels
_LONE_SPREAD = 0.065  # the same beside one good picture, which may itself be an odd one
_LEAST_LEVEL = 0.75  # times the usual
_LEVEL_EVIDENCE, _SPREAD_EVIDENCE = 8, 16  # the usual level and spread count as this many pictures
_BY_CHANCE = 0.04  # in logarithms: a level this near the usual differs by chance, and one twice as far does not
_PRIOR_DEGREES = 16
_DETAIL_LEVEL = 1.15  # times the usual: less blur, and many more patches to take the highest of
_LEAST_TYPICAL, _MOST_TYPICAL = 2.8, 6.0  # distances: below the first all is noise, and above the second another thing
_TYPICAL_MARGIN = 1.15
_OUTLYING = 3.0  # spreads above the median
_FIRM_AT = 2  # expected false alarms among the good pictures
_MIXED = (
    "The threshold is rough: the good pictures are so unlike each other that even another thing may pass. "
    "Take them with one camera and light, and add a second picture of each variant."
)


@dataclass(frozen=True, eq=False)
class Calibration:
    ceilings: Scores
    """For each scale, the highest typical distance that a sound part has."""
    centres: Scores
    """For each scale, a sound part's level."""
    scores: Scores
    """Of the held-out pictures. Empty if there is only one."""

    @classmethod
    def usual(cls, scales: int) -> Self:
        return cls(np.full(scales, _MOST_TYPICAL), USUAL_LEVEL * _DETAIL_LEVEL ** np.arange(scales), np.empty(0))

    @classmethod
    def fit(cls, peaks: Scores, typicals: Scores) -> Self:
        """Both are `[pictures, scales]`, with NaN where a picture is too small to have a scale."""
        usual = cls.usual(peaks.shape[1])
        ceilings, centres, levels = usual.ceilings.copy(), usual.centres.copy(), np.zeros(peaks.shape)
        for scale, has_it in enumerate(np.isfinite(peaks).T):
            if has_it.any():
                own = typicals[has_it, scale]
                ceilings[scale] = _TYPICAL_MARGIN * max(np.quantile(own, 0.75), _LEAST_TYPICAL)
                levels[has_it, scale] = peaks[has_it, scale] / _divisor(own, ceilings[scale])
                # Near-copies of one picture are closer than any new part will be.
                centres[scale] = max(np.median(levels[has_it, scale]), _LEAST_LEVEL * usual.centres[scale])
        return cls(ceilings, centres, (levels / centres).max(1))

    def divisor(self, scale: int, typical: float) -> float:
        """What turns a scale's distances into heat."""
        return float(self.centres[scale] * _divisor(np.array(typical), self.ceilings[scale]))

    def limit(self, rate: float) -> Limit:
        from scipy.special import stdtrit

        count = max(1, len(self.scores))
        if count == 1:
            log_score = _LONE_SPREAD * stdtrit(_PRIOR_DEGREES, 1 - rate)
        else:
            # A lone variant, or a false alarm that was added as good, has no match left when it is held out.
            logs = np.minimum(self._logs, self._outlying)
            variance = (count * logs.var() + _SPREAD_EVIDENCE * USUAL_SPREAD**2) / (count - 1 + _SPREAD_EVIDENCE)
            spread = np.sqrt(variance * (1 + 1 / count))
            log_score = self._towards_usual(logs.mean()) + spread * stdtrit(count + _PRIOR_DEGREES, 1 - rate)
            # The observed quantile takes over as the good pictures come to show it.
            trust = np.clip((count * rate - 1) / (2 * _FIRM_AT), 0, 1)
            log_score += trust * (np.quantile(self._logs, 1 - rate, method="weibull") - log_score)
        wanted = int(np.ceil(_FIRM_AT / rate - 1e-9))
        is_mixed = bool(self.ceilings[0] > _TYPICAL_MARGIN * _MOST_TYPICAL)
        note = _MIXED if is_mixed else _note(rate, count, wanted)
        return Limit(rate, float(np.exp(log_score)), count < wanted or is_mixed, count, note)

    def outliers(self) -> Indices:
        """The held-out pictures that stand far above the others, worst first. Of two, neither can be blamed."""
        if len(self.scores) < 3:
            return np.empty(0, int)
        order = np.argsort(-self.scores, kind="stable")
        return order[self._logs[order] > self._outlying]

    def _towards_usual(self, log_score: float) -> float:
        """The mean of a few pictures errs by more than most kinds of part differ. Only the glance's is known."""
        if len(self.centres) > 1:
            return log_score
        count = len(self.scores)
        usual = np.interp(np.log2(count), [0, 3], [USUAL_LEVEL, SETTLED_LEVEL])
        gap = np.log(usual / self.centres[0]) - log_score
        is_usual = np.clip(2 - abs(gap) / _BY_CHANCE, 0, 1)
        return float(log_score + is_usual * gap * _LEVEL_EVIDENCE / (count + _LEVEL_EVIDENCE))

    @property
    def _logs(self) -> Scores:
        return np.log(np.maximum(self.scores, np.exp(-2 * USUAL_SPREAD)))

    @property
    def _outlying(self) -> float:
        middle = np.median(self._logs)
        return float(middle + _OUTLYING * max(USUAL_SPREAD, 1.48 * np.median(abs(self._logs - middle))))


def _divisor(typical: Scores, ceiling: float) -> Scores:
    """A part that differs a little everywhere is forgiven part of that. Past the ceiling, it counts against it."""
    typical = np.maximum(typical, _LEAST_TYPICAL)
    return np.sqrt(np.minimum(typical, ceiling**2 / typical))


def _note(rate: float, count: int, wanted: int) -> str:
    if count >= wanted:
        return f"The threshold rests on {counted(count, 'good picture')}, each scored against the others."
    basis = (
        "one good picture, it is a guess from other kinds of part"
        if count == 1
        else f"{count} good pictures, it is an estimate"
    )
    return (
        f"The threshold is rough: with {basis}, and false alarms may be far from {100 * rate:g}%. "
        f"It is firm from {wanted:,} good pictures of different parts."
    )
