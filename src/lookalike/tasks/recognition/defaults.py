"""A model's default calibration: the scale on which the judge reads its scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lookalike.core.arrays import Scores, Vectors
from lookalike.errors import InputError
from lookalike.tasks.recognition.heads import Examples, Head

_MOST_PAIRED = 400


@dataclass(frozen=True)
class Defaults:
    pair_mean: float
    pair_spread: float
    """The mean and deviation of `Head.unbounded` scores, over pairs of pictures of different labels."""
    stand_ins: Vectors | None = field(default=None, compare=False, repr=False)
    """Stand-ins for unknown pictures, from an encoder that was tuned to keep a gallery's own examples apart."""


def measure_defaults(head: Head, sets: Sequence[Examples]) -> Defaults:
    """Return the scale of a head's scores, averaged over sets of labelled vectors.

    Args:
        head: The model's.
        sets: One for each domain. Pairs are taken within a set.
    """
    if any(len(examples.counts) < 2 for examples in sets):
        raise InputError("A default calibration needs pictures of at least 2 labels.")
    levels = [_different_pairs(head, examples.sample(_MOST_PAIRED)) for examples in sets]
    mean, spread = np.mean([(each.mean(), each.std()) for each in levels], axis=0).tolist()
    return Defaults(mean, max(spread, 1e-3))


def _different_pairs(head: Head, examples: Examples) -> Scores:
    scores = head.compare(examples.vectors, examples.vectors)
    return head.unbounded((scores + scores.T)[examples.labels[:, None] < examples.labels] / 2)
