"""Look through a photo for boxes. What comes out does not depend on any label, so it can be reused."""

import math
import threading
from typing import NamedTuple

import numpy as np

from lookalike.core.arrays import Vectors
from lookalike.core.settings import usable_cores
from lookalike.finding.boxes import Boxes, Measures, sizes
from lookalike.finding.descriptors import describe
from lookalike.finding.features import Features
from lookalike.finding.proposals import propose
from lookalike.images import Box, ImageSource, Region, digest_of, load_picture, picture_size, read_once
from lookalike.models.patch_encoder import PatchEncoder

COARSEST, FINEST = 400, 12_800
"""How many patches a photo may be divided into."""
SMALLEST_THING = 2.4
"""In patches. The resolution is raised until things measure this much."""
_CLEAR_THING, _CHEAP = 3.4, 800  # up to so many patches, it is raised further, which helps thin things
_TOO_SMALL, _LARGE = 1.7, 8.0  # in patches
_LEAST_PATCH = 4  # in the photo's own pixels: enlarging further shows nothing new


class Candidates(NamedTuple):
    """The boxes that may hold a thing."""

    boxes: Boxes
    """In pixels of the whole upright photo."""
    quality: Measures
    descriptors: Vectors
    patch: float
    """The side of a patch, in those pixels."""

    def with_large_ones_of(self, coarser: "Candidates") -> "Candidates":
        """Things that span many patches are beyond the proposer's sight, and a coarser search sees them whole."""
        is_large = sizes(coarser.boxes) > _LARGE * self.patch
        boxes, quality, descriptors = (
            np.concatenate([own, other[is_large]]) for own, other in zip(self[:3], coarser[:3], strict=True)
        )
        return Candidates(boxes, quality, descriptors, self.patch)

    def size_too_small(self, weights: Measures) -> float | None:
        """The median size of the boxes, under these weights, if several things are too small to be seen well."""
        ordered = np.argsort(own := sizes(self.boxes))
        if weights.sum() < 1.5:
            return None
        median = float(own[ordered[np.searchsorted(weights[ordered].cumsum(), weights.sum() / 2)]])
        return median if median < _TOO_SMALL * self.patch else None


class Target(NamedTuple):
    """A photo, and the part of it to look through."""

    source: ImageSource
    photo: str
    """The whole photo's digest."""
    width: int
    height: int
    box: Box

    @classmethod
    def of(cls, image: ImageSource) -> "Target":
        whole = read_once(image.image if isinstance(image, Region) else image)
        width, height = picture_size(whole)  # type: ignore[arg-type]
        if isinstance(image, Region):
            return cls(Region(whole, image.box), digest_of(whole), width, height, image.box)  # type: ignore[arg-type]
        return cls(whole, digest_of(whole), width, height, (0, 0, width, height))

    @property
    def side(self) -> float:
        """That of a square of the whole photo's area."""
        return math.sqrt(self.width * self.height)

    @property
    def extent(self) -> tuple[int, int]:
        return self.box[2] - self.box[0], self.box[3] - self.box[1]

    def patches_for(self, thing_size: float) -> int:
        """The resolution for things of this many pixels."""
        return resolution(max(thing_size, _LEAST_PATCH * SMALLEST_THING) / math.sqrt(math.prod(self.extent)))


def resolution(share: float) -> int:
    """How many patches suit things of this share of a photo's side. Steps of √2 let similar galleries share one."""
    wanted = max((SMALLEST_THING / share) ** 2, min((_CLEAR_THING / share) ** 2, _CHEAP))
    return round(COARSEST * 2 ** (round(2 * math.log2(np.clip(wanted, COARSEST, FINEST) / COARSEST)) / 2))


# A page asks about one photo again after each correction, and an evaluation asks several galleries about it.
_recent: dict[tuple[str, Box, int], Candidates] = {}
_recent_lock = threading.Lock()


def search(target: Target, patches: int, encoder: PatchEncoder) -> Candidates:
    """Return the candidates at a resolution of about `patches`."""
    key = target.photo, target.box, patches
    with _recent_lock:
        candidates = _recent.get(key)
    if candidates is None:
        candidates = _search(target, patches, encoder)
        with _recent_lock:
            _recent[key] = candidates
            if len(_recent) > 2 + 2 * usable_cores():
                del _recent[next(iter(_recent))]
    return candidates


def _search(target: Target, patches: int, encoder: PatchEncoder) -> Candidates:
    rows, columns = encoder.grid_for(target.extent, patches)
    picture = load_picture(target.source, at_least=min(rows, columns) * encoder.stride)
    features = Features.of(picture, encoder, (rows, columns))
    boxes, quality = propose(features)
    patch = np.divide(target.extent, (columns, rows))
    placed = boxes * np.tile(patch, 2) + target.box[:2] * 2
    return Candidates(placed, quality, describe(features, boxes), math.sqrt(patch.prod()))
