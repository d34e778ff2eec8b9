"""Many pictures, with or without labels, in any form that a program may give."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, cast

from lookalike.core.text import clean_label
from lookalike.datasets.frames import Frame, frame_pictures, is_frame, read_frame
from lookalike.datasets.labelled import LabelledPicture, read_labelled
from lookalike.errors import InputError
from lookalike.images import ImageSource, as_many, find_pictures

File: TypeAlias = str | os.PathLike[str]
Item: TypeAlias = LabelledPicture | tuple[str, ImageSource]
Pictures: TypeAlias = File | Iterable[ImageSource] | Frame
LabelledPictures: TypeAlias = File | Iterable[Item] | Mapping[str, File | Iterable[ImageSource]] | Frame
_WANTED = "Give a folder, a CSV list, a DataFrame, (label, path) pairs or a dictionary of labels and their paths."


def items_of(given: LabelledPictures) -> list[Item]:
    """Pictures in memory stay as they are."""
    if isinstance(given, str | os.PathLike):
        return [*read_labelled(given)]
    if is_frame(given):
        return [*read_frame(given)]
    items: object = given
    if isinstance(given, Mapping):
        items = [
            (label, image)
            for label, images in given.items()
            for image in ([images] if isinstance(images, str | os.PathLike | bytes) else as_many(images))
        ]
    if not isinstance(items, Iterable):
        raise InputError(f"The data cannot be read from {type(given).__name__}. {_WANTED}")
    return [_checked(item, number) for number, item in enumerate(items, 1)]


def labelled(given: LabelledPictures) -> list[tuple[str, ImageSource]]:
    return [(item.label, item.image) if isinstance(item, LabelledPicture) else item for item in items_of(given)]


def unlabelled(given: Pictures) -> list[tuple[str, ImageSource]]:
    if isinstance(given, str | os.PathLike):
        return [("", file) for file in find_pictures(given)]
    return [("", image) for image in (frame_pictures(given) if is_frame(given) else cast(Any, given))]


def as_labelled(given: LabelledPictures) -> list[LabelledPicture]:
    """For work that reads each picture many times, as a file. Refuses data with no picture."""
    if not (items := items_of(given)):
        raise InputError(f"The data is empty. {_WANTED}")
    return [item if isinstance(item, LabelledPicture) else LabelledPicture.of(item[1], item[0]) for item in items]


def _checked(item: Any, number: int) -> Item:
    if isinstance(item, LabelledPicture):
        return item
    pair = list(item) if isinstance(item, Iterable) and not isinstance(item, str | bytes) else []
    if len(pair) != 2:
        raise InputError(f"Item {number} of the data is not a (label, path) pair. {_WANTED}")
    label, image = pair
    if isinstance(image, str | int) and _is_file(label) and not _is_file(image):
        raise InputError(f"Item {number} of the data has its path first. Give (label, path) pairs.")
    return clean_label(label), image


def _is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and os.path.isfile(value)  # noqa: PTH113 - False for any bad name
