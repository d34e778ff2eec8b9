"""Match found things with true ones as COCO does, and score them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.datasets.records import AnnotatedPhoto
from lookalike.finding import Scene
from lookalike.finding.boxes import areas, overlaps, shared_areas
from lookalike.images import Box

_OVERLAPS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Matches:
    """One photo's found things, matched at each overlap from 0.5 to 0.95."""

    scene: Scene
    true: list[tuple[str, Box]]
    """The things that should be found."""
    taken: NDArray[np.intp]
    """`[things, overlaps]`: which of `true` each one is, or -1."""
    counted: NDArray[np.bool_]
    """False for a find that matches only a crowd or a difficult thing."""


def match(scene: Scene, photo: AnnotatedPhoto) -> Matches:
    """Each found thing, the surest first, takes the true one of its label that fits best and is still free."""
    found = np.array([thing.box for thing in scene.things], float).reshape(-1, 4)
    labels = np.array([thing.label for thing in scene.things], object)[:, None]

    def fits(boxes: Sequence[tuple[str | None, Box]], *, within: bool = False) -> NDArray[np.float64]:
        edges = np.array([box for _, box in boxes], float).reshape(-1, 4)
        names = np.array([label for label, _ in boxes], object)
        shares = shared_areas(found, edges) / areas(found)[:, None] if within else overlaps(found, edges)
        return shares * ((labels == names) | ~names.astype(bool))

    true = [box for box in photo.boxes if box not in photo.difficult]
    taken, is_free = np.full((len(found), len(_OVERLAPS)), -1), np.ones((len(_OVERLAPS), len(true)), bool)
    for index, fit in enumerate(fits(true)):
        if fit.max(initial=0) >= _OVERLAPS[0]:
            is_close = (fit * is_free).max(1) >= _OVERLAPS
            taken[index, is_close] = (fit * is_free).argmax(1)[is_close]
            is_free[is_close, taken[index, is_close]] = False
    excuse = np.hstack([fits(photo.difficult), fits(photo.crowds, within=True)]).max(1, initial=0)
    return Matches(scene, true, taken, (taken >= 0) | (excuse[:, None] < _OVERLAPS))


def scores(photos: Sequence[Matches], labels: Sequence[str], min_confidences: Sequence[float]) -> NDArray[np.float64]:
    """`[min_confidences, labels, fields of Score]`. Each label must have a true thing."""
    things = [(number, thing) for number, photo in enumerate(photos) for thing in photo.scene.things]
    places, names = np.array([number for number, _ in things], int), np.array([t.label for _, t in things], object)
    confidences = np.array([thing.confidence for _, thing in things])
    is_right, counted = np.vstack([p.taken >= 0 for p in photos]), np.vstack([p.counted for p in photos])
    true_counts = [Counter(label for label, _ in photo.true) for photo in photos]
    surest_first, table = np.argsort(-confidences, kind="stable"), []
    for label in labels:
        own, true = surest_first[names[surest_first] == label], np.array([counts[label] for counts in true_counts])
        aps = [_average_precision(is_right[own, n][counted[own, n]], true.sum()) for n in range(len(_OVERLAPS))]
        for least in min_confidences:
            kept = own[counted[own, 0] & (confidences[own] >= least)]
            right, off = is_right[kept, 0].sum(), abs(np.bincount(places[kept], minlength=len(photos)) - true).sum()
            shares = right / max(len(kept), 1), right / true.sum(), 2 * right / (len(kept) + true.sum())
            table.append([aps[0], np.mean(aps), *shares, off / true.sum()])
    return np.array(table).reshape(len(labels), len(min_confidences), -1).swapaxes(0, 1)


def _average_precision(is_right: NDArray[np.bool_], true: int) -> float:
    """Of finds that come surest first. Unlike scikit-learn's own, COCO's is the best precision at 101 recalls."""
    from sklearn.metrics import precision_recall_curve

    if not is_right.any():
        return 0
    precision, share_of_found, _ = precision_recall_curve(is_right, -np.arange(len(is_right)))
    recall = (share_of_found[:-1] * is_right.sum()).round() / true
    return float(np.where(recall >= _RECALLS[:, None], precision[:-1], 0).max(1).mean())
