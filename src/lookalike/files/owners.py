"""What else relies on a file staying where it is: another program's library, annotations, or a link."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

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
_ANNOTATION_FILE = re.compile(r".*\.coco\.json|(annotations|instances.*)\.(json|xml)|data(set)?\.ya?ml", re.I)
_ANNOTATION_FOLDER = re.compile(r"labels|annotations?|masks?|ground_truth|segmentation\w*", re.I)
_PICTURE_FOLDER = re.compile(r"(jpeg)?images|(train|val|test)20\d\d", re.I)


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
        is_part, top = _PICTURE_FOLDER.fullmatch(part.name) or _ANNOTATION_FOLDER.fullmatch(part.name), part.parent
        if is_part and _holds(top, _PICTURE_FOLDER) and _holds(top, _ANNOTATION_FILE, _ANNOTATION_FOLDER):
            return top
    return folder if _holds(folder, _ANNOTATION_FILE) else None


def _holds(folder: Path, *names: re.Pattern[str]) -> bool:
    with contextlib.suppress(OSError):
        return any(name.fullmatch(entry.name) for entry in folder.iterdir() for name in names)
    return False
