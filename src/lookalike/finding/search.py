"""Look through a photo at one resolution. What comes out does not depend on any label, so it can be reused."""

import math
import threading
from typing import NamedTuple

import numpy as np

from lookalike.arrays import Vectors
from lookalike.finding.boxes import Boxes, Measures
from lookalike.finding.descriptors import describe
from lookalike.finding.features import BLOCKS, Features
from lookalike.finding.proposals import propose
from lookalike.images import Box, ImageSource, Region, digest_of, load_picture, picture_size, read_once
from lookalike.models import Model

COARSEST, FINEST = 400, 12_800
"""How many patches a photo may be divided into."""
SMALLEST_THING = 2.4
"""In patches. The resolution is raised until things measure this much."""
_LEAST_PATCH = 4  # in the photo's own pixels: enlarging further shows nothing new
_REMEMBERED = 4  # a page asks about one photo again after each correction


class Candidates(NamedTuple):
    """The boxes that may hold a thing, the best first."""

    boxes: Boxes
    """In pixels of the whole upright photo."""
    quality: Measures
    descriptors: Vectors
    patch: float
    """The side of a patch, in those pixels."""


class Target(NamedTuple):
    """A photo, and the part of it to look through."""

    source: ImageSource
    digest: str
    width: int
    height: int
    box: Box

    @classmethod
    def of(cls, image: ImageSource) -> "Target":
        whole = read_once(image.image if isinstance(image, Region) else image)
        width, height = picture_size(whole)  # type: ignore[arg-type]
        if not isinstance(image, Region):
            return cls(whole, digest_of(whole), width, height, (0, 0, width, height))
        region = Region(whole, image.box)  # type: ignore[arg-type]
        return cls(region, digest_of(region), width, height, image.box)

    @property
    def extent(self) -> tuple[int, int]:
        return self.box[2] - self.box[0], self.box[3] - self.box[1]

    def patches_for(self, thing_size: float) -> int:
        """The resolution for things of this many pixels, from a ladder that keeps similar galleries on one rung."""
        area = math.prod(self.extent)
        wanted = area / max(thing_size / SMALLEST_THING, _LEAST_PATCH) ** 2
        return round(COARSEST * 2 ** (round(2 * math.log2(np.clip(wanted, COARSEST, FINEST) / COARSEST)) / 2))


class Searcher:
    """Several threads may use one at once."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._recent: dict[tuple[str, int], Candidates] = {}
        self._lock = threading.Lock()

    def candidates(self, target: Target, patches: int) -> Candidates:
        with self._lock:
            known = self._recent.get((target.digest, patches))
        candidates = known or self._search(target, patches)
        with self._lock:
            self._recent[target.digest, patches] = candidates
            if len(self._recent) > _REMEMBERED:
                del self._recent[next(iter(self._recent))]
        return candidates

    def _search(self, target: Target, patches: int) -> Candidates:
        encoder = self.model.patch_encoder(BLOCKS)
        rows, columns = encoder.grid_for(target.extent, patches)
        picture = load_picture(target.source, at_least=min(rows, columns) * encoder.stride)
        features = Features.of(picture, encoder, (rows, columns))
        boxes, quality = propose(features)
        patch = np.divide(target.extent, (columns, rows))
        placed = boxes * np.tile(patch, 2) + target.box[:2] * 2
        return Candidates(placed, quality, describe(features, boxes), math.sqrt(patch.prod()))
