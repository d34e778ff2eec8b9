"""From the scores of good parts, each held out in turn, to a threshold. Such scores are close to log-normal."""

import numpy as np

from lookalike.core.arrays import Indices, Scores
from lookalike.core.calibration import threshold_for

_PRIOR_COUNT = 24  # the usual spread counts as much as that of this many pictures
_EVEN_AT = 30  # pictures, whose own quantile counts as much as the log-normal one
_OUTLYING = 3.0  # spreads above the median


def threshold(held_out: Scores, spread: float, rate: float) -> float:
    """Return the score that this share of good parts exceeds.

    Args:
        held_out: Scores of good parts, typically 1. There may be none.
        spread: The usual standard deviation of their logarithms.
        rate: From 0 to 1.
    """
    from scipy.special import stdtrit

    logs, count = _logs(held_out, spread), len(held_out)
    deviations = stdtrit(count + _PRIOR_COUNT, 1 - rate)
    if not count:
        return float(np.exp(spread * deviations))
    # A lone variant, or a defective part among the good ones, has no match left when it is held out.
    logs = np.minimum(logs, _outlying(logs, spread)) if count < _EVEN_AT else logs
    usual = np.minimum(logs, _outlying(logs, spread))
    variance = (count * usual.var() + _PRIOR_COUNT * spread**2) / (count - 1 + _PRIOR_COUNT)
    log_normal = usual.mean() + np.sqrt(variance * (1 + 1 / count)) * deviations
    observed = threshold_for(rate, logs, prior=log_normal, prior_weight=_EVEN_AT, tail=np.sqrt(variance) / 2)
    # Near-copies of one picture are closer to each other than any new part will be.
    return float(np.exp(max(observed, spread * deviations * (1 if np.median(logs) < -spread else 0.5))))


def outliers(held_out: Scores, spread: float) -> Indices:
    """The good pictures that stand far above the others, worst first. Of two, neither can be blamed."""
    if len(held_out) < 3:
        return np.empty(0, int)
    logs = _logs(held_out, spread)
    order = np.argsort(-logs, kind="stable")
    return order[logs[order] > _outlying(logs, spread)]


def _logs(scores: Scores, spread: float) -> Scores:
    """Far below 1, a score says only that the part is a near-copy of another."""
    return np.log(np.maximum(scores, np.exp(-2 * spread)))


def _outlying(logs: Scores, spread: float) -> float:
    middle = np.median(logs)
    return float(middle + _OUTLYING * max(spread, 1.48 * np.median(abs(logs - middle))))
