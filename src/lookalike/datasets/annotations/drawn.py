"""What each format's reader gives, and finding the picture that it means."""

import os
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lookalike.datasets.boxes import Edges, Size
from lookalike.datasets.tables import find_file
from lookalike.errors import InputError
from lookalike.images import find_pictures

_ANNOTATION_FOLDERS = ("annotations", "annotation", "labels", "xml", "xmls")


class Drawn(NamedTuple):
    """One picture's boxes, as a file gives them."""

    file: Path
    picture: Path
    size: Size | None
    """What the boxes were drawn on, if the file says."""
    boxes: list[tuple[str, Edges]]


class Pictures:
    """The pictures that annotations may refer to. Tools name them without their folder, or with one that is gone.

    Args:
        folder: The one that the user named, or that holds the file which they named.
        found: Its pictures, if they have been listed already.
    """

    def __init__(self, folder: Path, found: Sequence[Path] | None = None) -> None:
        self._folder, self._found = folder, found

    def named(self, written: str, file: Path) -> Path | None:
        """The picture that `file` calls `written`."""
        wanted = PurePosixPath(written.replace("\\", "/"))
        picture = find_file(written, file.parent)
        if picture and not (self._found and (wanted.is_absolute() or ".." in wanted.parts)):
            return picture  # otherwise it may be listed under another spelling
        same_name = [path for path in self._with_stem(wanted.stem) if _key(path.name) == _key(wanted.name)]
        return _nearest(same_name, file, wanted.parts) or picture

    def named_like(self, file: Path) -> Path | None:
        """The picture whose name differs from that of `file` only in its suffix."""
        return _nearest(self._with_stem(file.stem), file, ())

    def _with_stem(self, stem: str) -> list[Path]:
        return self._by_stem.get(_key(stem), [])

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        root = self._folder
        if not self._found and root.resolve().name.lower() in _ANNOTATION_FOLDERS:
            root = Path(os.path.normpath(root / ".."))
        index: dict[str, list[Path]] = {}
        for path in self._found or find_pictures(root):
            index.setdefault(_key(path.stem), []).append(path)
        return index


def _nearest(candidates: list[Path], file: Path, written: Sequence[str]) -> Path | None:
    """Among namesakes, the one whose folders best match what was written, then the annotation file's own path."""
    if len(candidates) < 2:
        return next(iter(candidates), None)
    words = {*file.parts, *re.split(r"[\W_]", file.stem)}

    def rank(path: Path) -> tuple[int, bool, int, bool]:
        is_mask = path.parent.name.lower().startswith(("segmentation", "mask"))
        return len({*path.parts} & {*written}), path.parent == file.parent, len({*path.parts} & words), not is_mask

    best, second = sorted(candidates, key=rank, reverse=True)[:2]
    if rank(best) == rank(second):
        raise InputError(f"{file} could mean {best} or {second}. Move it beside its pictures, or rename one of them.")
    return best


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
