"""Recognise a gallery's examples as if each had never been added."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lookalike.arrays import Indices
from lookalike.evaluation.naming import Answers
from lookalike.scoring import Examples, Head, Scorer

MOST_PROBES = 10_000
_PAIRS = 10**8  # about two seconds of one core; a learned head manages far fewer
_LEARNED_PAIRS = 10**6
_ROWS_FITTED = 4000  # across the folds
_FEWEST_FOLDS = 4
_LEFT_OUT_AT_ONCE = 0.1


def answers_left_out(head: Head, examples: Examples) -> Answers:
    """Rows are those of `examples`, which has two labels or more. A large gallery is sampled.

    A fitted head has learned from its examples, so it is fitted again without them: one at a time in a small
    gallery, and in folds in a larger one. A label's only example stays in, and only its rival means anything.
    """
    rows = np.arange(len(examples.vectors))
    examples = replace(examples, names=np.arange(len(examples.counts)), origins=rows)
    compared = len(rows) if head.pooling == "attention" else len(examples.counts)
    most = int(np.clip((_LEARNED_PAIRS if head.learned else _PAIRS) // compared, 100, MOST_PROBES))
    # Evenly spaced, and for each kind apart, so that neither crowds out the other.
    is_lone = examples.counts[examples.labels] == 1
    lone, others = (side[:: max(1, -(-len(side) // most))] for side in (rows[is_lone], rows[~is_lone]))

    def ask(scorer: Scorer, asked: Indices) -> Answers:
        return Answers.of(head, scorer, examples.vectors, examples.labels, asked)

    parts = [ask(head.fit(examples), lone)] if len(lone) else []
    parts += [ask(head.fit(examples.where(~np.isin(rows, fold))), fold) for fold in _folds(others, len(rows))]
    return Answers.joined(parts)


def _folds(probes: Indices, rows: int) -> Iterator[Indices]:
    """Neighbouring probes go to different folds, so a label never loses all its examples."""
    is_sparse = len(probes) <= _LEFT_OUT_AT_ONCE * rows
    count = min(len(probes), max(2 if is_sparse else _FEWEST_FOLDS, _ROWS_FITTED // rows))
    return (probes[fold::count] for fold in range(count))
