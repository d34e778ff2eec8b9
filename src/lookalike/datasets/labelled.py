"""Labelled pictures from a folder per label, a flat folder, a CSV list, or annotations."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from lookalike.core.text import clean_label, counted
from lookalike.datasets.annotations import ANNOTATION_SUFFIXES, FORMATS, read_source
from lookalike.datasets.lists import read_list
from lookalike.datasets.records import LabelledPicture
from lookalike.datasets.tables import LIST_SUFFIXES
from lookalike.errors import InputError
from lookalike.images.formats import SUFFIX

logger = logging.getLogger(__name__)


def read_labelled(source: str | os.PathLike[str]) -> list[LabelledPicture]:
    """List the pictures of a folder, a CSV file or annotations with their labels. Each box counts as a picture.

    In a folder with no annotations, a picture's label is its folder's path below `source` ("Greek/character01"), or,
    for a picture that lies in `source` itself, its file name without the suffix.
    """
    root = Path(source)
    if not root.exists():
        raise InputError(f"{root} does not exist. Check the path.")
    if annotated := read_source(root):
        photos, whole = annotated
        pictures = [LabelledPicture(photo.path, label, box=box) for photo in photos for label, box in photo.boxes]
        if crowds := sum(len(photo.crowds) for photo in photos):
            logger.warning("Left out of %s: %s, marked as a crowd or to be ignored.", root, counted(crowds, "region"))
        if photos and not (pictures or whole):
            raise InputError(f"The annotations of {root} hold no boxes. Draw some, and export them again.")
        pictures += [_label_by_place(path, root) for path in whole]
    elif root.suffix.lower() in LIST_SUFFIXES:
        pictures = read_list(root)
    else:
        raise InputError(f"{root} is neither a folder nor a CSV list, nor annotations in {FORMATS}.")
    if not pictures:
        raise InputError(f"{root} holds no pictures. Put them in a folder per label, or name each file by its label.")
    return pictures


def is_labelled(path: Path) -> bool:
    """Whether a path is for `read_labelled`, rather than a picture or a gallery, which may have any name."""
    if path.suffix.lower() in ANNOTATION_SUFFIXES and path.is_file():
        with path.open("rb") as stream:
            return stream.read(13) != b"SQLite format"
    return path.is_dir() or path.suffix.lower() in LIST_SUFFIXES


def details_of(pictures: Iterable[LabelledPicture]) -> dict[str, dict[str, str]]:
    """The details of each label that has any."""
    details: dict[str, dict[str, str]] = {}
    for picture in pictures:
        if picture.details:
            details.setdefault(picture.label, {}).update(picture.details)
    return details


def label_from_name(path: Path) -> str:
    return clean_label(SUFFIX.sub("", path.name).strip() or path.name)


def _label_by_place(path: Path, root: Path) -> LabelledPicture:
    folders = path.relative_to(root).parts[:-1]
    if not folders:
        return LabelledPicture(path, label_from_name(path))
    return LabelledPicture(path, clean_label("/".join(folders)), clean_label(folders[0]) if folders[1:] else None)
