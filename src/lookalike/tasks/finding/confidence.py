"""How sure each box is: a logistic regression on its own evidence, then another that weighs it against the others."""

import numpy as np

from lookalike.core.arrays import best_first
from lookalike.core.calibration import sigmoid
from lookalike.finding.boxes import areas, distinct, shared_areas
from lookalike.tasks.finding.matching import Candidates
from lookalike.tasks.finding.state import State

_LEAST_LOGIT, _NEAR_BEST = -6, 4  # a box stays if it is above the first, or within the second of the best
_MOST_BOXES, _AT_ONCE = 6000, 500
_SAME_THING = 0.5  # intersection over union


def contenders(state: State, candidates: Candidates) -> Candidates:
    """Drop the hopeless boxes and those that repeat a better one. The rest get the evidence of `joint_weights`."""
    logits = candidates.evidence @ state.own_weights
    rows = best_first(logits, _MOST_BOXES)
    rows = rows[logits[rows] > min(_LEAST_LOGIT, logits.max(initial=-np.inf) - _NEAR_BEST)]
    rows = rows[distinct(candidates.boxes[rows], sigmoid(logits[rows]), _SAME_THING)]
    kept, chance = candidates.take(rows), sigmoid(logits[rows])
    is_piece, is_holder, area = np.zeros(len(rows)), np.zeros(len(rows)), areas(kept.boxes)
    for start in range(0, len(rows), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        shared = np.tril(shared_areas(kept.boxes[some], kept.boxes), start - 1)  # with each better box
        is_piece[some] = ((shared / area[some, None]) ** 2 * chance).max(1)
        is_holder[some] = ((shared / area) ** 2 * chance).max(1)
    return kept._replace(evidence=np.column_stack([kept.evidence, is_piece, is_holder]))
