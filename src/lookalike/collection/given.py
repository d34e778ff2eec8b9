"""The forms in which callers give many pictures."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from lookalike.core.text import clean_label
from lookalike.datasets.labelled import read_labelled
from lookalike.errors import InputError
from lookalike.images import ImageSource, as_many, find_pictures

Pictures: TypeAlias = str | os.PathLike[str] | Iterable[ImageSource]
LabelledPictures: TypeAlias = str | os.PathLike[str] | Mapping[str, Iterable[ImageSource]]


def labelled(pictures: LabelledPictures) -> list[tuple[str, ImageSource]]:
    if isinstance(pictures, str | os.PathLike):
        return [(picture.label, picture.image) for picture in read_labelled(pictures)]
    if not isinstance(pictures, Mapping):
        raise InputError("Known pictures need labels: give a labelled folder, a CSV list, or {label: [pictures]}.")
    return [(clean_label(label), image) for label, images in pictures.items() for image in as_many(images)]


def unlabelled(pictures: Pictures) -> list[tuple[str, ImageSource]]:
    return [("", image) for image in (find_pictures(pictures) if isinstance(pictures, str | os.PathLike) else pictures)]
