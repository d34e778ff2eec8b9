"""Decide whether two pictures are of one kind."""

import numpy as np

from lookalike.arrays import Scores, Vectors
from lookalike.recognition.calibration import Defaults, WrongLevels, sigmoid
from lookalike.recognition.heads import Examples, Head
from lookalike.recognition.rehearsal import evidence_in
from lookalike.results import Verification

_MOST_ROWS = 400


class Verifier:
    """Its threshold comes from the pairs of different labels among `examples`, or else from the model's default."""

    def __init__(self, head: Head, defaults: Defaults, examples: Examples | None = None) -> None:
        self.head, self.defaults = head, defaults
        self.wrong = WrongLevels.assumed(defaults.pair_mean, defaults.pair_spread)
        sample = examples.sample(_MOST_ROWS) if examples else None
        if sample and len(sample.counts) > 1:
            levels, is_same = pair_levels(head, sample)
            spread = defaults.pair_spread
            self.wrong = WrongLevels.estimate(levels[~is_same], evidence_in(sample.counts), spread, "gallery")
            if defaults.stand_ins is not None:
                scores = head.compare(defaults.stand_ins, sample.vectors).ravel()
                self.wrong = self.wrong.or_stricter(head.unbounded(scores), spread)

    def verify(self, first: Vectors, second: Vectors, false_accept_rate: float) -> Verification:
        """Both orders are averaged, since a learned head need not be symmetric."""
        score = (self.head.compare(first[None], second[None]) + self.head.compare(second[None], first[None]))[0] / 2
        return Verification(
            same=bool(self.accepts(score, false_accept_rate)[0]),
            score=round(float(score[0]), 6),
            confidence=round(float(self.chance_of_same(score)[0]), 6),
            rough=self.wrong.is_rough(false_accept_rate),
        )

    def chance_of_same(self, scores: Scores) -> Scores:
        """For pairs that were as likely to be the same as not."""
        bias, slope = self.defaults.pair_weights
        return sigmoid(bias + slope * self.wrong.standardised(self.head.unbounded(scores)))

    def accepts(self, scores: Scores, false_accept_rate: float) -> np.ndarray:
        return self.head.unbounded(scores) > self.wrong.threshold(false_accept_rate)


def pair_levels(head: Head, examples: Examples) -> tuple[Scores, np.ndarray]:
    """The level of every pair of examples, and whether the two share a label."""
    scores = head.compare(examples.vectors, examples.vectors)
    first, second = np.triu_indices(len(scores), 1)
    return head.unbounded((scores + scores.T)[first, second] / 2), examples.labels[first] == examples.labels[second]
