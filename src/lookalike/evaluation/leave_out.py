"""Recognise a gallery's examples as if each had never been added."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices
from lookalike.evaluation.naming import Answers
from lookalike.evaluation.systems import scores_in_blocks
from lookalike.tasks.recognition.heads import Examples, Head, Scorer

MOST_PROBES = 10_000
LARGEST_FIT = 4096  # rows; a larger gallery is fitted on a sample, as it is in use
_PAIRS = 5 * 10**7  # about a second of one core; a learned head manages far fewer
_LEARNED_PAIRS = 10**6
_ROWS_FITTED = 8000  # across the folds
_LEFT_OUT_AT_ONCE = 0.25


def answers_left_out(head: Head, examples: Examples) -> Answers:
    """Rows and labels are numbered as in `examples`, which has two labels or more. A large gallery is sampled.

    A fitted head has learned from its examples, so it is fitted again without them: one at a time in a small
    gallery, and in folds in a larger one. A label's only example stays in, and only its rival means anything.
    """
    rows = np.arange(len(examples.vectors))
    examples = replace(examples, names=np.arange(len(examples.counts)), origins=rows)
    compared = len(rows) if head.pooling == "attention" else len(examples.counts)
    most = min(max((_LEARNED_PAIRS if head.learned else _PAIRS) // compared, 100), MOST_PROBES)
    is_lone = examples.counts[examples.labels] == 1
    lone, probes = (side[:: max(1, math.ceil(len(side) / most))] for side in (rows[is_lone], rows[~is_lone]))
    # Neighbouring rows are never in one fold, so no label loses all its examples.
    fewest = 2 if (np.diff(probes) == 1).any() else 1
    count = max(fewest, math.ceil(len(probes) / len(rows) / _LEFT_OUT_AT_ONCE), _ROWS_FITTED // len(rows))
    folds = [probes[start::count] for start in range(min(count, len(probes)))]
    if len(folds) == 1:  # few are left out of many, so one fit serves the lone examples too
        return _ask(head, examples, folds[0], np.hstack([folds[0], lone]))
    parts = [_ask(head, examples, fold, fold) for fold in folds]
    return Answers.joined([*parts, _ask(head, examples, rows[:0], lone)] if len(lone) else parts)


def _ask(head: Head, examples: Examples, left_out: Indices, asked: Indices) -> Answers:
    is_kept = ~np.isin(examples.origins, left_out)
    if len(is_kept) <= LARGEST_FIT:
        scorer = head.fit(examples.where(is_kept))
    else:
        sample = examples.sample(LARGEST_FIT)
        scorer = head.fit(sample.where(is_kept[sample.origins]))
        contenders = np.union1d(examples.labels[asked], _rivals(scorer, examples, is_kept, asked))
        scorer = scorer.for_examples(examples.where(is_kept & np.isin(examples.labels, contenders)))
    return Answers.of(head, scorer, examples.vectors, examples.labels, asked)


def _rivals(scorer: Scorer, examples: Examples, is_kept: NDArray[np.bool_], asked: Indices) -> Indices:
    """Each asked row's best wrong label. The labels are scored a part at a time, which bounds the memory."""
    best, rivals = np.full(len(is_kept), -np.inf), np.zeros(len(is_kept), int)
    parts = examples.starts[examples.labels] // LARGEST_FIT
    for part in np.unique(parts):
        some = examples.where(is_kept & (parts == part))
        for block, scores in scores_in_blocks(scorer.for_examples(some), examples.vectors, asked):
            scores = np.where(examples.labels[block, None] == some.names, -np.inf, scores)
            is_better = scores.max(1) > best[block]
            best[block[is_better]] = scores.max(1)[is_better]
            rivals[block[is_better]] = some.names[scores.argmax(1)[is_better]]
    return rivals[asked]
