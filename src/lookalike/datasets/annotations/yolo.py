"""YOLO: a text file for each picture, with a class number and a box in fractions of the picture on each line."""

import contextlib
import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from lookalike.datasets.annotations.drawn import Drawn
from lookalike.datasets.boxes import FRACTIONS, Edges, edges_of
from lookalike.datasets.tables import read_text
from lookalike.errors import InputError

logger = logging.getLogger(__name__)

_BOX_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+[-+\d.eE]+){4}")
_NAME_FILES = ("data.y*ml", "dataset.y*ml", "classes.txt", "*.names", "*.y*ml")
_LEVELS_UP = 3  # from images/train/ to the data set's own folder


@dataclass(frozen=True)
class Classes:
    file: Path | None = None
    names: dict[str, str] = field(default_factory=dict)
    """By class number."""
    has_keypoints: bool = False


def read_yolo(pictures: Sequence[Path], classes: Classes | None = None) -> Iterator[Drawn]:
    """Yield nothing unless some picture has a text file of boxes.

    Args:
        pictures: Each one's text file lies beside it, or under `labels/` in place of `images/`.
        classes: By default, those of the nearest `data.yaml`, `classes.txt` or `.names` file.
    """
    text_files = cache(_text_files)
    files = {picture: file for picture in pictures if (file := text_files(picture.parent).get(picture.stem))}
    if not any(map(_begins_with_box, files.values())):
        return
    by_folder = {folder: classes or _nearest_classes(folder) for folder in {file.parent for file in files.values()}}
    if not all(found.names for found in by_folder.values()):
        logger.warning("No data.yaml or classes.txt names the YOLO classes, so their numbers are the labels.")
    for picture, file in files.items():
        yield Drawn(file, picture, FRACTIONS, list(_boxes(file, by_folder[file.parent])))


def read_description(file: Path) -> tuple[Classes, list[Path]]:
    """The classes of a `data.yaml`, and the folders of its pictures."""
    document = _document(file)
    if (classes := _classes_of(document, file)) is None:
        raise InputError(f'{file} does not describe a YOLO data set: it has no "names". Give its data.yaml.')
    entries = [document.get(split) for split in ("train", "val", "test")]
    written = [one for entry in entries for one in (entry if isinstance(entry, list) else [entry]) if one]
    # "path" is often that of another machine, and Roboflow writes "../train" for a folder beside the file.
    bases = [file.parent / str(document.get("path", "")), file.parent]
    places = [[base / name for name in (str(one).removeprefix("../"), str(one)) for base in bases] for one in written]
    folders = [folder for choices in places if (folder := next(filter(os.path.isdir, choices), None))]
    return classes, list(dict.fromkeys(folders)) or [file.parent]


def _text_files(folder: Path) -> dict[str, Path]:
    """Those that may belong to a folder's pictures, by stem."""
    parts = Path(os.path.abspath(folder)).parts  # noqa: PTH100 (links stay as the user named them)
    levels = [level for level, part in enumerate(parts) if part.lower() in ("images", "jpegimages")]
    apart = [Path(*parts[: levels[-1]], name, *parts[levels[-1] + 1 :]) for name in ("labels", "Labels") if levels]
    return {file.stem: file for place in (folder, *apart) for file in place.glob("*.[tT][xX][tT]") if file.is_file()}


def _begins_with_box(file: Path) -> bool:
    with contextlib.suppress(PermissionError), file.open("rb") as stream:  # it may be a caption, and not ours to read
        return bool(_BOX_LINE.match(stream.read(512)))
    return False


def _nearest_classes(folder: Path) -> Classes:
    for place in (folder.absolute(), *folder.absolute().parents[:_LEVELS_UP]):
        for file in (file for pattern in _NAME_FILES for file in sorted(place.glob(pattern))):
            if file.suffix in (".txt", ".names"):
                lines = read_text(file).strip().splitlines()
                return Classes(file, {str(number): line.strip() for number, line in enumerate(lines)})
            if b"names" in file.read_bytes() and (classes := _classes_of(_document(file), file)):
                return classes
    return Classes()


def _document(file: Path) -> Any:
    import yaml

    try:
        return yaml.load(read_text(file), yaml.BaseLoader)  # builds only text, so that "no" and "007" stay names
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file} is not valid YAML ({' '.join(str(error).split())}). Correct it.") from None


def _classes_of(document: Any, file: Path) -> Classes | None:
    names = document.get("names") if isinstance(document, dict) else None
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    return Classes(file, names, "kpt_shape" in document) if isinstance(names, dict) else None


def _boxes(file: Path, classes: Classes) -> Iterator[tuple[str, Edges]]:
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if not line.strip():
            continue
        try:
            index, *numbers = map(float, line.split())
            kind, edges = str(int(index)), _edges(numbers, classes)
            if not (index.is_integer() and all(-0.5 <= edge <= 1.5 for edge in edges)):
                raise ValueError
        except (ValueError, OverflowError):
            raise InputError(
                f"{file}, line {number}, is not a class number and a box in fractions of the picture. Correct it."
            ) from None
        if classes.names and kind not in classes.names:
            raise InputError(f"{file}, line {number}, has class {kind}, which {classes.file} does not name. Add it.")
        yield classes.names.get(kind, kind), edges


def _edges(numbers: list[float], classes: Classes) -> Edges:
    """A box may be followed by a confidence or by keypoints. An outline or a turned box gives the box round it."""
    if len(numbers) < 6 or classes.has_keypoints:
        return edges_of(numbers[:4], "centre and size")
    across, down = numbers[: len(numbers) // 2 * 2 : 2], numbers[1::2]
    return edges_of([min(across), min(down), max(across), max(down)], "corners")
