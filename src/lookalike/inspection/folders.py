"""Which pictures of a folder are good parts, and which show defects."""

import logging
import os
import re
from dataclasses import replace
from pathlib import Path

from lookalike.datasets.annotations import read_annotations
from lookalike.datasets.labelled import read_labelled
from lookalike.datasets.records import LabelledPicture
from lookalike.errors import InputError
from lookalike.images import find_pictures

logger = logging.getLogger(__name__)

GOOD = "good"
"""The label of an inspector's sound parts. Every other label is a kind of defect."""

_SOUND = re.compile(
    r"(good|ok|okay|pass(ed)?|sound|normal|accept(ed)?|(defect )?free|(no|non|not) ?defect(s|ive)?)"
    r"( (parts|pictures|images|samples))?"
)
_FAULTY = re.compile(
    r"\b(?<!\bno )(?<!\bnon )(?<!\bnot )(?<!\bwithout )"
    r"(bad|ng|nok|not (ok|good)|defect(s|ive)?(?! free)|faulty?|fail(s|ed)?|reject(s|ed)?|scrap|anomal\w+|abnormal"
    r"|broken|damaged?|crack(s|ed)?|scratch(es|ed)?|dent(s|ed)?|stains?|missing|contaminat\w+)\b"
)


def read_parts(source: str | os.PathLike[str]) -> list[LabelledPicture]:
    """List a folder's pictures as good parts, or a list's under its own labels.

    Args:
        source: If the folder has a subfolder such as `good` or `ok`, the other subfolders are kinds of defect. Of a
            folder in MVTec AD's layout, only `train/good` is taken.
    """
    root = Path(source)
    if not root.is_dir():
        return [replace(picture, label=spelled(picture.label)) for picture in read_labelled(root)]
    if (root / "train" / GOOD).is_dir() and (root / "test").is_dir():
        root = root / "train" / GOOD
    places = {file: file.relative_to(root).parts[:-1] for file in find_pictures(root)}
    if not places:
        raise InputError(f"{root} holds no pictures. Put pictures of good parts in it.")
    folders = sorted({place[0] for place in places.values() if place})
    sound = [folder for folder in folders if _SOUND.fullmatch(_words(folder))]
    if sound and (loose := [file for file, place in places.items() if not place]):
        raise InputError(
            f"{loose[0]} lies beside the folder {sound[0]}/, so it is not clear what it shows. "
            "Move it into that folder, or into one that is named after its defect."
        )
    pictures = [LabelledPicture(f, GOOD if not sound or place[0] in sound else place[0]) for f, place in places.items()]
    doubted = {"/".join(places[Path(p.path)]) for p in pictures if p.label == GOOD}
    if doubted := {place for place in doubted if _FAULTY.search(_words(place))}:
        raise InputError(
            f"In {root}, {', '.join(sorted(doubted)[:5])} would be learned as good parts, which the name belies. "
            f"Put the sound parts in {root / GOOD}, and each kind of defect in a folder beside that."
        )
    if not sound and (boxed := [photo for photo in read_annotations(root) or () if photo.boxes]):
        raise InputError(
            f"{boxed[0].path} has boxes or a mask, so it may show a defect, yet it would be learned as a good part. "
            f"Put the sound parts in {root / GOOD}, or give the annotations' file to teach its boxes as defects."
        )
    if len(folders) > 1 and not sound:
        logger.warning(
            "All folders of %s are taken as variants of a good part: %s. If some hold defects, put the others in %s.",
            *(root, ", ".join(folders[:10]), root / GOOD),
        )
    return pictures


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", name.casefold()))


def spelled(label: str) -> str:
    """The label as it is stored: "Good" and "GOOD" are not kinds of defect."""
    return GOOD if label.casefold() == GOOD else label
