"""Find a gallery's things in a photo."""

import math

from lookalike.finding.boxes import whole_pixels
from lookalike.finding.confidence import confidences
from lookalike.finding.matching import Matcher
from lookalike.finding.records import Scene, Thing
from lookalike.finding.search import Searcher, Target
from lookalike.images import ImageSource, path_of


class Finder:
    """Several threads may use one at once."""

    def __init__(self, searcher: Searcher, matcher: Matcher) -> None:
        self._searcher, self._matcher = searcher, matcher

    def find(self, image: ImageSource, min_confidence: float) -> Scene:
        target = Target.of(image)
        side = math.sqrt(target.width * target.height)
        candidates = self._searcher.candidates(target, target.patches_for(self._matcher.smallest_size(side)))
        matches = self._matcher.match(candidates, side)
        things = [
            Thing(self._matcher.labels[matches.labels[i]], whole_pixels(candidates.boxes[i]), round(float(chance), 4))
            for i, chance in zip(*confidences(candidates.boxes, matches), strict=True)
            if chance >= min_confidence
        ]
        return Scene(path_of(image), target.width, target.height, tuple(things))
