"""Which pictures to label first, so that each label teaches most: doubt, weighted by density."""

from collections.abc import Sequence

import numpy as np

from lookalike.core.arrays import Vectors, unit
from lookalike.errors import InputError
from lookalike.results import Recognition

_SURE = 0.9  # the confidence from which a named picture is not worth a look
_MOST_COMPARED = 2000  # of the most doubtful, since every pair is compared


def is_doubtful(answer: Recognition) -> bool:
    return answer.label is None or answer.confidence < _SURE


def review_order(vectors: Vectors, answers: Sequence[Recognition], *, top: int = 20) -> list[int]:
    """Return the rows of the doubtful answers that are best labelled next, best first.

    A picture comes early if it is in doubt and resembles many others that are, since its label settles those too. Ask
    the gallery again after teaching a few, and order the new answers.

    Args:
        vectors: `[N, D]`, of the pictures, from the gallery's model.
        answers: What the gallery says about each.
        top: How many rows to return at most.
    """
    if len(vectors) != len(answers):
        raise InputError(f"There are {len(vectors)} vectors and {len(answers)} answers. Give one of each per picture.")
    doubtful = [row for row, answer in enumerate(answers) if is_doubtful(answer)]
    if not (rows := sorted(doubtful, key=lambda row: answers[row].confidence)[:_MOST_COMPARED]):
        return []
    doubt = np.array([1 - answers[row].confidence for row in rows], np.float32)
    centred = unit(vectors[rows] - vectors.mean(0))
    likeness = np.maximum(centred @ centred.T, 0) ** 2  # so that a slight resemblance counts for little
    np.fill_diagonal(likeness, 0)
    order: list[int] = []
    for _ in range(min(top, len(rows))):
        worth = doubt * (likeness @ doubt + 1e-6)  # among pictures that resemble no other, doubt alone decides
        worth[order] = -1
        order.append(best := int(worth.argmax()))
        doubt = doubt * (1 - likeness[best].clip(max=1))
        doubt[best] = 0
    return [rows[place] for place in order]
