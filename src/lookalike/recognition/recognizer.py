"""Fit a head and its calibration to examples, then decide."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike.arrays import Indices, Scores, Vectors, best_first
from lookalike.recognition.calibration import DEFAULT_FALSE_ACCEPT_RATE, Calibration, Defaults, Source, WrongLevels
from lookalike.recognition.heads import Examples, Head, Scorer
from lookalike.recognition.heads.pile import FEWEST_PICTURES
from lookalike.recognition.heads.pile import Pile as Pool
from lookalike.recognition.rehearsal import best_of_others, best_wrong_scores, best_wrong_scores_in_pool, evidence_in

_ENOUGH_UNKNOWNS = 10


def _no_vectors() -> Vectors:
    return np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class References:
    """Real pictures that are not examples, but show what the camera will bring."""

    known: Vectors = field(default_factory=_no_vectors)
    known_labels: Sequence[Any] | NDArray[Any] = ()
    unknown: Vectors = field(default_factory=_no_vectors)
    unlabelled: Vectors = field(default_factory=_no_vectors)


@dataclass(frozen=True)
class Decisions:
    """One row a query."""

    labels: Indices
    """`[Q, top]`, best first: positions in the scorer's `examples.names`."""
    scores: Scores
    confidence: Scores
    accepted: NDArray[np.bool_]


class Recognizer:
    def __init__(
        self, head: Head, defaults: Defaults, examples: Examples, references: References | None = None
    ) -> None:
        self.head, self.defaults, self.examples = head, defaults, examples
        self.references = references or References()
        unlabelled = self.references.unlabelled
        can_adapt = head.kind == "adaptive" and len(unlabelled) >= FEWEST_PICTURES and len(examples.counts) > 1
        self.pool = Pool.beside(examples, unlabelled) if can_adapt else None
        self.scorer: Scorer = head.fit(examples, pile=unlabelled)

    def decide(
        self, queries: Vectors, *, top: int = 3, false_accept_rate: float | None = DEFAULT_FALSE_ACCEPT_RATE
    ) -> Decisions:
        """A rate of None accepts every best candidate."""
        return self.judge(self.scorer.scores(queries), top, false_accept_rate)

    def judge(self, scores: Scores, top: int, false_accept_rate: float | None) -> Decisions:
        labels = best_first(scores, top)
        best, runner_up = top_two(self.head, scores)
        threshold = -np.inf if false_accept_rate is None else self.calibration.wrong.threshold(false_accept_rate)
        confidence = self.calibration.confidence(best, runner_up)
        return Decisions(labels, np.take_along_axis(scores, labels, 1), confidence, best > threshold)

    @cached_property
    def calibration(self) -> Calibration:
        """Fitted on first use, since ranking alone does not need it."""
        references = self.references
        unknown = self._leaders(references.unknown)[1] if len(references.unknown) else np.empty((0, 2))
        calibration = Calibration.by_default(self._wrong_levels(unknown[:, 0]), self.defaults)
        if not len(references.known):
            return calibration
        names, known = self._leaders(references.known)
        is_right = np.hstack([names == np.array(references.known_labels, object), np.zeros(len(unknown), bool)])
        return calibration.refitted(*top_two(self.head, np.vstack([known, unknown[:, : known.shape[1]]])), is_right)

    def _wrong_levels(self, real: Scores) -> WrongLevels:
        """Take the most direct evidence that there is enough of. `real` holds real unknown pictures' best scores."""
        references, is_lone = self.references, len(self.examples.counts) == 1
        spread = self.defaults.pair_spread if is_lone else self.defaults.wrong_spread
        levels = self.head.unbounded(real)
        if len(real) >= _ENOUGH_UNKNOWNS:
            return WrongLevels.estimate(levels, len(real), spread, "calibration")
        if is_lone:  # there is no other label to rehearse with
            return WrongLevels.assumed(max(self.defaults.pair_mean, levels.mean() if len(real) else -np.inf), spread)
        source: Source = "gallery"
        if len(references.known) >= _ENOUGH_UNKNOWNS:
            known = Examples.group(references.known, references.known_labels)
            scores, evidence = self._best_of_others(known), evidence_in(known.counts)
        elif self.pool and self.pool.is_other_camera:
            (scores, evidence), source = best_wrong_scores_in_pool(self.head, self.scorer, self.pool), "unlabelled"
        else:
            scores, evidence = self._rehearse()
        rehearsed = np.hstack([self.head.unbounded(scores), levels])
        wrong = WrongLevels.estimate(rehearsed, evidence + len(real), spread, source)
        if (stand_ins := self.defaults.stand_ins) is None:
            return wrong
        return wrong.or_stricter(np.hstack([self.head.unbounded(self._leaders(stand_ins)[1][:, 0]), levels]), spread)

    def _leaders(self, queries: Vectors) -> tuple[NDArray[Any], Scores]:
        """Each query's best label, and its best two scores."""
        scores = self.scorer.scores(queries)
        order = best_first(scores, 2)
        return self.examples.names[order[:, 0]], np.take_along_axis(scores, order, 1)

    def _best_of_others(self, probes: Examples) -> Scores:
        return best_of_others(self.scorer, probes)

    def _rehearse(self) -> tuple[Scores, float]:
        return best_wrong_scores(self.head, self.scorer, self.pool)


def top_two(head: Head, scores: Scores) -> tuple[Scores, Scores | None]:
    levels = head.unbounded(np.take_along_axis(scores, best_first(scores, 2), 1))
    return levels[:, 0], levels[:, 1] if scores.shape[1] > 1 else None
