"""Check a claim: that a picture is of a label, or that two pictures are of one kind.

Each answer is a margin: log-odds above the threshold. Its verdict and its chance both come from that, so they agree.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lookalike.core.arrays import Scores, Vectors, best_first
from lookalike.core.text import counted
from lookalike.results import Verification
from lookalike.tasks.recognition.calibration import Impostors, sigmoid
from lookalike.tasks.recognition.defaults import Defaults
from lookalike.tasks.recognition.heads import Examples, Head
from lookalike.tasks.recognition.judge.features import NEIGHBOURS
from lookalike.tasks.recognition.recognizer import PLAUSIBLE_RATE, Recognizer

FEWEST_FORGERIES = 5
_LAXEST = 0.25
_AT_ONCE = 128
_A_HAIR = 0.2  # in the model's standard units
_NO_GALLERY = "With no gallery the threshold is rough. A gallery of several labels of this sort makes it firmer."
_CANNOT_TELL = (
    "It cannot tell without knowing the kind of picture: two different faces can look more alike than two pictures "
    "of one product. Give it a gallery with a few labels of this sort."
)
_ROUGH = "The threshold is rough. `lookalike calibrate` makes it firmer."


@dataclass(frozen=True)
class Verifier:
    recognizer: Recognizer

    def verify_claim(self, query: Vectors, label: Any, rate: float) -> Verification:
        scorer = self.recognizer.scorer_near(query[None], including=label)
        scores, column = scorer.scores(query[None]), np.flatnonzero(scorer.examples.names == label)
        score = scores[0, column]
        margin: Scores
        if (forgers := self.forgers) is not None:  # they come closer than strangers do, so they alone set the bar
            spread = max(float(forgers.log_odds.std()), 1e-6)
            margin = 2 * (self.recognizer.head.unbounded(score) - forgers.threshold(rate, spread / 2)) / spread
        else:
            margin = self.recognizer.log_odds(query[None], scorer.examples, column, scores) - self._threshold(rate)
        return _verification(float(margin[0]), float(score[0]), self.claim_note(rate))

    def verify_pair(self, pair: Vectors, rate: float) -> Verification:
        margin, is_rough = self.pairs(pair[:1], pair[1:], rate)[0], self.recognizer.calibration.is_rough(rate)
        return _verification(float(margin), _pair_score(self.recognizer.head, pair), _ROUGH if is_rough else None)

    def claim_note(self, rate: float) -> str | None:
        """Why the threshold for claims is rough, if it is."""
        if (forged := self.recognizer.given.forged) is None:
            return _ROUGH if self.recognizer.calibration.is_rough(rate) else None
        missing = int(np.ceil(2 / rate - 1e-9)) - len(forged.vectors)
        if missing <= 0 and self.forgers is not None:
            return None
        more = counted(max(missing, FEWEST_FORGERIES - len(forged.vectors)), "more forged picture")
        return f"Against forgers the threshold is rough. For a firm one, give `lookalike calibrate --add` {more}."

    def pairs(self, firsts: Vectors, seconds: Vectors, rate: float) -> Scores:
        """Return the margin by which each pair is of one kind. The order within a pair does not matter."""
        parts = [slice(row, row + _AT_ONCE) for row in range(0, len(firsts), _AT_ONCE)]
        return np.hstack([np.empty(0), *(self._pairs(firsts[rows], seconds[rows], rate) for rows in parts)])

    @cached_property
    def forgers(self) -> Impostors | None:
        """The head's levels for forgeries, each against the label that it imitates."""
        forged, levels = self.recognizer.given.forged, []
        if forged is None or len(forged.vectors) < FEWEST_FORGERIES:
            return None
        for number, name in enumerate(forged.names):
            vectors = forged.vectors[forged.rows_of(number)]
            scorer = self.recognizer.scorer_near(vectors[:1], including=name)
            levels.append(scorer.scores(vectors)[:, scorer.examples.names == name].ravel())
        return Impostors(self.recognizer.head.unbounded(np.hstack(levels)), 1.0)

    def _threshold(self, rate: float) -> float:
        """A stranger has one try at a claim, where recognition gives it one for each label."""
        open_rate = min(rate * self.recognizer.label_count, max(rate, _LAXEST))
        return self.recognizer.calibration.threshold(open_rate)

    def _pairs(self, firsts: Vectors, seconds: Vectors, rate: float) -> Scores:
        recognizer, both = self.recognizer, np.vstack([firsts, seconds])
        scorer, calibration = recognizer.scorer_near(both), recognizer.calibration
        scores = scorer.scores(both)
        best = scores.argmax(1).reshape(2, -1)
        near = scorer.examples.where(np.isin(scorer.examples.labels, best_first(scores, NEIGHBOURS)))
        # A label that is the closest to both is what they share, and no rival.
        is_shared = (best[0] == best[1])[:, None] & (scorer.examples.names[best[0], None] == near.names)
        ways = [self._as_example(*way, near, is_shared) for way in ((firsts, seconds), (seconds, firsts))]
        margins = np.mean(ways, 0) - self._threshold(rate)
        # Both recognised as one label, they are the same. Each plausibly of its own, and not by a hair, they are not.
        weaker = recognizer.log_odds(both, scorer.examples, best.ravel(), scores).reshape(2, -1).min(0)
        own, partners = (recognizer.head.unbounded(scores[np.arange(len(both)), b.ravel()]) for b in (best, best[::-1]))
        split = ((own - partners) / recognizer.defaults.pair_spread).reshape(2, -1).min(0)
        together = np.where(best[0] == best[1], weaker - calibration.threshold(rate), 0)
        apart = np.minimum(weaker - calibration.threshold(PLAUSIBLE_RATE), split - _A_HAIR)
        margins = np.where(together > 0, np.maximum(margins, together), margins)
        return np.where(apart > 0, np.minimum(margins, -apart), margins)

    def _as_example(self, taught: Vectors, asked: Vectors, near: Examples, is_shared: np.ndarray) -> Scores:
        """Judge each asked picture against its partner, as if that were the one example of a new label."""
        count, labels = len(taught), len(near.counts)
        vectors, counts = np.vstack([near.vectors, taught]), np.hstack([near.counts, np.ones(count, int)])
        joined = Examples(vectors, counts, np.arange(labels + count), np.arange(len(vectors)))
        scores = self.recognizer.scorer.for_examples(joined).scores(asked)
        scores = np.where(np.hstack([is_shared, ~np.eye(count, dtype=bool)]), -np.inf, scores)
        return self.recognizer.log_odds(asked, joined, labels + np.arange(count), scores)


def verify_without_gallery(head: Head, defaults: Defaults, pair: Vectors, rate: float) -> Verification:
    """Two faces look more alike than two pictures of one apple, so between the extremes it cannot tell."""
    each = [Recognizer(head, defaults, Examples.group(vector[None], [0])) for vector in pair]
    log_odds = float(np.mean([one.best_matches(other[None])[1] for one, other in zip(each, pair[::-1], strict=True)]))
    judge = each[0].judge
    margin = log_odds - judge.threshold(rate, 1)
    is_undecided = judge.threshold(_LAXEST, 1, "kinds") < log_odds < judge.threshold(rate / 5, 1, "individuals")
    note = _CANNOT_TELL if is_undecided else _NO_GALLERY
    return replace(_verification(margin, _pair_score(head, pair), note), undecided=is_undecided)


def _pair_score(head: Head, pair: Vectors) -> float:
    """Both orders are averaged, since a learned head need not be symmetric."""
    return float((head.compare(pair[:1], pair[1:]) + head.compare(pair[1:], pair[:1]))[0, 0] / 2)


def _verification(margin: float, score: float, note: str | None) -> Verification:
    confidence = round(float(sigmoid(np.asarray(margin))), 6)
    return Verification(confidence > 0.5, round(score, 6), confidence, rough=note is not None, note=note)
