"""Give each box of a scan its likeliest label, and gather the evidence that it is one of that label's things."""

import functools
from typing import NamedTuple

import numpy as np

from lookalike.core.arrays import Indices, Vectors, best_first
from lookalike.core.calibration import sigmoid
from lookalike.finding.boxes import Boxes, Measures, overlaps, sizes
from lookalike.tasks.finding.scanning import Scan
from lookalike.tasks.finding.similarity import SimilarityMap
from lookalike.tasks.finding.state import State

TEMPERATURE = 0.03  # of cosines
_LABELS_GROWN, _SAME_BOX, _LEAST_QUALITY = 4, 0.75, 0.03
USUAL_LIKENESS = 0.6  # between two things of one label
_CROWD_GAIN = 1.8  # a crowd's members differ, so each is far from their mean
_BLURRED = 3, 4.5  # patches. A map is too coarse for smaller things, so the proposer's boxes count if it knows them
_LARGEST_GAP = 2.0
# A wrong box is often a piece of a right one and looks much like it, so a counterexample must match in size too.
_SIZE_COST = 0.4


class Candidates(NamedTuple):
    """A row for each box."""

    boxes: Boxes
    """In pixels of the whole upright photo."""
    descriptors: Vectors
    likeness: Measures
    """`[N, L]`: cosines to each label."""
    labels: Indices
    evidence: Measures
    """The columns that `FindingProfile.own_weights` lists."""
    allowed: Measures
    """From 1 down to 0 for a box that is more like a counterexample."""

    def take(self, rows: np.ndarray) -> "Candidates":
        return Candidates(*(field[rows] for field in self))

    def joined(self, other: "Candidates") -> "Candidates":
        return Candidates._make(np.concatenate(pair) for pair in zip(self, other, strict=True))


def match(state: State, scan: Scan, photo_side: float) -> Candidates:
    """`photo_side` is that of a square of the whole photo's area."""
    boxes, quality, descriptors = scan.boxes, scan.quality, scan.descriptors
    likeness = np.full((len(boxes), 1), USUAL_LIKENESS)
    if len(state.labels):
        similarity = functools.cache(lambda label: SimilarityMap(scan.patches.directions @ state.contrasts[label]))
        peaks = (scan.patches.directions @ state.contrasts.T).max((0, 1))
        grown = np.unique(np.vstack([similarity(label).boxes for label in best_first(peaks, _LABELS_GROWN)]), axis=0)
        fits = overlaps(grown, boxes)
        is_new = fits.max(1, initial=0) < _SAME_BOX
        boxes = np.vstack([boxes, grown[is_new]])
        quality = np.hstack([quality, (fits[is_new] ** 2 * quality).max(1, initial=_LEAST_QUALITY)])
        descriptors = np.vstack([descriptors, scan.patches.describe(grown[is_new])])
        likeness = _likeness(state, descriptors)
    labels, best, pixels = likeness.argmax(1), likeness.max(1), scan.in_pixels(boxes)
    (gaps, distinctness, needless), outline = np.zeros((3, len(boxes))), np.zeros((len(boxes), 3))
    for label in np.unique(labels) if len(state.labels) else ():
        is_own, rows = labels == label, slice(*state.starts[label : label + 2])
        gaps[is_own] = np.nan_to_num(np.fmin.reduce(_size_gaps(pixels[is_own], state.sizes[rows], photo_side), 1))
        is_blurred = state.proposed[label] * np.interp(sizes(boxes[is_own]), _BLURRED, (1, 0))
        distinctness[is_own], needless[is_own] = state.distinctness[label] * (1 - is_blurred), state.proposed[label]
        outline[is_own] = distinctness[is_own, None] * similarity(label).evidence(boxes[is_own])
    logs, blending, needless[: len(scan.boxes)] = np.log(quality), 1 - distinctness, 0
    evidence = np.column_stack([np.ones(len(boxes)), logs, best, gaps, outline, blending, blending * logs, needless])
    allowed: Measures = np.ones(len(boxes))
    unwanted = slice(state.starts[-1], None)
    if len(state.descriptors[unwanted]):
        costs = _SIZE_COST * np.nan_to_num(_size_gaps(pixels, state.sizes[unwanted], photo_side))
        against = (descriptors @ state.descriptors[unwanted].T - costs).max(1)
        allowed = sigmoid((np.maximum(best - _SIZE_COST * gaps, USUAL_LIKENESS) - against) / TEMPERATURE)
    return Candidates(pixels, descriptors, likeness, labels, evidence, allowed)


def _likeness(state: State, descriptors: Vectors) -> Measures:
    """Half way between a label's mean and its nearest example, so that one unusual example still counts."""
    nearest = np.maximum.reduceat(descriptors @ state.descriptors[: state.starts[-1]].T, state.starts[:-1], 1)
    cosines = (descriptors @ state.prototypes.T + nearest) / 2
    return np.where(state.is_crowd, np.minimum(_CROWD_GAIN * cosines, USUAL_LIKENESS), cosines)


def _size_gaps(boxes: Boxes, known: Measures, photo_side: float) -> Measures:
    """`[boxes, known]` logarithms. A cropped photo keeps its things' pixels, and a reduced one their share of it."""
    ratios = sizes(boxes)[:, None, None] / (known * [1, photo_side])
    return abs(np.log(ratios)).min(2).clip(max=_LARGEST_GAP)
