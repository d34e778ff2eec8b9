"""Fit a head and a calibration to examples, then decide."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Scores, Vectors, best_first
from lookalike.tasks.recognition.calibration import (
    DEFAULT_FALSE_ACCEPT_RATE,
    Calibration,
    Impostors,
    Source,
    no_impostors,
    score_of,
    sigmoid,
    trust_in,
)
from lookalike.tasks.recognition.defaults import Defaults
from lookalike.tasks.recognition.heads import Examples, Head, Scorer
from lookalike.tasks.recognition.heads.pile import FEWEST_PICTURES, camera_gap
from lookalike.tasks.recognition.judge import Judge, LabelsAre, Neighbourhood, shipped_judge
from lookalike.tasks.recognition.probes import evidence_in, label_folds

_PILE_JUDGED = 400
_AT_ONCE = 256
PLAUSIBLE_RATE = 0.25
_MOST_ADAPTED = 1000
_PRESENT = (0.22, 0.35)  # the chance of being in a pile, which three labels in four reach, for no trust in it and full
_TIE_SHARPNESS = 20.0
# The judge was fitted on galleries of up to the first number of labels. At the second, probes alone set the threshold.
_PROBES_FROM, _PROBES_ALONE = 40, 300


def _no_vectors() -> Vectors:
    return np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class CalibrationSet:
    """What the user has said besides the examples: real pictures that show what the camera will bring."""

    known: Examples | None = None
    forged: Examples | None = None
    unknown: Vectors = field(default_factory=_no_vectors)
    unlabelled: Vectors = field(default_factory=_no_vectors)
    labels_are: LabelsAre | None = None


class Decisions(NamedTuple):
    """One row a query."""

    labels: Indices
    """`[Q, top]`, best first: positions in the scorer's `examples.names`."""
    scores: Scores
    """`[Q, top]`: the first from the judge, and the others as far behind it as the head puts them."""
    log_odds: Scores
    """That the first label is right."""
    confidence: Scores
    accepted: NDArray[np.bool_]
    plausible: NDArray[np.bool_]
    """Whether a much laxer rate would accept it."""


@dataclass(eq=False)
class Recognizer:
    """The head and the calibration are fitted on first use, since ranking alone does not need the second."""

    head: Head
    defaults: Defaults
    examples: Examples
    given: CalibrationSet = field(default_factory=CalibrationSet)
    augment: Callable[[], Examples | None] = lambda: None
    """Gives altered copies of lone examples, which show a fitted head what does not matter."""

    def decide(
        self,
        queries: Vectors,
        *,
        top: int = 3,
        false_accept_rate: float | None = DEFAULT_FALSE_ACCEPT_RATE,
        scorer: Scorer | None = None,
    ) -> Decisions:
        """Rank the labels for each query, and judge the best.

        Args:
            queries: `[Q, D]`.
            top: How many labels to give.
            false_accept_rate: None accepts every best label.
            scorer: In place of its own, for a shortlist of a large gallery's labels.
        """
        scorer = scorer or self.scorer
        scores = scorer.scores(queries)
        order = best_first(scores, max(top, 2))
        levels = self.head.unbounded(np.take_along_axis(scores, order, 1)) / self.defaults.pair_spread
        behind = levels[:, :1] - levels
        log_odds = self.log_odds(queries, scorer.examples, order[:, 0], scores)
        confidence = self.calibration.confidence(log_odds)
        if order.shape[1] > 1:  # however high they score, two labels that tie are each right half the time at most
            confidence = np.minimum(confidence, sigmoid(_TIE_SHARPNESS * behind[:, 1]))
        threshold = -np.inf if false_accept_rate is None else self.calibration.threshold(false_accept_rate)
        shown, plausible = score_of(log_odds[:, None] - behind[:, :top]), self.calibration.threshold(PLAUSIBLE_RATE)
        return Decisions(
            order[:, :top], shown, log_odds, confidence, shown[:, 0] > score_of(threshold), log_odds > plausible
        )

    def log_odds(self, queries: Vectors, examples: Examples, labels: Indices, scores: Scores) -> Scores:
        """Judge each query's match with one label. The arguments are those of `Neighbourhood.features`."""
        return self.judge.log_odds(self.neighbourhood.features(queries, examples, labels, scores))

    def best_matches(
        self, queries: Vectors, without: NDArray[Any] | None = None, scorer: Scorer | None = None
    ) -> tuple[NDArray[Any], Scores]:
        """Return each query's best label and its log-odds. `without` names a label for each to pass over."""
        names: list[NDArray[Any]] = [np.empty(0, object)]
        log_odds: list[Scores] = [np.empty(0)]
        for rows, each in self._blocks(queries, scorer):
            scores = each.scores(queries[rows])
            if without is not None:
                scores = np.where(without[rows, None] == each.examples.names, -np.inf, scores)
            names.append(each.examples.names[scores.argmax(1)])
            log_odds.append(self.log_odds(queries[rows], each.examples, scores.argmax(1), scores))
        return np.hstack(names), np.hstack(log_odds)

    def scorer_near(self, queries: Vectors, including: Any = None) -> Scorer:
        """Return a scorer that has the labels that might win for these queries, and the label `including`."""
        return self.scorer

    def refit(self, examples: Examples) -> Scorer:
        """Fit the head to some of the examples, on the scale of the whole."""
        augmented = self._augmented
        if augmented is not None:
            is_kept = np.isin(augmented.names, examples.names)[augmented.labels]
            augmented = augmented.where(is_kept) if is_kept.any() else None
        return self.head.fit(examples, like=self.scorer, pile=self.pile, augmented=augmented)

    def with_pile(self, vectors: Vectors) -> "Recognizer":
        """Return a recognizer that has also learned from these unlabelled pictures."""
        pile = np.vstack([self.given.unlabelled.reshape(-1, vectors.shape[1]), vectors])
        # Sorted by content and without repeats, so that their order does not matter.
        rows = {hashlib.sha256(vector.tobytes()).digest(): row for row, vector in enumerate(pile)}
        pile = pile[[rows[key] for key in sorted(rows)[:_MOST_ADAPTED]]]
        return replace(self, given=replace(self.given, unlabelled=pile))

    def arrays(self) -> dict[str, Any]:
        """Fit, and return all that was slow about it."""
        return {**self.scorer.arrays(), **self.calibration.arrays()}

    def restore(self, arrays: dict[str, Any]) -> None:
        """Take what `arrays` gave for the same examples, in place of fitting."""
        self.scorer = self.head.restore(self.examples, arrays)
        self.calibration = Calibration.restored(self.judge, self.given.labels_are, arrays)

    @property
    def label_count(self) -> int:
        return len(self.examples.counts)

    @property
    def pile(self) -> Vectors | None:
        return self.given.unlabelled if len(self.given.unlabelled) >= FEWEST_PICTURES else None

    @cached_property
    def judge(self) -> Judge:
        return shipped_judge(self.head.is_fitted, self.pile is not None)

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        if (pile := self.pile) is None:
            return Neighbourhood(self.head, self.defaults)
        judged = pile[:: -(-len(pile) // _PILE_JUDGED)]
        return Neighbourhood(self.head, self.defaults, judged, camera_gap(self.examples, judged))

    @cached_property
    def scorer(self) -> Scorer:
        scorer = self.head.fit(self.examples, pile=self.pile, augmented=self._augmented)
        if self.pile is None or not self.head.is_fitted or len(self.examples.counts) < 4:
            return scorer
        # Labels learn from the pile only if most seem to be in it. An absent one would adopt a stranger.
        names, log_odds = self.best_matches(self.pile, scorer=scorer)
        presence = np.zeros(len(self.examples.counts))
        np.maximum.at(presence, np.searchsorted(self.examples.names, names), sigmoid(log_odds))
        weight = float(np.interp(np.quantile(presence, 0.25), _PRESENT, (0, 1)))
        return scorer.refined(self.pile, weight) if weight else scorer

    @cached_property
    def calibration(self) -> Calibration:
        given, labels = self.given, self.label_count
        unknown = self.best_matches(given.unknown)[1]
        source: Source = "unlabelled" if self.pile is not None else "gallery" if labels > 1 else "model"
        real = Impostors(unknown, trust_in(len(unknown), 4))
        calibration = Calibration(self.judge, labels, given.labels_are, source, *self._probes(), real)
        if (stand_ins := self.defaults.stand_ins) is not None:
            # Against labels of another kind than the model was tuned on, its stand-ins score low and say nothing.
            tuned = replace(calibration, probes=Impostors(self.best_matches(stand_ins)[1], 1.0))
            stricter = max(calibration, tuned, key=lambda each: each.threshold(0.1))
            calibration = replace(stricter, source="tuned")
        if len(unknown) >= FEWEST_PICTURES:
            calibration = replace(calibration, source="calibration")
        if given.known is None:
            return calibration
        truth = given.known.names[given.known.labels]
        names, known = self.best_matches(given.known.vectors)
        if not len(unknown) and labels > 1:  # or it would learn that every picture is of something enrolled
            unknown = self.best_matches(given.known.vectors[::2], truth[::2])[1]
        return calibration.refitted(np.hstack([known, unknown]), np.hstack([names == truth, np.zeros(len(unknown))]))

    def left_out_probes(self) -> tuple[Scores, float]:
        """Return the log-odds of examples whose labels are taken out, and how many observations that is worth."""
        # A fitted head has learned to tell its own examples apart, so it is fitted again without each probe's label.
        folds = list(label_folds(self.examples))
        log_odds = [self.best_matches(probes.vectors, scorer=self.refit(rest))[1] for rest, probes in folds]
        return np.hstack(log_odds), evidence_in(np.hstack([probes.counts for _, probes in folds]))

    @cached_property
    def _augmented(self) -> Examples | None:
        return self.augment() if self.head.is_fitted and len(self.examples.counts) > 1 else None

    def _probes(self) -> tuple[Impostors, float]:
        """From the pictures that are most like the queries: known ones, else the pile's, else the examples."""
        known, pile = self.given.known, self.neighbourhood.pile
        weight = float(np.interp(np.log(self.label_count), np.log([_PROBES_FROM, _PROBES_ALONE]), [0, 1]))
        if known and len(known.vectors) >= FEWEST_PICTURES and self.label_count > 1:
            log_odds, evidence = (
                self.best_matches(known.vectors, known.names[known.labels])[1],
                evidence_in(known.counts),
            )
            weight = trust_in(evidence, 20)
        elif not weight:
            return no_impostors(), 0.0
        elif pile is not None:
            guesses = self.best_matches(pile)[0]
            log_odds, evidence = self.best_matches(pile, guesses)[1], float(len(set(guesses)))
            weight *= trust_in(evidence, 10)
        else:
            log_odds, evidence = self.left_out_probes()
        return Impostors(log_odds, weight), evidence

    def _blocks(self, queries: Vectors, scorer: Scorer | None) -> Iterator[tuple[slice, Scorer]]:
        return ((slice(row, row + _AT_ONCE), scorer or self.scorer) for row in range(0, len(queries), _AT_ONCE))
