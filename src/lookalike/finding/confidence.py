"""How sure each box is: a logistic regression on its own evidence, then another that weighs it against the others."""

import math
from typing import NamedTuple

import numpy as np

from lookalike.core.arrays import Indices, best_first
from lookalike.finding.boxes import Measures, areas, shared_areas, sizes
from lookalike.finding.matching import Matches
from lookalike.finding.search import Candidates


class Weights(NamedTuple):
    """For the columns of `own_evidence` and of `joint_evidence`."""

    own: tuple[float, ...]
    joint: tuple[float, ...]


FITTED = Weights(
    own=(-8.23, 0.53, 14.29, 0.31, -1.09, -1.72, -0.43),
    joint=(-5.68, 2.06, 11.82, -0.45, -1.12, -1.61, -1.09, -2.32, -2.39, -0.21, 0.03, -6.64, 1.23),
)
"""What benchmarks/finding_confidence.py prints."""

_TWICE = math.log(2)
_LEAST_CHANCE, _MOST_BOXES = 0.002, 2500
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
            np.log(sizes(candidates.boxes) / candidates.patch).clip(0.7, 2.1),  # all large things are more alike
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
    _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
    best, descriptors = firsts[places], candidates.descriptors[rows]
    like_best = np.einsum("ij,ij->i", descriptors, descriptors[best])
    behind = (likeness[best] - likeness).clip(0)
    return rows, np.column_stack(
        [
            own_evidence(candidates, matches)[rows],
            ((shared / area[:, None]) ** 2 * chance).max(1, initial=0),  # it is a piece of a better box
            ((shared / area) ** 2 * chance).max(1, initial=0),  # it holds a better box
            behind,  # its label has a better match here
            (behind - 0.15).clip(0),
            behind * (0.8 - like_best).clip(0),  # and that looks different, in the same light
            np.full(len(rows), chance.max(initial=0)),
        ]
    )


def _chance(logits: Measures) -> Measures:
    return 1 / (1 + np.exp(-logits))
