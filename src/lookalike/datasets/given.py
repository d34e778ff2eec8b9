"""Labelled pictures in any form that a program may give."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from lookalike.core.text import clean_label
from lookalike.datasets.frames import Frame, is_frame, read_frame
from lookalike.datasets.labelled import LabelledPicture, read_labelled
from lookalike.errors import InputError
from lookalike.images import ImageSource

File: TypeAlias = str | os.PathLike[str]
LabelledFiles: TypeAlias = (
    Iterable[LabelledPicture | tuple[str, ImageSource]] | Mapping[str, File | Iterable[ImageSource]] | Frame
)

_WANTED = "Give a folder, a CSV list, a DataFrame, (label, path) pairs or a dictionary of labels and their paths."


def as_labelled(given: File | LabelledFiles) -> list[LabelledPicture]:
    if isinstance(given, str | os.PathLike):
        return read_labelled(given)
    if is_frame(given):
        return read_frame(given)
    items: object = given
    if isinstance(given, Mapping):
        items = [
            (label, file)
            for label, files in given.items()
            for file in (files if isinstance(files, Iterable) and not isinstance(files, str | bytes) else [files])
        ]
    if not isinstance(items, Iterable):
        raise InputError(f"The data cannot be read from {type(given).__name__}. {_WANTED}")
    pictures = [_picture(item, number) for number, item in enumerate(items, 1)]
    if not pictures:
        raise InputError(f"The data is empty. {_WANTED}")
    return pictures


def _picture(item: Any, number: int) -> LabelledPicture:
    match item:
        case LabelledPicture():
            return item
        case (label, file) if _is_file(label) and not _is_file(file):
            raise InputError(f"Item {number} of the data has its path first. Give (label, path) pairs.")
        case (label, image):
            return LabelledPicture.of(image, clean_label(label))
    raise InputError(f"Item {number} of the data is not a (label, path) pair. {_WANTED}")


def _is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and os.path.isfile(value)  # noqa: PTH113 - False for any bad name
