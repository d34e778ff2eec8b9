"""What finding keeps of an example: how it looks among its surroundings, and how large it was."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from lookalike.collection.stores.photos import Photo
from lookalike.core.arrays import Vectors, unit
from lookalike.finding.boxes import Boxes, areas, sides, sizes
from lookalike.finding.descriptors import describe
from lookalike.finding.features import Features
from lookalike.finding.proposals import propose
from lookalike.finding.search import SMALLEST_THING, resolution
from lookalike.models.patch_encoder import PatchEncoder

# In patches.
_LARGEST_THING, _WINDOW, _LONGEST_THING = 7, 10, 24
_MOSTLY_EDGES = 3.7  # a thing this small looks different at another angle, so it is also described turned
_PLAIN_PICTURE, _PLAIN_SMALL_THING = 121, 3.5
_LEAST_SUBJECT = 0.15  # a box's quality times its share of the picture's side


class Exemplar(NamedTuple):
    descriptor: Vectors
    size: float = math.nan
    """The side of a square of its box's area, in the original's pixels. NaN without a box, as are the others."""
    share: float = math.nan
    """`size` against that of its photo."""
    aspect: float = math.nan
    """The logarithm of its box's width over its height."""

    def packed(self) -> Vectors:
        return np.hstack([self[1:], self.descriptor]).astype(np.float32)

    @classmethod
    def unpacked(cls, numbers: Vectors) -> "Exemplar":
        return cls(numbers[3:], *numbers[:3].tolist())


def exemplar_of(photo: Photo, encoder: PatchEncoder) -> Exemplar:
    if photo.box is None:
        return Exemplar(_describe_plain(photo.image, encoder))
    box = np.array(photo.box, float)
    size, (width, height) = float(sizes(box)), sides(box)
    share = size / math.sqrt(photo.image.width * photo.image.height)
    # At about the scale at which a search would meet it.
    patches = np.clip(share * math.sqrt(resolution(share)), SMALLEST_THING, _LARGEST_THING)
    descriptor = _describe_among(photo.image, box, patches, encoder)
    return Exemplar(descriptor, size * photo.scale, share, math.log(width / height))


def _describe_among(picture: Image.Image, box: Boxes, patches: float, encoder: PatchEncoder) -> Vectors:
    """Encode only a window round the box, in which the box measures `patches`."""
    patch, whole = max(sizes(box) / patches, sides(box).max() / _LONGEST_THING), np.array(picture.size)
    extent = np.minimum(np.maximum(np.ceil(sides(box) / patch) + 2, _WINDOW) * patch, whole)
    corner = ((box[:2] + box[2:] - extent) / 2).clip(0, whole - extent)
    shape = (extent / patch).round().clip(1).astype(int)
    window = picture.resize(
        (shape * encoder.stride).tolist(),
        Image.Resampling.BICUBIC,
        (*corner, *np.minimum(corner + extent, whole)),
    )
    (columns, rows), (left, top, right, bottom) = (
        shape.tolist(),
        (box - np.tile(corner, 2)) * np.tile(shape / extent, 2),
    )
    descriptor = describe(Features.of(window, encoder, (rows, columns)), np.array([[left, top, right, bottom]]))[0]
    if patches > _MOSTLY_EDGES:
        return descriptor
    turned = Features.of(window.transpose(Image.Transpose.ROTATE_90), encoder, (columns, rows))
    return unit(descriptor + describe(turned, np.array([[top, columns - right, bottom, columns - left]]))[0])


def _describe_plain(picture: Image.Image, encoder: PatchEncoder) -> Vectors:
    """Nothing says how large its subject will be in a photo, so it is described both large and small."""
    rows, columns = encoder.grid_for(picture.size, _PLAIN_PICTURE)
    features = Features.of(picture, encoder, (rows, columns))
    boxes, quality = propose(features)
    prominence = quality * np.sqrt(areas(boxes) / (rows * columns))
    has_subject = prominence.max(initial=0) > _LEAST_SUBJECT
    subject = boxes[prominence.argmax()] if has_subject else np.array([0.0, 0, columns, rows])
    in_pixels = subject * np.tile(np.divide(picture.size, (columns, rows)), 2)
    small = _describe_among(picture, in_pixels, _PLAIN_SMALL_THING, encoder)
    return unit(describe(features, subject[None])[0] + small)
