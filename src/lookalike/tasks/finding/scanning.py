"""A photo at one resolution, with the boxes that may hold a thing. It depends on no label, so it can be reused."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from lookalike.core.arrays import Vectors
from lookalike.finding.boxes import Boxes, Measures
from lookalike.images import Box
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.models.profile import FindingProfile
from lookalike.tasks.finding.features import Patches
from lookalike.tasks.finding.proposals import propose

COARSEST, FINEST = 400, 12_800
"""How many patches a photo may be divided into."""
SMALLEST_THING = 2.4
"""In patches. The resolution is raised until things measure this much."""
_CLEAR_THING, _CHEAP = 3.4, 800  # up to so many patches, it is raised further, which helps thin things


def resolution(share: float) -> int:
    """How many patches suit things of this share of a photo's side. Steps of √2 let similar galleries share one."""
    wanted = max((SMALLEST_THING / share) ** 2, min((_CLEAR_THING / share) ** 2, _CHEAP))
    return round(COARSEST * 2 ** (round(2 * math.log2(np.clip(wanted, COARSEST, FINEST) / COARSEST)) / 2))


@dataclass(frozen=True, eq=False)
class Scan:
    patches: Patches
    area: Box
    """What the patches cover, in pixels of the whole upright photo."""
    boxes: Boxes
    """In patches."""
    quality: Measures
    descriptors: Vectors

    @classmethod
    def of(cls, picture: Image.Image, area: Box, count: int, encoder: PatchEncoder, profile: FindingProfile) -> Self:
        """Divide a picture, which shows `area` at any size, into about `count` patches."""
        shape = encoder.grid_for((area[2] - area[0], area[3] - area[1]), count)
        boxes, quality = propose(patches := Patches.of(picture, shape, encoder, profile))
        return cls(patches, area, boxes, quality, patches.describe(boxes))

    @property
    def patch(self) -> float:
        """The side of a patch, in pixels."""
        return math.sqrt(self._steps.prod())

    def in_pixels(self, boxes: Boxes) -> Boxes:
        return boxes * np.tile(self._steps, 2) + self.area[:2] * 2

    @property
    def _steps(self) -> Measures:
        return np.subtract(self.area[2:], self.area[:2]) / self.patches.semantics.shape[1::-1]
