"""From a photo's features to its things."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from lookalike.core.calibration import sigmoid
from lookalike.finding import DEFAULT_MIN_CONFIDENCE, Thing
from lookalike.finding.boxes import whole_pixels
from lookalike.images import Box
from lookalike.tasks.finding import naming
from lookalike.tasks.finding.confidence import contenders
from lookalike.tasks.finding.matching import TEMPERATURE
from lookalike.tasks.finding.searching import Photo, search
from lookalike.tasks.finding.state import State

_LEEWAY = 1.0  # in log-odds, for the further things of a label that the photo has been shown to hold
_UNACCEPTED = DEFAULT_MIN_CONFIDENCE - 0.01  # keeps what the recogniser does not accept out of the default answer


class Features(Photo, Protocol):
    """They are computed when asked for, since which are needed depends on what the first ones show."""

    def recognize(self, boxes: Sequence[Box]) -> Sequence[naming.Answer]: ...


def predict(state: State, features: Features, *, of_individuals: bool = False) -> list[Thing]:
    """Return every thing that may be there, the surest first.

    Individuals, such as people, all have alike patches. So each gets its own crop, and the recogniser alone decides.
    """
    found = contenders(state, search(state, features))
    logits, boxes = found.evidence @ state.joint_weights, [whole_pixels(box) for box in found.boxes]
    labels, confidences = np.full(len(boxes), None), np.zeros(len(boxes))
    margins, leeway = np.full(len(boxes), -np.inf), 0.0
    if len(state.labels):
        labels[:] = state.labels[found.labels].tolist()
        confidences = sigmoid(logits) * np.exp(naming.log_softmax(found.likeness / TEMPERATURE).max(1))
        margins[state.is_crowd[found.labels] & (not of_individuals)] = np.inf
    chances = sigmoid(logits) * found.allowed
    answering = naming.each_its_own(chances) if of_individuals else naming.representatives(state, found, chances)
    cropped = np.unique(answering[answering >= 0])
    for row, answer in zip(cropped, features.recognize([boxes[row] for row in cropped]), strict=True):
        rows = answering == row
        if of_individuals:
            answer = naming.Answer(answer.labels[:1], answer.log_odds[:1], answer.threshold, is_rough=False)
        named = naming.evidence(state, logits[rows], found.likeness[rows], answer) @ state.naming_weights
        labels[rows], confidences[rows] = [answer.labels[best] for best in named.argmax(1)], sigmoid(named.max(1))
        margins[rows], leeway = naming.margins(found.likeness[rows], answer), _LEEWAY * answer.is_rough
    confidences *= found.allowed
    present = set(labels[(margins > 0) & (confidences >= DEFAULT_MIN_CONFIDENCE)])
    is_accepted = margins > [-leeway * (label in present) for label in labels]
    confidences = np.where(is_accepted, confidences, _UNACCEPTED * confidences).round(4)
    order = np.argsort(-confidences, kind="stable")
    return [Thing(labels[row], boxes[row], float(confidences[row])) for row in order if labels[row] is not None]
