"""Labelled pictures from a folder per label, a flat folder, or a CSV list."""

import os
from dataclasses import dataclass
from pathlib import Path

from lookalike.datasets.lists import read_list
from lookalike.errors import InputError
from lookalike.images import find_pictures
from lookalike.images.formats import SUFFIX
from lookalike.text import clean_label

LIST_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    label: str
    group: str | None = None
    """The list's group column, or the top folder where labels are nested (Omniglot's alphabet)."""


def read_labelled(source: str | os.PathLike[str]) -> list[LabelledPicture]:
    """List the pictures of a folder or a CSV file with their labels.

    A picture's label is its folder's path below `source` ("Greek/character01"), or, for a picture that lies in
    `source` itself, its file name without the suffix.
    """
    root = Path(source)
    if root.is_dir():
        pictures = [_label_by_place(path, root) for path in find_pictures(root)]
    elif not root.exists():
        raise InputError(f"{root} does not exist. Check the path.")
    elif root.suffix.lower() in LIST_SUFFIXES:
        pictures = [LabelledPicture(*row) for row in read_list(root)]
    else:
        raise InputError(f"{root} is neither a folder nor a CSV list of paths and labels.")
    if not pictures:
        raise InputError(f"{root} holds no pictures. Put them in a folder per label, or name each file by its label.")
    return pictures


def label_from_name(path: Path) -> str:
    return clean_label(SUFFIX.sub("", path.name).strip() or path.name)


def _label_by_place(path: Path, root: Path) -> LabelledPicture:
    folders = path.relative_to(root).parts[:-1]
    if not folders:
        return LabelledPicture(path, label_from_name(path))
    return LabelledPicture(path, clean_label("/".join(folders)), clean_label(folders[0]) if folders[1:] else None)
