"""From the evidence for each box to the boxes that are reported, and their confidence."""

import numpy as np

from lookalike.arrays import Indices
from lookalike.finding.boxes import Boxes, Measures, areas, shared_areas
from lookalike.finding.matching import Matches

_WEIGHTS, _BIAS = np.array([2.0, 9.0, -4.0]), -1.5


def confidences(boxes: Boxes, matches: Matches) -> tuple[Indices, Measures]:
    """Return the boxes that are left, the surest first, and their confidence."""
    chance = 1 / (1 + np.exp(-matches.evidence @ _WEIGHTS - _BIAS))
    kept: list[int] = []
    for index in np.argsort(-chance, kind="stable"):
        shared = shared_areas(boxes[index, None], boxes[kept])[0]
        if not (shared > 0.65 * np.minimum(areas(boxes[index]), areas(boxes[kept]))).any():
            kept.append(index)
    confidence = (chance * matches.label_chance)[kept]
    order = np.argsort(-confidence, kind="stable")
    return np.array(kept, int)[order], confidence[order]
