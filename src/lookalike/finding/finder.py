"""Find a gallery's things in a photo."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lookalike.finding.boxes import areas, shared_areas, whole_pixels
from lookalike.finding.confidence import confidences
from lookalike.finding.matching import Counterexamples, Matcher
from lookalike.finding.records import Thing
from lookalike.finding.search import COARSEST, Candidates, Target, search
from lookalike.images import ImageSource, Region, load_boxes
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.results import Recognition

_LARGEST_THING = 12  # in patches
_FAINT_LIKENESS, _PLAUSIBLE_SIZE_GAP = 0.25, 1.0
_FAIR_QUALITY, _GOOD_QUALITY, _MOST_CROPS, _CROP_SIDE = 0.25, 0.5, 300, 256


class Finder(Protocol):
    """Several threads may use one at once."""

    def things(self, target: Target, min_confidence: float) -> list[Thing]:
        """The surest first."""


@dataclass(frozen=True)
class MatchingFinder:
    """Matches boxes with exemplars, on the patches that gave the boxes. Its time hardly depends on their number."""

    encoder: PatchEncoder
    matcher: Matcher

    def things(self, target: Target, min_confidence: float) -> list[Thing]:
        candidates = self.candidates(target)
        matches = self.matcher.match(candidates, target.side)
        things = [
            Thing(self.matcher.labels[matches.labels[row]], whole_pixels(candidates.boxes[row]), confidence)
            for row, chance in zip(*confidences(candidates, matches), strict=True)
            if (confidence := round(float(chance), 4)) >= min_confidence
        ]
        return [thing for thing in things if not self.matcher.counterexamples.include(target.photo, thing.box)]

    def candidates(self, target: Target) -> Candidates:
        """Search at the resolution that the examples' sizes call for, and again if the photo calls for another."""
        smallest, largest = (share * target.side for share in self.matcher.shares)
        first = search(target, patches := target.patches_for(smallest), self.encoder)
        matches = self.matcher.match(first, target.side)
        is_plausible = (matches.likeness > _FAINT_LIKENESS) & (matches.size_gap < _PLAUSIBLE_SIZE_GAP)
        size = first.size_too_small(first.quality * is_plausible) or math.inf
        candidates = first
        if target.patches_for(size) > patches:
            candidates = search(target, target.patches_for(size), self.encoder).with_large_ones_of(first)
        if patches > 2 * COARSEST and largest > _LARGEST_THING * first.patch:
            candidates = candidates.with_large_ones_of(search(target, COARSEST, self.encoder))
        return candidates


@dataclass(frozen=True)
class CroppingFinder:
    """For a gallery with no pictures to match, or too many. Each box is cut out, embedded and recognised."""

    encoder: PatchEncoder
    recognize: Callable[[ImageSource], Recognition]
    counterexamples: Counterexamples

    def things(self, target: Target, min_confidence: float) -> list[Thing]:
        candidates = search(target, COARSEST, self.encoder)
        if size := candidates.size_too_small(candidates.quality * (candidates.quality > _FAIR_QUALITY)):
            candidates = search(target, target.patches_for(size), self.encoder).with_large_ones_of(candidates)
        quality = candidates.quality * self.counterexamples.allowed(candidates, target.side)
        rows = _separate(candidates._replace(quality=quality))
        boxes = [whole_pixels(box) for box in candidates.boxes[rows]]
        whole = target.source.image if isinstance(target.source, Region) else target.source
        things = []
        for row, box, crop in zip(rows, boxes, load_boxes(whole, boxes, at_least=_CROP_SIDE), strict=True):
            answer = self.recognize(crop)
            confidence = round(float(min(1, quality[row] / _GOOD_QUALITY) * answer.confidence), 4)
            if confidence >= min_confidence and not self.counterexamples.include(target.photo, box):
                things.append(Thing(answer.candidates[0].label, box, confidence))
        return sorted(things, key=lambda thing: -thing.confidence)


def _separate(candidates: Candidates) -> list[int]:
    """The fair boxes that neither hold a better one nor lie in one."""
    boxes, kept = candidates.boxes, list[int]()
    for row in np.argsort(-candidates.quality, kind="stable").tolist():
        if candidates.quality[row] < _FAIR_QUALITY or len(kept) == _MOST_CROPS:
            break
        if (shared_areas(boxes[[row]], boxes[kept]) < 0.7 * np.minimum(areas(boxes[row]), areas(boxes[kept]))).all():
            kept.append(row)
    return kept
