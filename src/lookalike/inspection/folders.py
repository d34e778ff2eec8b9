"""Which pictures of a folder are good parts, and which show defects."""

import os
from dataclasses import replace
from pathlib import Path

from lookalike.datasets.labelled import read_labelled
from lookalike.datasets.records import LabelledPicture
from lookalike.errors import InputError
from lookalike.images import find_pictures

GOOD = "good"
"""The label of an inspector's sound parts. Every other label is a kind of defect."""


def read_parts(source: str | os.PathLike[str]) -> list[LabelledPicture]:
    """List a folder's pictures as good parts, or a list's under its own labels.

    Args:
        source: If the folder has a subfolder `good`, the other subfolders are kinds of defect. Of a folder in
            MVTec AD's layout, only `train/good` is taken.
    """
    root = Path(source)
    if not root.is_dir():
        return [replace(picture, label=spelled(picture.label)) for picture in read_labelled(root)]
    if (root / "train" / GOOD).is_dir() and (root / "test").is_dir():
        root = root / "train" / GOOD
    files = list(find_pictures(root))
    if not files:
        raise InputError(f"{root} holds no pictures. Put pictures of good parts in it.")
    kinds = [spelled(file.relative_to(root).parts[0]) if file.parent != root else None for file in files]
    if GOOD not in kinds:
        return [LabelledPicture(file, GOOD) for file in files]
    if None in kinds:
        raise InputError(
            f"{files[kinds.index(None)]} lies beside the folder {GOOD}/, so it is not clear what it shows. "
            "Move it into that folder, or into one that is named after its defect."
        )
    return [LabelledPicture(file, kind or GOOD) for file, kind in zip(files, kinds, strict=True)]


def spelled(label: str) -> str:
    """The label as it is stored: "Good" and "GOOD" are not kinds of defect."""
    return GOOD if label.casefold() == GOOD else label
