"""What names the classes of a YOLO or mask set, and lists its pictures: data.yaml, Darknet's .data, files of names."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from lookalike.datasets.text import find_file, peek, read_text
from lookalike.errors import InputError
from lookalike.images import find_pictures

logger = logging.getLogger(__name__)

DESCRIPTION_SUFFIXES = (".yaml", ".yml", ".data")
_MAX_DESCRIPTION_BYTES = 2**21  # 20,000 names take a quarter of this
_SPLITS = ("train", "val", "valid", "validation", "test", "minival")
_DESCRIPTIONS = ("data.y*ml", "dataset.y*ml", "obj.data", "*.y*ml", "*.data")
_NAME_FILES = ("classes.txt", "class_names.txt", "obj.names", "*.names", "*.labels", "labels.txt")
_LEVELS_UP = 3  # from images/train/ to the data set's own folder


@dataclass(frozen=True)
class Classes:
    file: Path | None = None
    names: dict[int, str] = field(default_factory=dict)
    has_keypoints: bool = False


def description_in(folder: Path) -> Path | None:
    """The file that describes the set in this folder, unless there is none, or no telling which of several."""
    files = next(filter(None, (_descriptions(folder, pattern) for pattern in _DESCRIPTIONS)), [])
    return files[0] if len(files) == 1 else None


def read_description(file: Path) -> tuple[Classes, list[Path]]:
    """The classes, and the pictures of all splits. Where no split is found, those in the file's own folder."""
    document = _document(file)
    if not {"names", "nc"} & document.keys():
        raise InputError(f'{file} does not describe a YOLO data set: it has no "names". Give its data.yaml.')
    entries = [document[split] for split in _SPLITS if document.get(split)]
    splits = [one for entry in entries for one in (entry if isinstance(entry, list) else [entry])]
    if not all(isinstance(one, str) for one in [document.get("path", ""), *splits]):
        raise InputError(f'{file} has something other than paths under "path", "train", "val" or "test". Correct it.')
    root = document.get("path", "").replace("\\", "/")
    bases = [file.parent / root, file.parent, file.parent.parent / root, file.parent / "datasets" / root]
    places = {split: _locate(split, bases) for split in dict.fromkeys(splits) if split not in ("null", "~")}
    if missing := [split for split, place in places.items() if not place]:
        logger.warning("%s names %s, which is not there.", file, " and ".join(missing))
    pictures: list[Path] = []
    for place in dict.fromkeys(filter(None, places.values())) or [file.parent]:
        pictures += find_pictures(place) if place.is_dir() else listed_pictures(place, bases)
    classes = _classes_of(document, file)
    return classes if classes.names else nearest_classes(file.parent), list(dict.fromkeys(pictures))


def listed_pictures(file: Path, bases: Sequence[Path] = ()) -> list[Path]:
    """The pictures of a text file that has a path on each line. One that is missing keeps its path."""
    lines = filter(None, map(str.strip, read_text(file).splitlines()))
    return [_locate(line, [file.parent, *bases, file.parent.parent]) or file.parent / line for line in lines]


def nearest_classes(folder: Path) -> Classes:
    for place in (folder.absolute(), *folder.absolute().parents[:_LEVELS_UP]):
        for choices in _classes_in(place):
            if any(choice.names != choices[0].names for choice in choices):
                files = " and ".join(str(choice.file) for choice in choices)
                raise InputError(f"{files} name different classes. Give the data.yaml, or move the wrong file away.")
            if choices and choices[0].names:
                return choices[0]
    return Classes()


def _classes_in(folder: Path) -> Iterator[list[Classes]]:
    """What each kind of file says, the most telling kind first."""
    for pattern in (*_DESCRIPTIONS[:3], *_NAME_FILES, *_DESCRIPTIONS[3:]):
        if pattern in _NAME_FILES:
            yield [Classes(file, _names_in(file)) for file in sorted(folder.glob(pattern))]
        else:
            yield [_classes_of(_document(file), file) for file in _descriptions(folder, pattern)]


def _descriptions(folder: Path, pattern: str) -> list[Path]:
    return [file for file in sorted(folder.glob(pattern)) if re.search(r"(?m)^\W*(names|nc)\W*[:=]", peek(file))]


def _names_in(file: Path) -> dict[int, str]:
    lines = [line.strip() for line in read_text(file).strip().splitlines()]
    return dict(enumerate(lines[1:] if lines[:1] == ["__ignore__"] else lines))  # LabelMe counts that one as -1


def _document(file: Path) -> dict[str, Any]:
    import yaml

    text = read_text(file, _MAX_DESCRIPTION_BYTES)
    if file.suffix.lower() == ".data":
        return {key.strip(): value.strip() for key, _, value in (line.partition("=") for line in text.splitlines())}
    try:
        # This loader builds only text, so "no" and "007" stay names. Aliases can make a small file a huge tree, so
        # nothing may walk or print a value before it is known to be text.
        document = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file} is not valid YAML ({' '.join(str(error).split())}). Correct it.") from None
    return document if isinstance(document, dict) else {}


def _classes_of(document: dict[str, Any], file: Path) -> Classes:
    names, count = document.get("names") or {}, document.get("nc")
    if isinstance(names, str):  # the path of a file of names
        names = _names_in(place) if (place := _locate(names, [file.parent])) and place.is_file() else {}
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
    if not all(re.fullmatch(r"\d{1,9}", str(number)) and isinstance(name, str) for number, name in pairs):
        raise InputError(f'{file} has "names" that are neither a list of names nor names by number. Correct it.')
    if pairs and isinstance(count, str) and count.isdecimal() and count.lstrip("0") != str(len(pairs)):
        raise InputError(f'{file} has {len(pairs)} "names", but its "nc" is {count}. Correct one of them.')
    return Classes(file, {int(number): name for number, name in pairs}, "kpt_shape" in document)


def _locate(written: str, bases: Sequence[Path]) -> Path | None:
    """A path often starts on another machine or in another folder, so its first steps are dropped until it fits."""
    steps = PureWindowsPath(written).parts[-32:]
    tails = [written, *("/".join(steps[start:]) for start in range(1, len(steps)))]
    found = next(filter(None, (find_file(tail, base) for tail in tails for base in bases)), None)
    return found and Path(os.path.normpath(found))
