"""YOLO: a text file for each picture, with a class number and a box in fractions of the picture on each line."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from lookalike.datasets.annotations.descriptions import Classes, nearest_classes
from lookalike.datasets.annotations.drawn import PICTURE_FOLDER, Drawn, Shape
from lookalike.datasets.boxes import FRACTIONS, Edges, edges_of
from lookalike.datasets.text import peek, read_text
from lookalike.errors import InputError

logger = logging.getLogger(__name__)

_ROW = re.compile(r"\s*[-+]?\d[-+\d.,eE]*([ \t]+[-+\d.,eE]+){4,}[ \t]*([\r\n]|$)")


def read_yolo(pictures: Sequence[Path], classes: Classes | None = None) -> Iterator[Drawn]:
    """Yield nothing unless some picture has a text file of boxes. A picture with no such file shows no things.

    Args:
        pictures: Each one's text file lies under `labels/` in place of `images/`, or beside it.
        classes: Given where a description says that all these pictures belong to the set. Otherwise only folders with
            text files do, and the nearest file of names has the classes.
    """
    text_files = cache(_text_files)
    files = {picture: file for picture in pictures if (file := text_files(picture.parent).get(picture.stem))}
    if not any(_ROW.match(peek(file)) for file in files.values()):
        return
    by_folder = {folder: classes or nearest_classes(folder) for folder in {file.parent for file in files.values()}}
    if not all(found.names for found in by_folder.values()):
        logger.warning("No data.yaml or classes.txt names the YOLO classes, so their numbers are the labels.")
    folders = {picture.parent for picture in files}
    for picture in pictures:
        if file := files.get(picture):
            yield Drawn(file, picture, FRACTIONS, list(_shapes(file, by_folder[file.parent])))
        elif classes or picture.parent in folders:
            yield Drawn(picture, picture, None, [])


def _text_files(folder: Path) -> dict[str, Path]:
    """Those that may belong to a folder's pictures, by stem. Of two with one stem, the later place counts."""
    parts = Path(os.path.abspath(folder)).parts  # noqa: PTH100 (links stay as the user named them)
    places = [folder, folder / "labels"]
    for level in [level for level, part in enumerate(parts) if PICTURE_FOLDER.fullmatch(part)][-1:]:
        places += [Path(*parts[:level], name, *parts[level + 1 :]) for name in ("annotations", "Labels", "labels")]
    return {file.stem: file for place in places for file in place.glob("*.[tT][xX][tT]") if file.is_file()}


def _shapes(file: Path, classes: Classes) -> Iterator[Shape]:
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if not line.strip():
            continue
        try:
            index, *numbers = (float(word.rstrip(",").replace(",", ".")) for word in line.split())
            edges = _edges(numbers, classes)
            if not (index.is_integer() and index >= 0 and all(-0.5 <= edge <= 1.5 for edge in edges)):
                raise ValueError
        except ValueError:
            raise InputError(
                f"{file}, line {number}, is not a class number and a box in fractions of the picture. Correct it."
            ) from None
        if classes.names and index not in classes.names:
            raise InputError(f"{file}, line {number}, has class {index:g}, which {classes.file} does not name. Add it.")
        yield Shape(classes.names.get(int(index), str(int(index))), edges)


def _edges(numbers: list[float], classes: Classes) -> Edges:
    """A box, which keypoints may follow; or an outline, or a turned box's corners. A confidence may follow each."""
    if len(numbers) < 6 or classes.has_keypoints:
        return edges_of(numbers[:4], "centre and size")
    return edges_of(numbers[: len(numbers) // 2 * 2])
