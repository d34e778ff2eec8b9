"""How sure each box is: a logistic regression on its own evidence, then another that weighs it against the others."""

import math
from typing import NamedTuple

import numpy as np

from lookalike.arrays import Indices, best_first
from lookalike.finding.boxes import Measures, areas, shared_areas
from lookalike.finding.matching import Matches
from lookalike.finding.search import Candidates


class Weights(NamedTuple):
    """For the columns of `own_evidence` and of `joint_evidence`."""

    own: tuple[float, ...]
    joint: tuple[float, ...]


FITTED = Weights((), ())
"""What benchmarks/finding_confidence.py prints."""

_TWICE = math.log(2)
_LEAST_CHANCE, _MOST_BOXES, _WITNESSES = 0.002, 2500, 24
_SAME_THING = 0.5  # intersection over union


def confidences(candidates: Candidates, matches: Matches, weights: Weights = FITTED) -> tuple[Indices, Measures]:
    """Return the candidates that may be reported, the surest first, and the chance that each is right."""
    rows, evidence = joint_evidence(candidates, matches, own_evidence(candidates, matches) @ weights.own)
    confidence = _chance(evidence @ weights.joint) * (matches.label_chance * matches.allowed)[rows]
    order = np.argsort(-confidence, kind="stable")
    return rows[order], confidence[order]


def own_evidence(candidates: Candidates, matches: Matches) -> Measures:
    return np.column_stack(
        [
            np.ones(len(matches.labels)),
            np.log(candidates.quality),
            matches.likeness,
            matches.likeness.clip(max=0.35),
            matches.size_gap.clip(0, _TWICE),
            (matches.size_gap - _TWICE).clip(0, _TWICE),
            matches.aspect_gap.clip(0, 1),
        ]
    )


def joint_evidence(candidates: Candidates, matches: Matches, logits: Measures) -> tuple[Indices, Measures]:
    """Return the candidates that are worth a second look, less those that repeat a better one, and their evidence."""
    rows = best_first(logits, _MOST_BOXES)
    rows = rows[_chance(logits[rows]) > _LEAST_CHANCE]
    boxes = candidates.boxes[rows].astype(np.float32)
    shared, area = np.tril(shared_areas(boxes, boxes), -1), areas(boxes)  # each with the better ones
    is_same, is_kept = shared > _SAME_THING * (area[:, None] + area - shared), np.ones(len(rows), bool)
    for row in np.flatnonzero(is_same.any(1)):
        is_kept[row] = not (is_same[row] & is_kept).any()
    rows, shared, area = rows[is_kept], shared[np.ix_(is_kept, is_kept)], area[is_kept]
    chance, labels, likeness = _chance(logits[rows]), matches.labels[rows], matches.likeness[rows]
    descriptors = candidates.descriptors[rows]
    alike = (descriptors @ descriptors[:_WITNESSES].T).clip(0) * (labels[:, None] == labels[:_WITNESSES])
    is_apart = (shared[:, :_WITNESSES] == 0) & (shared[:_WITNESSES].T == 0) & ~np.eye(*alike.shape, dtype=bool)
    _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
    return rows, np.column_stack(
        [
            own_evidence(candidates, matches)[rows],
            ((shared / area[:, None]) ** 2 * chance).max(1, initial=0),  # it is a piece of a better box
            ((shared / area) ** 2 * chance).max(1, initial=0),  # it holds a better box
            (alike * is_apart * chance[:_WITNESSES]).max(1, initial=0),  # it is like a sure thing elsewhere
            (likeness[firsts[places]] - likeness).clip(0),  # its label has a better match
            np.full(len(rows), chance.max(initial=0)),
        ]
    )


def _chance(logits: Measures) -> Measures:
    return 1 / (1 + np.exp(-logits))
