"""The pictures to fine-tune on: read once, bounded in number, and split for the check."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from lookalike.collection import given
from lookalike.collection.stores import is_database_url
from lookalike.core.arrays import Indices
from lookalike.datasets.labelled import is_labelled
from lookalike.errors import InputError, PictureError
from lookalike.gallery import Gallery
from lookalike.images import ImageSource, load_picture
from lookalike.models.preprocessing import Preprocessing

logger = logging.getLogger(__name__)

MOST_EXAMPLES, MOST_UNLABELLED = 3000, 1000  # together just under 1 GB
MOST_HELD_OUT = 300
_KEPT = Preprocessing(280)  # the smallest crop still fills a view
_FEWEST_TO_SPARE_ONE = 3

Pixels = NDArray[np.uint8]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Material:
    pixels: Pixels
    labels: Indices
    """Numbered from 0, in runs."""
    unlabelled: Pixels
    errors: tuple[str, ...]

    @classmethod
    def read(cls, examples: Gallery | given.LabelledPictures, pool: given.Pictures | None) -> "Material":
        others = [] if pool is None else given.unlabelled(pool)
        names, sources = _evenly(_listed(examples), MOST_EXAMPLES, "examples")
        pixels, rows, errors = _decode([source() for source in sources])
        pixels, rows, conflicts = _without_copies(pixels, rows, names)
        found, labels = np.unique(np.array(names, object)[rows], return_inverse=True)
        if len(found) < 2:
            problem = f"Fine-tuning needs readable pictures of at least 2 labels, and found {len(found)}."
            raise InputError("\n".join([f"{problem} Add examples of another.", *(errors + conflicts)[:10]]))
        unlabelled, _, pool_errors = _decode(_evenly(others, MOST_UNLABELLED, "unlabelled pictures")[1])
        if pool is not None and not len(unlabelled):
            raise InputError("There are no readable unlabelled pictures. Check the path.")
        return cls(pixels, labels, unlabelled, (*errors, *conflicts, *pool_errors))

    def held_out(self, share: float) -> NDArray[np.bool_]:
        """The last examples of each label that can spare some: a run, since neighbours are often near-copies."""
        counts = np.bincount(self.labels)
        spared = np.maximum(1, np.round(counts * min(share, MOST_HELD_OUT / len(self.labels))))
        spared *= (counts >= _FEWEST_TO_SPARE_ONE) & (share > 0)
        return np.arange(len(self.labels)) >= (np.cumsum(counts) - spared)[self.labels]


def is_gallery_location(examples: object) -> bool:
    if not isinstance(examples, str | os.PathLike):
        return False
    path = Path(examples)
    return is_database_url(examples) or not is_labelled(path)


def _listed(examples: Gallery | given.LabelledPictures) -> list[tuple[str, Callable[[], ImageSource | None]]]:
    """A way to fetch each picture, so that a large gallery gives up only the copies that will be used."""
    if isinstance(examples, Gallery):
        return [(example.label, partial(examples.picture, example.id)) for example in examples.examples()]
    return [(label, partial(lambda same: same, image)) for label, image in given.labelled(examples)]


def _evenly(pictures: Sequence[tuple[str, Item]], most: int, what: str) -> tuple[list[str], list[Item]]:
    """At most `most` pictures, sorted by label. The largest labels give way first, and keep an even spread."""
    members: dict[str, list[Item]] = defaultdict(list)
    for label, picture in pictures:
        members[label].append(picture)
    if len(pictures) > most:
        logger.info("Using %d of the %d %s.", most, len(pictures), what)
    names, chosen = [], {}
    for index, label in enumerate(sorted(members, key=lambda label: len(members[label]))):
        own = members[label]
        count = min(len(own), most // (len(members) - index))
        chosen[label] = [own[place * len(own) // count] for place in range(count)]
        names += [label] * count
        most -= count
    return sorted(names), [picture for label in sorted(chosen) for picture in chosen[label]]


def _decode(sources: Sequence[ImageSource | None]) -> tuple[Pixels, list[int], list[str]]:
    """Return the readable pictures, their places in `sources`, and the errors of the rest."""
    pixels = np.empty((len(sources), _KEPT.size, _KEPT.size, 3), np.uint8)
    rows: list[int] = []
    errors = []
    for row, source in enumerate(sources):
        try:
            if source is not None:
                pixels[len(rows)] = _KEPT.apply(load_picture(source, at_least=_KEPT.decode_side))
                rows.append(row)
        except PictureError as error:
            errors.append(str(error))
    if missing := sum(source is None for source in sources):
        errors.append(f"{missing} of the examples were added as vectors, and have no picture to learn from.")
    return pixels[: len(rows)], rows, errors


def _without_copies(pixels: Pixels, rows: list[int], names: list[str]) -> tuple[Pixels, list[int], list[str]]:
    """A copy could stand on both sides of the check, and one under another label contradicts it."""
    first_labels: dict[bytes, str] = {}
    kept: list[int] = []
    conflicts = []
    for picture, row in zip(pixels, rows, strict=True):
        digest = hashlib.sha256(picture.data).digest()
        if digest not in first_labels:
            first_labels[digest], pixels[len(kept)] = names[row], picture
            kept.append(row)
        elif (first := first_labels[digest]) != names[row]:
            conflicts.append(f'One picture is an example of both "{first}" and "{names[row]}". The first was used.')
    return pixels[: len(kept)], kept, conflicts
