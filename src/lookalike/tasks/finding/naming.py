"""Which boxes the gallery's recogniser is asked about, and how its answers count. A crop costs as much as a photo."""

from typing import NamedTuple

import numpy as np

from lookalike.core.arrays import Indices
from lookalike.finding.boxes import Measures
from lookalike.tasks.finding.matching import USUAL_LIKENESS, Candidates
from lookalike.tasks.finding.state import State

_LEAST_CHANCE, _NEAR_BEST = 0.1, 0.3  # for a crop of its own; the second is a share of its label's best chance
_ALIKE = 0.8  # the cosine above which two boxes of one photo share a crop
_CROPS_A_LABEL, _SHARED_CROPS, _MOST_CROPS = 2, 6, 300  # a few labels share more, to tell strangers among their things
_TEMPERATURE, _LEAST_SHARE, _SUREST = 0.1, 1e-4, 6
# In log-odds. They were chosen so that a gallery of one label answers about 5% of photos of similar things.
_LIKENESS_WEIGHT, _CONFUSION_WEIGHT, _MOST_FOR_LABELS = 6, 3, 2


class Answer(NamedTuple):
    """The recogniser's, for one crop."""

    labels: list[str]
    """The likeliest first."""
    log_odds: Measures
    threshold: float
    """The log-odds that the false-accept rate asks of the first."""
    is_rough: bool
    """Whether that threshold rests on little evidence."""


def representatives(state: State, candidates: Candidates, chances: Measures) -> Indices:
    """For each box, the row of the box whose crop answers for it, or -1. The best box always gets its own.

    A label that means any thing of a crowd is none of the recogniser's business.
    """
    most = _MOST_CROPS
    if len(state.labels):
        most = max(_CROPS_A_LABEL, _SHARED_CROPS // len(state.labels))
        chances = np.where(state.is_crowd[candidates.labels], 0, chances)
    chosen, answering = np.zeros(0, int), np.full(len(chances), -1)
    for row in np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]:
        own = chosen[candidates.labels[chosen] == candidates.labels[row]]
        cosines = candidates.descriptors[own] @ candidates.descriptors[row]
        is_worth_one = chances[row] > max(_LEAST_CHANCE, _NEAR_BEST * chances[own].max(initial=0)) or not len(chosen)
        if cosines.max(initial=0) > _ALIKE or (is_worth_one and len(own) >= most):
            answering[row] = own[cosines.argmax()]
        elif is_worth_one and len(chosen) < _MOST_CROPS:
            chosen, answering[row] = np.append(chosen, row), row
    return answering


def each_its_own(chances: Measures) -> Indices:
    """As `representatives`, where no box answers for another."""
    rows = np.argsort(-chances, kind="stable")[: min(np.count_nonzero(chances > _LEAST_CHANCE), _MOST_CROPS)]
    answering = np.full(len(chances), -1)
    answering[rows] = rows
    return answering


def evidence(state: State, logits: Measures, likeness: Measures, answer: Answer) -> Measures:
    """`[boxes, answer.labels, 5]`: 1, the box's logit, the label's log chance by the patches and by the crop, and the
    log-odds that the crop is of the recogniser's best label."""
    by_patches = np.ones(1)
    if len(state.labels):
        by_patches = np.exp(log_softmax(likeness / _TEMPERATURE)) @ (state.labels[:, None] == answer.labels)
    shares = (np.log(chances + _LEAST_SHARE) for chances in (by_patches, np.exp(log_softmax(answer.log_odds))))
    return np.dstack(np.broadcast_arrays(1, logits[:, None], *shares, answer.log_odds[0].clip(-_SUREST, _SUREST)))


def margins(likeness: Measures, answer: Answer) -> Measures:
    """How far each box is from being a stranger, in log-odds. Above 0, it is accepted.

    A firm threshold is kept exactly. A rough one errs far towards "unknown", so other evidence counts too: the patches'
    likeness, doubt that is only between taught labels, and how many kinds are taught.
    """
    margin = np.full(len(likeness), answer.log_odds[0] - answer.threshold)
    if not answer.is_rough:
        return margin
    margin += (
        _LIKENESS_WEIGHT * (likeness.max(1) - USUAL_LIKENESS) - _CONFUSION_WEIGHT * log_softmax(answer.log_odds)[0]
    )
    return margin + min(np.log(len(answer.labels)), _MOST_FOR_LABELS)


def log_softmax(logits: Measures) -> Measures:
    return logits - np.logaddexp.reduce(logits, -1, keepdims=True)
