"""Leave-label-out: a gallery's own examples imitate unknown pictures, with their labels taken out in turn."""

from collections.abc import Iterator

from lookalike.core.arrays import Indices
from lookalike.tasks.recognition.heads import Examples

_MOST_PROBES = 1024
_MOST_FOLDS = 10
_ROWS_FITTED = 3000  # across all folds: a larger gallery gets fewer, smaller ones


def label_folds(examples: Examples) -> Iterator[tuple[Examples, Examples]]:
    """Yield the examples that stay, and probes of the labels that leave. Each fold is spread over the names."""
    labels = len(examples.counts)
    folds = min(labels, _MOST_FOLDS)
    taken = min(folds, max(3, _ROWS_FITTED // len(examples.vectors))) if labels > 2 * _MOST_FOLDS else folds
    for fold in range(taken):
        is_left_out = examples.labels % folds == fold
        yield examples.where(~is_left_out), examples.where(is_left_out).sample(_MOST_PROBES // taken)


def evidence_in(counts: Indices) -> float:
    """Examples of one label score alike, so however many it has, it counts as fewer than two observations."""
    return float((2 * counts / (counts + 1)).sum())
