"""Which answers to label first."""

from collections.abc import Sequence

from lookalike.core.arrays import Vectors
from lookalike.results import Recognition


def review_order(vectors: Vectors, answers: Sequence[Recognition]) -> list[int]:
    """Return the rows of the doubtful answers."""
    doubtful = [row for row in range(len(vectors)) if answers[row].label is None]
    return sorted(doubtful, key=lambda row: answers[row].confidence)
