"""Recognise a gallery's examples as if each had never been added."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Vectors, joined, unit
from lookalike.core.examples import Examples
from lookalike.core.folds import held_out
from lookalike.evaluation.systems import Answers, Scorer
from lookalike.gallery.indexed import LARGEST_EXACT
from lookalike.gallery.view import View
from lookalike.tasks.recognition.task import best_matches

MOST_ASKED = 10_000
_PAIRS, _LEARNED_PAIRS = 5 * 10**7, 10**6  # each about a second of one core
_ROWS_FITTED = 8000  # across the folds
_LEFT_OUT_AT_ONCE = 0.25
_MOST_COMPARED = 64


def leave_out(view: View, examples: Examples, threshold: float) -> tuple[Answers, float | None]:
    """Return the answers, by the rows and label numbers of `examples`, and the share that was found.

    The head is fitted again without them: one at a time in a small gallery, and in folds in a larger one. A large
    gallery is sampled. A label's only example stays in, so only its rival means anything, and it is never found.
    """
    rule, names, rows = view.rule, view.name_vectors(examples.names), np.arange(len(examples.vectors))
    examples = replace(examples, names=np.arange(len(examples.counts)))
    vectors, labels = examples.vectors, examples.labels
    compared = len(rows) if rule.head.pooling == "attention" else len(examples.counts)
    most = min(max((_LEARNED_PAIRS if rule.head.network else _PAIRS) // compared, 100), MOST_ASKED)
    is_lone = examples.counts[labels] == 1
    lone, tested = (side[:: max(1, math.ceil(len(side) / most))] for side in (rows[is_lone], rows[~is_lone]))
    is_needed = len(rows) <= LARGEST_EXACT or np.isin(
        labels, _contenders(view, examples, names, np.hstack([lone, tested]))
    )

    def without(is_out: NDArray[np.bool_]) -> Scorer:
        return Scorer.fit(rule, examples.where(is_needed & ~is_out), names)

    # Neighbouring rows are never in one fold, so no label loses all its examples.
    fewest = 2 if (np.diff(tested) == 1).any() else 1
    folds = max(fewest, math.ceil(len(tested) / len(rows) / _LEFT_OUT_AT_ONCE), _ROWS_FITTED // len(rows))
    answers, found = [], []
    for is_out in held_out(np.where(np.isin(rows, tested), rows, -1), folds):
        answers.append(without(is_out).answers(vectors, labels, rows[is_out]))
        scorer = without(_with_siblings(examples, is_out))
        state = replace(view.state, metric=scorer.metric, labels=scorer.labels)
        best, log_odds = best_matches(rule, scorer.examples.names, state, vectors[is_out])
        found += list((best == labels[is_out]) & (log_odds > threshold))
    if len(lone):
        answers.append(without(np.zeros(len(rows), bool)).answers(vectors, labels, lone))
    return joined(answers), float(np.mean(found)) if found else None


def _with_siblings(examples: Examples, is_out: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Also leave out each one's closest sibling, which is often the next shot of a burst, unless it is the last."""
    is_gone = is_out.copy()
    for row in np.flatnonzero(is_out):
        own = examples.rows_of(examples.labels[row])
        if (~is_gone[own]).sum() > 1:
            siblings = own.start + np.flatnonzero(~is_out[own])
            siblings = siblings[np.abs(siblings - row).argsort()[:_MOST_COMPARED]]  # those added next to it
            is_gone[siblings[(unit(examples.vectors[siblings]) @ examples.vectors[row]).argmax()]] = True
    return is_gone


def _contenders(view: View, examples: Examples, names: Vectors | None, asked: Indices) -> Indices:
    """The asked rows' labels, and each one's best wrong label. Labels are scored a part at a time, to bound memory."""
    best, rivals = np.full(len(examples.vectors), -np.inf), np.zeros(len(examples.vectors), int)
    parts = examples.starts[examples.labels] // LARGEST_EXACT
    for part in np.unique(parts):
        some = examples.where(parts == part)
        for block, scores in Scorer.fit(view.rule, some, names, view.state.metric).in_blocks(examples.vectors, asked):
            scores = np.where(examples.labels[block, None] == some.names, -np.inf, scores)
            rivals[block] = np.where(scores.max(1) > best[block], some.names[scores.argmax(1)], rivals[block])
            best[block] = np.maximum(best[block], scores.max(1))
    return np.union1d(examples.labels[asked], rivals[asked])
