"""Average precision as COCO defines it, and the errors of the answer that users get."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.finding import Scene
from lookalike.finding.boxes import overlaps
from lookalike.finding.exports import coco_document

logger = logging.getLogger(__name__)

_LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class Score:
    """Shares from 0 to 1. All but the first two are of the answer at one least confidence."""

    ap50: float
    """Average precision, where a box counts at an intersection over union of 0.5."""
    ap: float
    """Its mean over 0.5 to 0.95, which is COCO's headline figure."""
    precision: float
    recall: float
    f1: float
    count_error: float
    """How far each photo's count is off, summed, as a share of the things. It can pass 1."""


def are_right(found: Scene, truth: Scene) -> NDArray[np.bool_]:
    """Whether each found thing, the surest first, is a true one of its label that is not yet taken."""
    is_right = np.zeros(len(found.things), bool)
    if found.things and truth.things:
        fits = overlaps(*(np.array([thing.box for thing in scene.things], float) for scene in (found, truth)))
        fits *= np.equal.outer(*(np.array([thing.label for thing in s.things], object) for s in (found, truth)))
        for index, row in enumerate(fits):
            if row.max() >= _LEAST_OVERLAP:
                is_right[index], fits[:, row.argmax()] = True, 0
    return is_right


class Tally:
    """Everything that was considered in some photos, beside the truth.

    Args:
        found: A scene for each photo, down to a low confidence.
        truth: Its true things.
        labels: Those to score. Each has a true thing.
    """

    def __init__(self, found: Sequence[Scene], truth: Sequence[Scene], labels: Sequence[str]) -> None:
        self._labels = labels
        numbers = {label: number for number, label in enumerate(labels)}
        rows = [
            (photo, numbers[thing.label], thing.confidence, is_right)
            for photo, (scene, true) in enumerate(zip(found, truth, strict=True))
            for thing, is_right in zip(scene.things, are_right(scene, true), strict=True)
            if thing.label in numbers
        ]
        self._rows = np.array(rows, float).reshape(-1, 4)
        self._true_counts = np.array([[scene.counts.get(label, 0) for label in labels] for scene in truth])
        self._precisions = _coco_precisions(found, truth, labels)

    def scores(self, min_confidence: float) -> dict[str, Score]:
        photo, label, _, is_right = self._rows[self._rows[:, 2] >= min_confidence].T
        counts = np.zeros_like(self._true_counts)
        np.add.at(counts, (photo.astype(int), label.astype(int)), 1)
        right = np.bincount(label.astype(int), is_right, len(self._labels))
        found, true = counts.sum(0), self._true_counts.sum(0)
        columns = (
            self._precisions[0],
            self._precisions.mean(0),
            right / found.clip(1),
            right / true,
            2 * right / (found + true),
            abs(counts - self._true_counts).sum(0) / true,
        )
        return {name: Score(*row) for name, row in zip(self._labels, np.transpose(columns).tolist(), strict=True)}


def _coco_precisions(found: Sequence[Scene], truth: Sequence[Scene], labels: Sequence[str]) -> NDArray[np.float64]:
    """`[10 overlaps, labels]`."""
    from faster_coco_eval import COCO, COCOeval_faster

    every_label = list(dict.fromkeys([*labels, *(label for scene in (*found, *truth) for label in scene.counts)]))
    true = COCO(coco_document(truth, every_label))
    results = true.loadRes(coco_document(found, every_label)["annotations"])
    evaluation = COCOeval_faster(true, results, "bbox", print_function=logger.debug)
    evaluation.params.catIds = list(range(1, len(labels) + 1))
    evaluation.params.areaRng, evaluation.params.areaRngLbl = [[0, 1e18]], ["all"]
    evaluation.params.maxDets = [max(1, *(len(scene.things) for scene in found))]  # COCO's 100 would cut a shelf short
    evaluation.evaluate()
    evaluation.accumulate()
    return np.asarray(evaluation.eval["precision"])[..., 0, 0].mean(1)
