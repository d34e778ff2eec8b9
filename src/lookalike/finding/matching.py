"""Give each candidate box its likeliest label, and measure how well the two agree."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.core.arrays import Indices, unit
from lookalike.core.examples import Examples
from lookalike.finding.boxes import Measures, overlaps, sides, sizes
from lookalike.finding.exemplars import Exemplar
from lookalike.finding.search import Candidates
from lookalike.images import Box

_TEMPERATURE = 0.03
_USUAL_LIKENESS, _LEAST_LIKENESS = 0.6, 0.1  # between two examples of a label
_CROWD_GAIN = 1.8  # a crowd shares one photo, so its members are more alike than they are like those of another
# A wrong box is often a piece of a right one and looks much like it, so a counterexample must match in shape too.
_SHAPE_COST = 0.25
_SAME_BOX = 0.6
_LEAST_VETO = 0.6  # the cosine below which a counterexample says nothing


class Matches(NamedTuple):
    """A row for each candidate."""

    labels: Indices
    likeness: Measures
    """The mean cosine to that label's examples, raised as far as they differ from each other."""
    label_chance: Measures
    """That the label is right, if the box holds one of the gallery's things."""
    size_gap: Measures
    """To the nearest of its examples' sizes, as a logarithm. 0 if they have no boxes."""
    aspect_gap: Measures
    allowed: Measures
    """From 1 down to 0 for a box that is more like a counterexample."""


class Counterexamples:
    """What must not be found.

    Args:
        exemplars: How they look.
        places: For those with a box, their photo's digest and that box.
    """

    def __init__(self, exemplars: Sequence[Exemplar], places: Sequence[tuple[str, Box]] = ()) -> None:
        self._places = places
        self._descriptors = np.array([one.descriptor for one in exemplars], np.float32)
        self._shapes = np.array([one[1:] for one in exemplars])

    def include(self, photo: str, box: Box) -> bool:
        """Whether this very box was taught, which settles it however like an example it is."""
        taught = np.array([own for digest, own in self._places if digest == photo], float).reshape(-1, 4)
        return bool((overlaps(np.array([box], float), taught) > _SAME_BOX).any())

    def allowed(
        self, candidates: Candidates, photo_side: float, likeness: Measures | float = 0, shape_gap: Measures | float = 0
    ) -> Measures:
        """From 1 down to 0 for each candidate, which has this `likeness` and `shape_gap` to its own label."""
        if not len(self._descriptors):
            return np.ones(len(candidates.boxes))
        gaps = np.nan_to_num(_gaps(candidates.boxes, self._shapes, photo_side)).sum(0)
        against = (candidates.descriptors @ self._descriptors.T - _SHAPE_COST * gaps.clip(max=1)).max(1)
        bar = np.maximum(likeness - _SHAPE_COST * np.minimum(shape_gap, 1), _LEAST_VETO)
        return 1 / (1 + np.exp((against - bar) / _TEMPERATURE))


class Matcher:
    """Holds a gallery's exemplars. Several threads may use one at once.

    Args:
        exemplars: Each with its label.
        counterexamples: What must not be found.
        crowds: The labels whose exemplars include the crowd round an example.
    """

    def __init__(
        self,
        exemplars: Sequence[tuple[str, Exemplar]],
        counterexamples: Counterexamples | None = None,
        crowds: Collection[str] = (),
    ) -> None:
        labels, found = zip(*exemplars, strict=True)
        self._examples = examples = Examples.group(np.stack([one.descriptor for one in found]), labels)
        self._shapes = np.array([one[1:] for one in found])[examples.origins]
        self._prototypes, self._gains = unit(examples.means), _gains(examples)
        self._gains *= [_CROWD_GAIN if label in crowds else 1 for label in examples.names]
        self.counterexamples = counterexamples or Counterexamples([])
        self.labels: list[str] = examples.names.tolist()
        own_shares = np.split(self._shapes[:, 1], examples.starts[1:])
        typical = [float(np.nanmedian(own)) if np.isfinite(own).any() else np.inf for own in own_shares]
        self.shares = min(typical), max(typical)
        """The typical `Exemplar.share` of the smallest label and of the largest. It is infinite without a box."""

    def match(self, candidates: Candidates, photo_side: float) -> Matches:
        """`photo_side` is that of a square of the whole photo's area."""
        scores = candidates.descriptors @ self._prototypes.T
        labels, best = scores.argmax(1), scores.max(1)
        chance = 1 / np.exp((scores - best[:, None]) / _TEMPERATURE).sum(1)
        likeness = np.minimum(best * self._gains[labels], np.maximum(best, _USUAL_LIKENESS))
        size_gap, aspect_gap = np.zeros((2, len(labels)))
        for label in np.unique(labels):
            is_own, shapes = labels == label, self._shapes[self._examples.rows_of(label)]
            gaps = _gaps(candidates.boxes[is_own], shapes, photo_side)
            size_gap[is_own], aspect_gap[is_own] = np.nan_to_num(np.fmin.reduce(gaps, 2))
        allowed = self.counterexamples.allowed(candidates, photo_side, likeness, size_gap + aspect_gap)
        return Matches(labels, likeness, chance, size_gap, aspect_gap, allowed)


def _gains(examples: Examples) -> Measures:
    """What turns the cosine to a label's mean into a likeness at which its own examples reach the usual one."""
    counts, lengths = examples.counts, np.linalg.norm(examples.means, axis=1)
    total, pairs = ((counts * lengths) ** 2 - counts) / 2, counts * (counts - 1) / 2
    between_examples = (total + _USUAL_LIKENESS) / (pairs + 1)
    return lengths * _USUAL_LIKENESS / between_examples.clip(_LEAST_LIKENESS, _USUAL_LIKENESS)


def _gaps(boxes: Measures, shapes: Measures, photo_side: float) -> Measures:
    """`[2, boxes, shapes]`: in size, and in how oblong they are either way up."""
    size, (width, height) = np.log(sizes(boxes))[:, None], sides(boxes).T
    # A photo that was cropped keeps its things' size in pixels, and one that was reduced keeps their share of it.
    size_gaps = np.minimum(abs(size - np.log(shapes[:, 0])), abs(size - np.log(shapes[:, 1] * photo_side)))
    return np.stack([size_gaps, abs(abs(np.log(width / height))[:, None] - abs(shapes[:, 2]))])
