"""What else relies on a file staying where it is: another program's library, or a link."""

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


class Owners:
    """Answers for one run.

    Args:
        folders: Where to look for symbolic links.
    """

    def __init__(self, folders: Iterable[str | os.PathLike[str]] = ()) -> None:
        self._is_library = functools.cache(_is_library)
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
        library = self.library_of(file)
        return f"belongs to another program's library, {library}" if library else None


def _is_library(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        return bool(_LIBRARY.fullmatch(folder.name) or any(_CATALOGUE.fullmatch(e.name) for e in folder.iterdir()))
    return False
