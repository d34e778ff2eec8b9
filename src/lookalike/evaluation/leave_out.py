"""Recognise a gallery's examples as if each had never been added."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Vectors
from lookalike.core.examples import Examples
from lookalike.evaluation.naming import Answers
from lookalike.evaluation.systems import Scorer, scores_in_blocks
from lookalike.tasks.recognition import Rule
from lookalike.tasks.recognition.ranking import Metric

MOST_PROBES = 10_000
LARGEST_FIT = 4096  # rows; a larger gallery is fitted on a sample, as it is in use
_PAIRS = 5 * 10**7  # about a second of one core; a learned head manages far fewer
_LEARNED_PAIRS = 10**6
_ROWS_FITTED = 8000  # across the folds
_LEFT_OUT_AT_ONCE = 0.25


def answers_left_out(rule: Rule, examples: Examples, names: Vectors | None) -> Answers:
    """Rows and labels are numbered as in `examples`, which has two labels or more. A large gallery is sampled.

    A fitted head has learned from its examples, so it is fitted again without them: one at a time in a small
    gallery, and in folds in a larger one. A label's only example stays in, and only its rival means anything.
    """
    rows, head, ask = np.arange(len(examples.vectors)), rule.head, partial(_ask, rule, names)
    examples = replace(examples, names=np.arange(len(examples.counts)), origins=rows)
    compared = len(rows) if head.pooling == "attention" else len(examples.counts)
    most = min(max((_LEARNED_PAIRS if head.network else _PAIRS) // compared, 100), MOST_PROBES)
    is_lone = examples.counts[examples.labels] == 1
    lone, probes = (side[:: max(1, math.ceil(len(side) / most))] for side in (rows[is_lone], rows[~is_lone]))
    # Neighbouring rows are never in one fold, so no label loses all its examples.
    fewest = 2 if (np.diff(probes) == 1).any() else 1
    count = max(fewest, math.ceil(len(probes) / len(rows) / _LEFT_OUT_AT_ONCE), _ROWS_FITTED // len(rows))
    folds = [probes[start::count] for start in range(min(count, len(probes)))]
    if len(folds) == 1:  # few are left out of many, so one fit serves the lone examples too
        return ask(examples, folds[0], np.hstack([folds[0], lone]))
    parts = [ask(examples, fold, fold) for fold in folds]
    return Answers.joined([*parts, ask(examples, rows[:0], lone)] if len(lone) else parts)


def _ask(rule: Rule, names: Vectors | None, examples: Examples, left_out: Indices, asked: Indices) -> Answers:
    is_kept, sample = ~np.isin(examples.origins, left_out), examples.sample(LARGEST_FIT)
    fit = partial(Scorer.fit, rule, names=names, metric=Metric.fit(rule, sample.where(is_kept[sample.origins])))
    if len(is_kept) > LARGEST_FIT:
        is_kept &= np.isin(examples.labels, np.union1d(examples.labels[asked], _rivals(fit, examples, is_kept, asked)))
    return Answers.of(fit(examples.where(is_kept)), examples.vectors, examples.labels, asked)


def _rivals(
    fit: Callable[[Examples], Scorer], examples: Examples, is_kept: NDArray[np.bool_], asked: Indices
) -> Indices:
    """Each asked row's best wrong label. The labels are scored a part at a time, which bounds the memory."""
    best, rivals = np.full(len(is_kept), -np.inf), np.zeros(len(is_kept), int)
    parts = examples.starts[examples.labels] // LARGEST_FIT
    for part in np.unique(parts):
        some = examples.where(is_kept & (parts == part))
        for block, scores in scores_in_blocks(fit(some), examples.vectors, asked):
            scores = np.where(examples.labels[block, None] == some.names, -np.inf, scores)
            is_better = scores.max(1) > best[block]
            best[block[is_better]] = scores.max(1)[is_better]
            rivals[block[is_better]] = some.names[scores.argmax(1)[is_better]]
    return rivals[asked]
