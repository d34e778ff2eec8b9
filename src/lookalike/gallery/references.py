"""Store the real pictures that a gallery is calibrated on. They are kept, so calibration follows later changes."""

import logging
import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from lookalike.datasets.labelled import read_labelled
from lookalike.errors import InputError, PictureError
from lookalike.gallery.enrolment import Progress, embed_labelled
from lookalike.images import ImageSource, as_many, find_pictures
from lookalike.models import Model
from lookalike.stores import NewPicture, Role
from lookalike.text import clean_label

logger = logging.getLogger(__name__)

Pictures: TypeAlias = str | os.PathLike[str] | Iterable[ImageSource]
LabelledPictures: TypeAlias = str | os.PathLike[str] | Mapping[str, Iterable[ImageSource]]

MOST_KEPT = 3000  # of each role


def labelled(pictures: LabelledPictures) -> list[tuple[str, ImageSource]]:
    if isinstance(pictures, str | os.PathLike):
        return [(picture.label, picture.image) for picture in read_labelled(pictures)]
    if not isinstance(pictures, Mapping):
        raise InputError("Known pictures need labels: give a labelled folder, a CSV list, or {label: [pictures]}.")
    return [(clean_label(label), image) for label, images in pictures.items() for image in as_many(images)]


def unlabelled(pictures: Pictures) -> list[tuple[str, ImageSource]]:
    return [("", image) for image in (find_pictures(pictures) if isinstance(pictures, str | os.PathLike) else pictures)]


def embed_references(
    model: Model, role: Role, pictures: list[tuple[str, ImageSource]], progress: Progress | None
) -> list[NewPicture]:
    """Unreadable pictures are named and passed over, unless none is left."""
    if len(pictures) > MOST_KEPT:
        logger.info("Using %d evenly spaced pictures of the %d %s ones.", MOST_KEPT, len(pictures), role)
        pictures = [pictures[index * len(pictures) // MOST_KEPT] for index in range(MOST_KEPT)]
    embedded = []
    for outcome in embed_labelled(model, pictures, progress):
        if isinstance(outcome, PictureError):
            logger.warning("%s", outcome)
        else:
            embedded.append(outcome)
    if not embedded:
        raise InputError(f"There are no readable {role} pictures. Check the path.")
    return embedded
