"""What else relies on a file staying where it is: another program's library, annotations, or a link."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from lookalike.datasets.annotations.drawn import MASKS_OR_ANNOTATIONS, UNLABELLED_FOLDER
from lookalike.datasets.text import peek

# Packages of Apple's programs, Aperture, Lightroom, Capture One, Eagle and Scrivener.
_LIBRARY = re.compile(
    r".+\.((migrated)?(photos?|ap)library|(lr|imovie|tv|music)?library|cocatalog|fcpbundle|app|pages|key|numbers|rtfd"
    r"|xcassets|scriv)|(iphoto|photo booth) library",
    re.I,
)
# The catalogues that Lightroom, Capture One, digiKam, Immich, Zotero, Calibre and Obsidian keep above their files.
_CATALOGUE = re.compile(
    r".+\.(lrcat|cosessiondb|cocatalogdb)|digikam4\.db|\.immich|zotero\.sqlite|metadata\.opf|\.obsidian", re.I
)
# A data set keeps annotations that name its pictures in a file among them, or in a file or folder beside their folder.
_ANNOTATION_FILE = re.compile(
    r".*\.coco\.json|(annotations|instances.*)\.(json|xml)|data(set)?\.ya?ml|obj\.data|metadata\.(csv|jsonl)", re.I
)
_COCO = re.compile(r'"(images|annotations)"\s*:\s*\[\s*\{[^{}]*"(file_name|image_id)"')


class Owners:
    """Answers for one run.

    Args:
        folders: Where to look for symbolic links.
    """

    def __init__(self, folders: Iterable[str | os.PathLike[str]] = ()) -> None:
        self._is_library, self._data_set_of = functools.cache(_is_library), functools.cache(_data_set_of)
        files = (Path(parent, name) for folder in folders for parent, _, names in os.walk(folder) for name in names)
        self._links = {os.path.realpath(file): file for file in files if file.is_symlink()}

    def library_of(self, path: Path) -> Path | None:
        real = Path(os.path.realpath(path))
        return next(filter(self._is_library, (real, *real.parents) if real.is_dir() else real.parents), None)

    def reason_to_stay(self, file: Path) -> str | None:
        """Why a move would break something, in words that continue the file's name."""
        if file.is_symlink():
            return "is a link, which a move could break"
        if link := self._links.get(os.path.realpath(file)):
            return f"is what the link {link} leads to"
        if library := self.library_of(file):
            return f"belongs to another program's library, {library}"
        data_set = self._data_set_of(Path(os.path.realpath(file.parent)))
        return f"belongs to the annotated data set {data_set}" if data_set else None


def _is_library(folder: Path) -> bool:
    return bool(_LIBRARY.fullmatch(folder.name)) or _holds(folder, _CATALOGUE)


def _data_set_of(folder: Path) -> Path | None:
    for part in (folder, folder.parent):  # as in images/, and in images/train/
        is_part, top = UNLABELLED_FOLDER.fullmatch(part.name) or MASKS_OR_ANNOTATIONS.fullmatch(part.name), part.parent
        if is_part and _holds(top, UNLABELLED_FOLDER) and (_holds(top, MASKS_OR_ANNOTATIONS) or _is_annotated(top)):
            return top
    return folder if _is_annotated(folder) else None


def _is_annotated(folder: Path) -> bool:
    """A COCO file may have any name."""
    return _holds(folder, _ANNOTATION_FILE) or any(_COCO.search(peek(file)) for file in folder.glob("*.json"))


def _holds(folder: Path, names: re.Pattern[str]) -> bool:
    with contextlib.suppress(OSError):
        return any(names.fullmatch(entry.name) for entry in folder.iterdir())
    return False
