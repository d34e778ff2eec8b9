"""Scoring true and false claims."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Scores, Vectors, joined
from lookalike.core.sampling import at_most, ranks_within
from lookalike.evaluation.systems import System
from lookalike.tasks.recognition import Rule
from lookalike.tasks.recognition.claims import pair_score

PAIRS = "different pairs"
_STRANGER_CLAIMS = 200_000


class Claims(NamedTuple):
    """One row a claim."""

    scores: Scores
    sources: Indices
    """The writer that is claimed, or the row of a list. Claims of one source are not independent."""
    questioned: Indices
    references: Indices
    """Rows of the pictures: the one asked about, and one of those that it was compared with."""

    def rows(self, chosen: np.ndarray) -> "Claims":
        return Claims(*(column[chosen] for column in self))


class Trials(NamedTuple):
    against: str
    shots: int
    true: Claims
    false: Claims
    folds: Indices | None = None
    """The fold of each source."""


def writer_trials(
    system: System, rows: Indices, is_forged: NDArray[np.bool_], shots: int, episodes: int, seed: int
) -> Iterator[Trials]:
    """In each episode, enrol every writer from a few genuine `rows`, and score the others as `verify_label` does."""
    rng, drawn = np.random.default_rng(seed), list[list[Claims]]()
    for _ in range(episodes):
        genuine = rng.permutation(rows[~is_forged[rows]])
        chosen = genuine[ranks_within(system.labels[genuine]) < shots]
        scorer, asked = system.scorer(chosen), np.setdiff1d(rows, chosen)
        writers, shown = scorer.examples.names, chosen[scorer.examples.origins[scorer.examples.starts]]
        for block, scores in scorer.in_blocks(system.vectors, asked):
            is_own, is_genuine = system.labels[block, None] == writers, ~is_forged[block, None]
            most = max(1, _STRANGER_CLAIMS * len(block) // (len(asked) * episodes))
            strangers = at_most(most, np.argwhere(~is_own & is_genuine), rng).T
            kinds = np.nonzero(is_own & is_genuine), np.nonzero(is_own & ~is_genuine), strangers
            drawn.append([Claims(scores[q, w], writers[w], block[q], shown[w]) for q, w in kinds])
    true, *false_kinds = map(joined, zip(*drawn, strict=True))
    for against, false in zip(("forgeries", "strangers"), false_kinds, strict=True):
        if len(false.scores):
            yield Trials(against, shots, true, false)


def listed_trials(rule: Rule, vectors: Vectors, rows: Indices, is_same: NDArray[np.bool_], folds: Indices) -> Trials:
    """Score each pair of `rows` `[P, 2]` as `verify` does."""
    scores = np.array([pair_score(rule, vectors[pair]) for pair in rows])
    claims = Claims(scores, np.arange(len(rows)), rows[:, 1], rows[:, 0])
    return Trials(PAIRS, 1, claims.rows(is_same), claims.rows(~is_same), folds if folds.any() else None)
