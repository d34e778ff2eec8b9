"""The pictures that an imported model's default calibration is measured on."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageEnhance

from lookalike.datasets.synthetic import ENROLLED, STRANGERS, draw_part
from lookalike.errors import InputError, PictureError
from lookalike.images import ImageSource, load_picture

logger = logging.getLogger(__name__)

Samples = list[tuple[str, ImageSource]]

_MOST_PICTURES, _MOST_LABELS = 320, 80
_DRAWN_EACH = 2
_ALTERED_EACH, _ALTERED_SIDE = 2, 512


def drawn_samples() -> Samples:
    return [(kind, draw_part(kind, seed)) for kind in ENROLLED | STRANGERS for seed in range(_DRAWN_EACH)]


def read_samples(pictures: Sequence[tuple[str, ImageSource]]) -> Samples:
    """An even spread of the user's pictures. Labels with two or more come first, since they show what may vary."""
    members: dict[str, list[ImageSource]] = defaultdict(list)
    for label, picture in pictures:
        members[label].append(picture)
    labels = sorted(members, key=lambda label: len(members[label]) < 2)[:_MOST_LABELS]
    samples = []
    for label in labels:
        for picture in members[label][:: -(-len(members[label]) * len(labels) // _MOST_PICTURES)]:
            try:
                samples.append((label, _readable(picture)))
            except PictureError as error:
                logger.warning("Left out of the calibration: %s", error)
    count = len({label for label, _ in samples})
    if count < 2:
        raise InputError(f"A calibration needs readable pictures of at least 2 labels, and found {count}. Add more.")
    if count == len(samples):
        logger.warning(
            "No label has two pictures, so each picture is taken for a different thing, and altered copies stand in "
            "for second photos. A folder for each label gives a better calibration."
        )
        samples += _altered(samples.copy())
    return samples


def _readable(picture: ImageSource) -> ImageSource:
    """Tried now, so that a bad folder is refused before the slow part. Its pixels are not kept."""
    load_picture(picture, at_least=1)
    return picture


def _altered(samples: Samples) -> Iterator[tuple[str, Image.Image]]:
    rng = np.random.default_rng(0)
    for label, source in samples:
        picture = load_picture(source, at_least=_ALTERED_SIDE).copy()
        picture.thumbnail((_ALTERED_SIDE, _ALTERED_SIDE))
        for _ in range(_ALTERED_EACH):
            left, top, right, bottom = rng.uniform(0, 0.15, 4) * np.tile(picture.size, 2)
            tilted = picture.rotate(rng.uniform(-10, 10), Image.Resampling.BILINEAR)
            view = tilted.resize(picture.size, box=(left, top, picture.width - right, picture.height - bottom))
            yield label, ImageEnhance.Brightness(view).enhance(rng.uniform(0.75, 1.25))
