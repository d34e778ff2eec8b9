"""From scores that should stay below a threshold to the threshold that a given share of them exceeds.

Recognition gives it the scores of unknown pictures, and inspection those of good parts.
"""

import math

import numpy as np

from lookalike.core.arrays import Scores
from lookalike.errors import InputError

DEFAULT_RATE = 0.05
_LOWEST_RATE = 1e-9
_FIRM_AT = 2  # errors expected among the scores


def threshold_for(rate: float, scores: Scores, *, prior: float, prior_weight: float, tail: float) -> float:
    """Return the scores' upper quantile, drawn towards a prior threshold while they are few.

    Args:
        rate: The share of such scores that may exceed it.
        scores: Observed on pictures that were not fitted on. There may be none.
        prior: The threshold for this rate without any scores.
        prior_weight: The number of scores that count as much as the prior.
        tail: The rise that divides the rate by e. It extends the quantile past the second highest score.
    """
    if not (count := len(scores)):
        return prior
    seen = max(rate, min(_FIRM_AT / (count + 1), 0.5))
    observed = np.quantile(scores, 1 - seen, method="weibull") + tail * math.log(seen / rate)
    return float(prior + (observed - prior) * count**2 / (count**2 + prior_weight**2))


def needed_for(rate: float) -> int:
    """Return how many scores make the threshold for a rate firm."""
    return math.ceil(_FIRM_AT / rate - 1e-9)


def check_rate(rate: float, name: str = "false-accept rate") -> float:
    if not isinstance(rate, float | np.floating) or not _LOWEST_RATE <= rate < 1:
        raise InputError(f"The {name} is {rate!r}; it must lie between {_LOWEST_RATE:g} and 1. For 5%, give 0.05.")
    return float(rate)


def sigmoid(logits: Scores) -> Scores:
    return np.exp(-np.logaddexp(0, -logits))
