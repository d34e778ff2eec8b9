"""Tell which formats a file or a folder holds, and put their boxes on their pictures."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from lookalike.core.text import clean_label, counted
from lookalike.datasets.annotations import coco, cvat, descriptions, labelme, unread, voc
from lookalike.datasets.annotations.drawn import (
    ANNOTATION_FOLDER,
    MASKS_OR_ANNOTATIONS,
    PICTURE_FOLDER,
    Drawn,
    Pictures,
    is_label_folder,
)
from lookalike.datasets.annotations.masks import pair_masks, read_masks
from lookalike.datasets.annotations.yolo import read_yolo
from lookalike.datasets.boxes import Canvas
from lookalike.datasets.records import AnnotatedPhoto
from lookalike.datasets.tables import LIST_SUFFIXES
from lookalike.datasets.text import peek, read_bytes, read_text
from lookalike.errors import InputError
from lookalike.images import Box, find_pictures, is_clutter
from lookalike.images.finding import files_below
from lookalike.images.formats import SUFFIX

logger = logging.getLogger(__name__)

ANNOTATION_SUFFIXES = (".json", ".xml", *descriptions.DESCRIPTION_SUFFIXES)


class _Format(NamedTuple):
    name: str
    suffix: str
    mark: str
    """Matches the start of a file that is worth parsing. If such a file is broken, that is an error."""
    fits: Callable[[Any], bool]
    read: Callable[[Any, Path, Pictures], list[Drawn]]


_FORMATS = (
    _Format("COCO", ".json", r'"(file_name|image_id|annotations)"\s*:', coco.is_coco, coco.read_coco),
    _Format("LabelMe", ".json", r'"(shapes|imagePath|imageData)"\s*:', labelme.is_labelme, labelme.read_labelme),
    _Format("CVAT", ".xml", r"<annotations[\s>]", cvat.is_cvat, cvat.read_cvat),
    _Format("Pascal VOC", ".xml", r"<annotation[\s>]", voc.is_voc, voc.read_voc),
)
_MALFORMED = (SyntaxError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)
_OTHER_COCO_TASKS = ("stuff_", "person_keypoints_", "panoptic_", "captions_", "image_info_")


class Source(NamedTuple):
    photos: list[AnnotatedPhoto]
    whole: list[Path]
    """A folder's pictures that are labelled as a whole, by their place."""


def read_annotations(source: str | os.PathLike[str]) -> list[AnnotatedPhoto] | None:
    """Return the annotated photos of a file or a folder, or None if it is a list or a folder per label.

    Args:
        source: A file of COCO, LabelMe, CVAT or Pascal VOC annotations, a YOLO data set's description, a list of one
            split's pictures, or a folder that holds any of these, or masks.
    """
    read = read_source(Path(source))
    return read.photos if read and read.photos and not read.whole else None


def read_source(source: Path) -> Source | None:
    """None for a file that is not one of annotations."""
    suffix = source.suffix.lower()
    if source.is_dir():
        return _read_folder(source)
    if suffix == ".txt":
        return Source(_placed(drawn), []) if (drawn := _read_split(source)) else None
    if suffix in descriptions.DESCRIPTION_SUFFIXES:
        classes, listed = descriptions.read_description(source)
        drawn = list(read_yolo(listed, classes)) or _read_described_masks(source, classes, listed)
    elif suffix in ANNOTATION_SUFFIXES:
        drawn = _read_document(source, Pictures(_set_folder(source.parent)), size=2**29)
    else:
        drawn = []
    if not drawn and unread.may_hold_boxes(source) and suffix not in LIST_SUFFIXES:
        unread.refuse_unread([source], set())
    if not drawn and suffix in ANNOTATION_SUFFIXES:
        raise InputError(f"{source} leads to no annotations. Check its paths, or export them as {unread.FORMATS}.")
    return Source(_placed(drawn), []) if drawn else None


def _read_document(file: Path, pictures: Pictures, size: int = 2**20) -> list[Drawn]:
    """Nothing for JSON or XML of another kind."""
    start, document = peek(file, size), None
    for name, suffix, mark, fits, read in _FORMATS:
        if file.suffix.lower() != suffix or not re.search(mark, start):
            continue
        try:
            if document is None:  # XML says which encoding it is in
                is_xml = suffix == ".xml"
                document = ElementTree.fromstring(read_bytes(file).lstrip()) if is_xml else json.loads(read_text(file))
            if fits(document):
                return read(document, file, pictures)
        except InputError:
            raise
        except _MALFORMED as error:
            cause = f"there is no {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{file} is not valid {name} ({cause}). Correct it, or export it again.") from None
    return []


def _read_split(file: Path) -> list[Drawn]:
    """The pictures that a list of Pascal VOC or Darknet names. Nothing for a list of labels or pairs."""
    if root := next((up.parent for up in file.absolute().parents[:2] if up.name == "ImageSets"), None):
        pictures, files = Pictures(root), voc.split_files(file, root)
        if missing := next((one for one in files if not one.is_file()), None):
            raise InputError(f"{file} needs {missing}, which is not there. Add it, or give the data set's folder.")
        return [drawn for one in files for drawn in _read_document(one, pictures)]
    first = peek(file).strip().partition("\n")[0].strip()
    if not SUFFIX.search(first) or re.search("[,;|\t]", first):
        return []
    return list(read_yolo(descriptions.listed_pictures(file)))


def _read_described_masks(file: Path, classes: descriptions.Classes, listed: Sequence[Path]) -> list[Drawn]:
    wanted, pairs = set(map(os.path.realpath, listed)), pair_masks(list(find_pictures(file.parent)), file.parent)
    return list(read_masks({mask: one for mask, one in pairs.items() if os.path.realpath(one) in wanted}, classes))


def _read_folder(root: Path) -> Source:
    found, files = list(find_pictures(root)), list(filter(unread.may_hold_boxes, files_below(root)))
    beside = _beside(root)
    masks = pair_masks(found, root, [file for file in beside if SUFFIX.search(file.name)])
    photos = [picture for picture in found if picture not in masks]
    drawn = _documents(files, Pictures(root if found else _set_folder(root), photos))
    if photos and not any(is_label_folder(folder, root) for folder in {one.parent for one in photos}):
        own = set(photos)
        drawn += [one for one in _documents(beside, Pictures(root, photos)) if one.picture in own]
    # A set that was converted holds the same boxes in several formats.
    boxed = {one.picture for one in drawn if one.shapes}
    drawn += _read_yolo_folder(root, [photo for photo in photos if photo not in boxed])
    boxed = {one.picture for one in drawn if one.shapes}
    drawn += read_masks({mask: photo for mask, photo in masks.items() if photo not in boxed})
    annotated, used = {one.picture for one in drawn}, {one.file for one in drawn}
    bare = [photo for photo in photos if photo not in annotated]
    if drawn and photos and bare == photos:
        raise InputError(
            f"{drawn[0].file} is about {drawn[0].picture}, and about no picture in {root}. "
            "Give that file, or to use the whole pictures, move it away."
        )
    if not drawn or _is_folder_per_label(root, drawn, bare):
        unread.refuse_unread((file for file in files if file not in used), {photo.stem for photo in bare})
        drawn = [one for one in drawn if one.shapes]
        return Source(_placed(drawn), [*bare, *sorted(annotated - {one.picture for one in drawn})])
    if bare:
        logger.warning("Left out for want of annotations: %s, such as %s.", counted(len(bare), "picture"), bare[0])
    return Source(_placed(drawn), [])


def _documents(files: Sequence[Path], pictures: Pictures) -> list[Drawn]:
    """Those of all JSON files, and those of XML files for the pictures that have none yet."""
    if any(file.name.startswith("instances_") for file in files):
        files = [file for file in files if not file.name.startswith(_OTHER_COCO_TASKS)]
    drawn: list[Drawn] = []
    for suffix in (".json", ".xml"):
        boxed = {one.picture for one in drawn if one.shapes}
        own = (one for file in files if file.suffix.lower() == suffix for one in _read_document(file, pictures))
        drawn += [one for one in own if one.picture not in boxed]
    return drawn


def _read_yolo_folder(root: Path, photos: list[Path]) -> Iterator[Drawn]:
    """Where the folder has a description, only the pictures of its splits belong to the set."""
    if photos and (file := descriptions.description_in(root)):
        classes, listed = descriptions.read_description(file)
        wanted = set(map(os.path.realpath, listed))
        return read_yolo([photo for photo in photos if os.path.realpath(photo) in wanted] or photos, classes)
    return read_yolo(photos)


def _beside(root: Path) -> list[Path]:
    """The files that may annotate a folder from outside it. Those of a split, such as `val2017/`, bear its name."""
    own = Path(os.path.abspath(root))  # noqa: PTH100 (links stay as the user named them)
    is_whole_set = PICTURE_FOLDER.fullmatch(own.name)
    top = _parent(_parent(root) if not is_whole_set and PICTURE_FOLDER.fullmatch(own.parent.name) else root)
    entries = [entry for entry in sorted(top.glob("*")) if not is_clutter(entry.name) and entry.name != own.name]
    folders = [entry for entry in entries if MASKS_OR_ANNOTATIONS.fullmatch(entry.name) and entry.is_dir()]
    if not is_whole_set:
        name = re.compile(rf"(.*[\W_])?{re.escape(own.name)}([\W_].*)?")
        within = [entry for folder in folders for entry in sorted(folder.glob("*")) if name.fullmatch(entry.name)]
        entries = [entry for entry in entries if name.fullmatch(entry.name)] + within
        folders = [entry for entry in folders if entry in entries] + [entry for entry in within if entry.is_dir()]
    return [*filter(unread.may_hold_boxes, entries), *(file for folder in folders for file in files_below(folder))]


def _is_folder_per_label(root: Path, drawn: Sequence[Drawn], bare: Sequence[Path]) -> bool:
    """Whether folders are labels, of which only some have annotations. Their boxes must then bear the folder's name."""
    annotated = [one for one in drawn if is_label_folder(one.picture.parent, root)]
    others = {path.parent for path in bare} - {one.picture.parent for one in drawn}
    if not annotated or not (other := min((one for one in others if is_label_folder(one, root)), default=None)):
        return False
    for file, picture, _, shapes in annotated:
        if shapes and picture.parent.name.casefold() not in {str(shape.label).casefold() for shape in shapes}:
            raise InputError(
                f"{picture.parent} has annotations and {other} has none, so it is not clear whether folders are "
                f"labels. Give each folder by itself, or move the annotations away, such as {file}."
            )
    return True


def _set_folder(folder: Path) -> Path:
    """Where to look for the pictures of the annotations in a folder."""
    return _parent(folder) if ANNOTATION_FOLDER.fullmatch(folder.resolve().name) else folder


def _parent(folder: Path) -> Path:
    return Path(os.path.normpath(folder / ".."))


def _placed(drawn: Iterable[Drawn]) -> list[AnnotatedPhoto]:
    photos: dict[Path, dict[tuple[Any, Box], str]] = {}
    empty = []
    for file, picture, size, shapes in drawn:
        roles = photos.setdefault(picture, {})
        try:
            canvas = Canvas.of(picture, size) if shapes else None
            for label, edges, role in shapes:
                if canvas and (box := canvas.place(edges)):
                    roles[label if label is None else clean_label(label), box] = role
                else:
                    empty.append(picture)
        except InputError as error:
            raise InputError(f"{file} cannot be used. {error}") from None
        except ValueError as error:
            raise InputError(f"{file} {error}") from None
    if empty:
        logger.warning("Left out as points, empty or outside: %d of the boxes, first on %s.", len(empty), empty[0])
    kinds = ("thing", "difficult"), ("difficult",), ("crowd",)
    return [
        AnnotatedPhoto(picture, *([box for box, role in roles.items() if role in kind] for kind in kinds))
        for picture, roles in photos.items()
    ]
