"""The forms in which callers give many pictures."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, cast

from lookalike.core.text import clean_label
from lookalike.datasets.frames import Frame, frame_pictures, is_frame
from lookalike.datasets.given import as_labelled
from lookalike.errors import InputError
from lookalike.images import ImageSource, as_many, find_pictures

Pictures: TypeAlias = str | os.PathLike[str] | Iterable[ImageSource] | Frame
LabelledPictures: TypeAlias = str | os.PathLike[str] | Mapping[str, Iterable[ImageSource]] | Frame


def labelled(pictures: LabelledPictures) -> list[tuple[str, ImageSource]]:
    if isinstance(pictures, str | os.PathLike) or is_frame(pictures):
        return [(picture.label, picture.image) for picture in as_labelled(pictures)]
    if not isinstance(pictures, Mapping):
        raise InputError(
            "Known pictures need labels: give a labelled folder, a CSV list, a DataFrame or {label: [pictures]}."
        )
    return [(clean_label(label), image) for label, images in pictures.items() for image in as_many(images)]


def unlabelled(pictures: Pictures) -> list[tuple[str, ImageSource]]:
    if isinstance(pictures, str | os.PathLike):
        return [("", file) for file in find_pictures(pictures)]
    return [("", image) for image in (frame_pictures(pictures) if is_frame(pictures) else cast(Any, pictures))]
