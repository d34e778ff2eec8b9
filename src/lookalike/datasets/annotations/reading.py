"""Tell which format a file or a folder holds, and put its boxes on their pictures."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from lookalike.core.text import clean_label, counted
from lookalike.datasets.annotations.coco import read_coco
from lookalike.datasets.annotations.drawn import Drawn, Pictures
from lookalike.datasets.annotations.voc import read_voc
from lookalike.datasets.annotations.yolo import read_description, read_yolo
from lookalike.datasets.boxes import Canvas
from lookalike.datasets.records import AnnotatedPhoto
from lookalike.datasets.tables import MAX_LIST_BYTES
from lookalike.errors import InputError
from lookalike.images import Box, find_pictures, is_clutter

logger = logging.getLogger(__name__)

ANNOTATION_SUFFIXES = (".json", ".xml", ".yaml", ".yml")
_READERS = {".json": ("COCO", read_coco), ".xml": ("Pascal VOC", read_voc)}
_NOT_A_LABEL = re.compile(r"(train(ing)?|val(id(ation)?)?|test(ing)?|(jpeg)?images?|imgs?|obj|data)([\W\d_].*)?", re.I)


def read_annotations(
    source: str | os.PathLike[str], found: Sequence[Path] | None = None
) -> list[AnnotatedPhoto] | None:
    """Return the annotated photos of a file or a folder, or None if it is not one of annotations.

    Args:
        source: A COCO `.json`, a YOLO `data.yaml`, a Pascal VOC `.xml`, or a folder that holds any of the three.
        found: The folder's pictures, if the caller has listed them already.
    """
    root, suffix = Path(source), Path(source).suffix.lower()
    try:
        if root.is_dir():
            return _read_folder(root, list(find_pictures(root)) if found is None else found)
        if suffix not in ANNOTATION_SUFFIXES:
            return None
        if suffix in _READERS:
            drawn = list(_READERS[suffix][1](root, Pictures(root.parent)))
        else:
            classes, folders = read_description(root)
            drawn = list(read_yolo(list(find_pictures(*folders)), classes))
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read ({error.strerror}). Check its permissions.") from None
    if not drawn:
        name = _READERS[suffix][0] if suffix in _READERS else "YOLO"
        raise InputError(f"{root} leads to no {name} annotations. Export them as COCO, YOLO or Pascal VOC.")
    return _placed(drawn)


def _read_folder(root: Path, found: Sequence[Path]) -> list[AnnotatedPhoto] | None:
    for name, reading in _readings(root, found):
        if not (drawn := list(reading)):
            continue
        annotated = {one.picture for one in drawn}
        bare = [path for path in found if path not in annotated]
        if bare and (len(bare) == len(found) or _are_strays(root, bare, annotated)):
            logger.warning(
                "The %s annotations in %s are not used, since whole folders of its pictures have none. "
                "Folders and file names are the labels. To use the boxes, give their file or their own folder.",
                name,
                root,
            )
            return None
        left_out = f" Left out: {counted(len(bare), 'picture')} with none, such as {bare[0]}." if bare else ""
        logger.log(
            logging.WARNING if bare else logging.INFO,
            "%s holds %s annotations, so their boxes are used.%s",
            root,
            name,
            left_out,
        )
        return _placed(drawn)
    return None


def _readings(root: Path, found: Sequence[Path]) -> Iterator[tuple[str, Iterable[Drawn]]]:
    """Each format in turn, since a set that was converted holds the same boxes in several."""
    files, pictures = sorted(_other_files(root)), Pictures(root, found)
    for suffix, (name, read) in _READERS.items():
        yield name, [drawn for file in files if file.suffix.lower() == suffix for drawn in read(file, pictures)]
    yield "YOLO", read_yolo(found)


def _other_files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not is_clutter(name)]
        for file in (Path(folder, name) for name in names if name.lower().endswith(tuple(_READERS))):
            if not is_clutter(file.name) and os.access(file, os.R_OK) and file.is_file():
                yield from [file] * (file.stat().st_size <= MAX_LIST_BYTES)


def _are_strays(root: Path, bare: Sequence[Path], annotated: set[Path]) -> bool:
    """Whether this is a folder per label, of which only some have annotations."""

    def is_label(folder: Path) -> bool:
        return root in folder.parents and not any(map(_NOT_A_LABEL.fullmatch, folder.relative_to(root).parts))

    folders = {path.parent for path in annotated}
    return any(map(is_label, folders)) and any(map(is_label, {path.parent for path in bare} - folders))


def _placed(drawn: Iterable[Drawn]) -> list[AnnotatedPhoto]:
    photos: dict[Path, dict[tuple[str, Box], None]] = {}
    empty = []
    for file, picture, size, boxes in drawn:
        placed = photos.setdefault(picture, {})
        try:
            canvas = Canvas.of(picture, size) if boxes else None
            for label, edges in boxes:
                if canvas and (box := canvas.place(edges)):
                    placed[clean_label(label), box] = None
                else:
                    empty.append(picture)
        except InputError as error:
            raise InputError(f"{file} cannot be used. {error}") from None
        except ValueError as error:
            raise InputError(f"{file} {error}") from None
    if empty:
        logger.warning("Left out as empty or outside the picture: %d of the boxes, first on %s.", len(empty), empty[0])
    return [AnnotatedPhoto(picture, list(boxes)) for picture, boxes in photos.items()]
