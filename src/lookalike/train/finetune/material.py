"""The pictures to fine-tune on: read once, bounded in number, and split for the check."""

import hashlib
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike.collection.stores import is_database_url
from lookalike.core.arrays import Indices
from lookalike.core.sampling import evenly_by_label
from lookalike.datasets import given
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
        chosen = _evenly(_listed(examples), MOST_EXAMPLES, "examples")
        names, fetch = [label for label, _ in chosen], examples.picture if isinstance(examples, Gallery) else None
        pixels, rows, errors = _decode([fetch(source) if fetch else source for _, source in chosen])
        pixels, rows, conflicts = _without_copies(pixels, rows, names)
        found, labels = np.unique(np.array(names, object)[rows], return_inverse=True)
        if len(found) < 2:
            problem = f"Fine-tuning needs readable pictures of at least 2 labels, and found {len(found)}."
            raise InputError("\n".join([f"{problem} Add examples of another.", *(errors + conflicts)[:10]]))
        unlabelled, _, pool_errors = _decode([p for _, p in _evenly(others, MOST_UNLABELLED, "unlabelled pictures")])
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
    return isinstance(examples, str | os.PathLike) and (is_database_url(examples) or not is_labelled(Path(examples)))


def _listed(examples: Gallery | given.LabelledPictures) -> list[tuple[str, Any]]:
    """A gallery's pictures are listed by id, so that only those that will be used are read."""
    return [(e.label, e.id) for e in examples.examples()] if isinstance(examples, Gallery) else given.labelled(examples)


def _evenly(pictures: Sequence[tuple[str, Any]], most: int, what: str) -> list[tuple[str, Any]]:
    if len(pictures) > most:
        logger.info("Using %d of the %d %s.", most, len(pictures), what)
    return evenly_by_label(pictures, most)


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
