"""Give each candidate box its likeliest label, and gather the evidence that it is one of those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.arrays import Indices, unit
from lookalike.finding.boxes import Measures, sizes
from lookalike.finding.exemplars import Exemplar
from lookalike.finding.search import Candidates
from lookalike.recognition.heads import Examples

_TEMPERATURE = 0.04


class Matches(NamedTuple):
    """A row for each candidate."""

    labels: Indices
    evidence: Measures
    label_chance: Measures
    """That the label is right, if the box is one of the gallery's things."""


class Matcher:
    def __init__(self, exemplars: Sequence[tuple[str, Exemplar]], counterexamples: Sequence[Exemplar]) -> None:
        labels, found = zip(*exemplars, strict=True)
        self._examples = Examples.group(np.stack([one.descriptor for one in found]), labels)
        self._shapes = np.array([one[1:] for one in found])[self._examples.origins]
        self._prototypes = unit(self._examples.means)
        self._counterexamples = np.array([one.descriptor for one in counterexamples], np.float32)
        self.labels: list[str] = self._examples.names.tolist()

    def smallest_size(self, photo_side: float) -> float:
        """In pixels, for the label whose examples are smallest. Infinite if none has a box."""
        shares = [self._shapes[self._examples.rows_of(label), 1] for label in range(len(self.labels))]
        return min((np.nanmedian(own) for own in shares if np.isfinite(own).any()), default=np.inf) * photo_side

    def match(self, candidates: Candidates, photo_side: float) -> Matches:
        scores = candidates.descriptors @ self._prototypes.T
        labels, best = scores.argmax(1), scores.max(1)
        chance = 1 / np.exp((scores - best[:, None]) / _TEMPERATURE).sum(1)
        size = np.log(sizes(candidates.boxes))[:, None]
        gaps = np.fmin(abs(size - np.log(self._shapes[:, 0])), abs(size - np.log(self._shapes[:, 1] * photo_side)))
        gap = np.fmin.reduceat(np.nan_to_num(gaps), self._examples.starts, 1)[np.arange(len(labels)), labels]
        quality = candidates.quality
        return Matches(labels, np.column_stack([np.log(quality), best, (gap - 0.7).clip(0, 1)]), chance)
