"""What finding keeps of an example: how it looks, how it differs from its surroundings, and how large it was."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from lookalike.core.arrays import Vectors, unit
from lookalike.finding.boxes import Boxes, overlaps, sides, sizes
from lookalike.images import Box
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.models.profile import FindingProfile
from lookalike.tasks.finding.features import Patches, pooled
from lookalike.tasks.finding.proposals import propose
from lookalike.tasks.finding.scanning import COARSEST, SMALLEST_THING, Scan, resolution

# In patches.
_LARGEST_THING, _LONGEST_THING, _SMALL_THING = 8, 24, 3.5
_WINDOW, _SURROUNDINGS, _PLAIN_PICTURE = 10, 2, 121

_FITTING, _FAIR = (0.5, 0.8), (0.1, 0.5)  # a proposal's overlap and quality, from useless to good
_LEAST_SUBJECT = 0.15  # a box's quality times its share of the picture's side
_LEAST_QUALITY, _LEAST_CROWD, _ROOM_FOR_A_CROWD = 0.3, 30, 0.15
# The cosines of appearance above which two things are mostly of one make. Those in one photo share its light.
_COPY, _COPY_IN_ONE_PHOTO = 0.35, 0.65
_MOST_COPIES = 0.07  # of all pairs: a dozen makes or fewer are an assortment, from which the user chose one


@dataclass(frozen=True)
class Exemplar:
    descriptor: Vectors
    contrast: Vectors
    """The mean direction of its patches, less that of the patches round it. It is short among its own kind."""
    proposed: float
    """From 0 to 1: how well the proposer boxes it. It misses parts of things, and boxes that were drawn loosely."""
    size: float = math.nan
    """The side of a square of its box's area, in the original's pixels. NaN without a box, as is `share`."""
    share: float = math.nan
    """`size` against that of its photo."""
    is_crowd: bool = False
    """Whether it is the mean of the many different things round an example."""


def exemplar_of(
    picture: Image.Image, box: Box | None, scale: float, encoder: PatchEncoder, profile: FindingProfile
) -> Exemplar:
    """`scale` is the original's size over the picture's. Without a box, the picture's subject is located first."""
    if box is None:
        scan = Scan.of(picture, (0, 0, *picture.size), _PLAIN_PICTURE, encoder, profile)
        prominence = scan.quality * sizes(scan.boxes) / math.sqrt(_PLAIN_PICTURE)
        has_subject = prominence.max(initial=0) > _LEAST_SUBJECT
        subject = scan.in_pixels(scan.boxes[prominence.argmax()]) if has_subject else np.array(scan.area, float)
        # Nothing says how large it will be in a photo, so it is described both large and small.
        large, small = (_described(picture, subject, size, encoder, profile) for size in (_LARGEST_THING, _SMALL_THING))
        return replace(large, descriptor=unit(large.descriptor + small.descriptor))
    size = float(sizes(edges := np.array(box, float)))
    share = size / math.sqrt(picture.width * picture.height)
    patches = np.clip(share * math.sqrt(resolution(share)), SMALLEST_THING, _LARGEST_THING)  # as a search meets it
    return replace(_described(picture, edges, patches, encoder, profile), size=size * scale, share=share)


def may_mean_any(examples: Sequence[Exemplar], *, is_only_label: bool) -> bool:
    """Could one box on a shelf mean "any product"? Another label, or a second box of that make, says it does not."""
    if not all(example.share < _ROOM_FOR_A_CROWD for example in examples):
        return False
    if len(examples) == 1:
        return is_only_label
    return bool(np.median(_pairs(np.stack([example.descriptor for example in examples]), examples[0])) < _COPY)


def crowd_of(example: Exemplar, picture: Image.Image, encoder: PatchEncoder, profile: FindingProfile) -> Exemplar:
    """The things of about its size in an example's photo, if they are many and nearly all different; else itself."""
    scan = Scan.of(picture, (0, 0, *picture.size), min(resolution(example.share), 4 * COARSEST), encoder, profile)
    ratios = sizes(scan.in_pixels(scan.boxes)) / math.sqrt(picture.width * picture.height) / example.share
    is_member = (scan.quality > _LEAST_QUALITY) & (abs(np.log2(ratios)) < 1.2)
    members = scan.descriptors[is_member]
    if len(members) < _LEAST_CROWD or np.mean(_pairs(members, example) > _COPY_IN_ONE_PHOTO) > _MOST_COPIES:
        return example
    ratio = float(np.median(ratios[is_member]))
    return Exemplar(unit(members.mean(0)), 0 * example.contrast, 1.0, ratio * example.size, ratio * example.share, True)


def _pairs(descriptors: Vectors, example: Exemplar) -> Vectors:
    """The cosine between each two appearances."""
    appearances = unit(descriptors[:, : -len(example.contrast)])
    return (appearances @ appearances.T)[np.triu_indices(len(descriptors), 1)]


def _described(
    picture: Image.Image, box: Boxes, size: float, encoder: PatchEncoder, profile: FindingProfile
) -> Exemplar:
    """Encode only a window round the box, in which the box measures `size` patches."""
    patch, whole = max(sizes(box) / size, sides(box).max() / _LONGEST_THING), np.array(picture.size)
    extent = np.minimum(np.maximum(np.ceil(sides(box) / patch) + 2 * _SURROUNDINGS, _WINDOW) * patch, whole)
    corner = ((box[:2] + box[2:] - extent) / 2).clip(0, whole - extent)
    columns, rows = shape = (extent / patch).round().clip(1).astype(int)
    window = picture.resize((shape * encoder.stride).tolist(), box=(*corner, *np.minimum(corner + extent, whole)))
    patches = Patches.of(window, (int(rows), int(columns)), encoder, profile)
    box = (box - np.tile(corner, 2)) * np.tile(shape / extent, 2)
    centres = np.dstack(np.meshgrid(range(columns), range(rows))) + 0.5
    around = patches.directions[((centres < box[:2] - 0.3) | (centres > box[2:] + 0.3)).any(2)]
    contrast = unit(pooled(patches.directions, box[None])[0]) - (unit(around.mean(0)) if len(around) > 3 else 0)
    boxes, quality = propose(patches)
    proposed = np.interp(overlaps(box[None], boxes)[0], _FITTING, (0, 1)) * np.interp(quality, _FAIR, (0, 1))
    return Exemplar(patches.describe(box[None])[0], contrast, float(proposed.max(initial=0)))
