"""What unlabelled pictures from the user's camera teach: where its pictures lie, and how one thing varies in them.

The pile may hold unknown things, and may hold far more of one label than of the others.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Scores, Vectors, best_first, unit
from lookalike.tasks.recognition.heads.examples import Examples

FEWEST_PICTURES = 10
_NEIGHBOURS = 2
_SHARPNESS = 20.0  # how decisively a picture goes to its best label
_CLAIM_SHARPNESS = 10.0  # how strongly a label prefers its own best pictures
_BALANCING_ROUNDS = 3


@dataclass(frozen=True)
class Pile:
    vectors: Vectors
    is_other_camera: bool
    """Whether the examples look unlike anything here, as catalogue pictures do beside shop photos."""

    @classmethod
    def beside(cls, examples: Examples, vectors: Vectors) -> "Pile":
        """It is another camera if even the pile's best matches are no better than the labels' with each other."""
        sample = examples.sample(1024)
        units = unit(sample.vectors)
        between_labels = np.where(sample.labels[:, None] == sample.labels, -1, units @ units.T).max(1)
        best_matches = np.quantile((unit(vectors) @ units.T).max(1), 0.9)
        return cls(vectors, bool(1 - best_matches > 0.95 * (1 - np.median(between_labels))))

    def where(self, is_kept: NDArray[np.bool_]) -> "Pile":
        return Pile(self.vectors[is_kept], self.is_other_camera)

    @cached_property
    def neighbour_means(self) -> Vectors:
        """A picture's nearest neighbours mostly show the same thing, so they stand in for its label."""
        directions = unit(self.vectors - self.vectors.mean(0))
        likeness = directions @ directions.T
        np.fill_diagonal(likeness, -np.inf)
        return self.vectors[best_first(likeness, _NEIGHBOURS)].mean(1)

    @property
    def variation(self) -> Vectors:
        return (self.vectors - self.neighbour_means) * (_NEIGHBOURS / (_NEIGHBOURS + 1)) ** 0.5

    def offset_from(self, examples: Examples) -> Vectors:
        """From the examples' centre to the pile's."""
        centre = examples.means.mean(0)
        offset = self.vectors.mean(0) - centre
        if self.is_other_camera:
            return offset
        # Without the part that only says which labels are common in the pile.
        labels = examples.sample(512).means - centre
        gram = labels @ labels.T
        gram[np.diag_indices_from(gram)] += 0.01 * gram.diagonal().mean() + 1e-9
        return offset - np.linalg.solve(gram, labels @ offset) @ labels

    def memberships(self, scores: Scores) -> Vectors:
        """`[P, L]` weights. Only a label's very best matches count, which keeps unknown things out of it."""
        scores = scores.astype(float)
        shares = np.exp(_SHARPNESS * (scores - scores.max(1, keepdims=True)))
        shares /= shares.sum(1, keepdims=True)
        # Across cameras a few labels attract everything, so the labels' totals are evened out (Sinkhorn).
        for _ in range(_BALANCING_ROUNDS * self.is_other_camera):
            shares /= shares.sum(0)
            shares /= shares.sum(1, keepdims=True)
        return (shares * np.exp(_CLAIM_SHARPNESS * (scores - scores.max(0)))).astype(np.float32)


def camera_gap(examples: Examples, pile: Vectors) -> float:
    """How far the labels lie beyond nearly all of the pile in a direction that they share, in the pile's own spread.

    It is 0 for pictures from one camera. Each label is measured along the direction of the others, to exclude chance.
    """
    if len(examples.counts) < 3:
        return 0.0
    centre = unit(pile).mean(0)
    centred, labels = unit(pile) - centre, unit(examples.sample(128).means) - centre
    directions = unit(labels.sum(0) - labels)
    beyond = (labels * directions).sum(1) - np.quantile(centred @ directions.T, 0.9, axis=0)
    return float(np.clip(np.median(beyond) / (np.sqrt((centred**2).sum(1).mean()) + 1e-6), 0, 0.4))
