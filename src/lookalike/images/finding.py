"""Find the pictures in folders."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from lookalike.core.text import counted
from lookalike.errors import InputError
from lookalike.images import formats

logger = logging.getLogger(__name__)

# Recycle bins, snapshots, and the thumbnails that systems and photo managers keep. Most others begin with a dot.
# A name that could be a label, such as "trash", is not among them.
_CLUTTER = re.compile(
    r"\..*|[$#@]recycle|[$#@]recycle[ ._]?bin|(?-i:RECYCLE[DR])"
    r"|[#@~]snapshots?|@recently-snapshot|@gmt-[-.\d]+|@(sharesnap|transcode)"
    r"|(network trash folder|trashbox|\$trash|lost\+found|backups\.backupdb|system volume information)"
    r"|__macosx|@eadir|@__thumb|dicomdir|.*\.lrdata",
    re.I | re.S,
)
_MOST_NAMED = 20


def find_pictures(*paths: str | os.PathLike[str], videos: bool = False) -> Iterator[Path]:
    """Yield the pictures under each folder, in name order. Any other path is yielded as it is, for the loader to check.

    Hidden files, recycle bins, snapshots and files that are not pictures are skipped. Videos, and pictures in formats
    that are not read, are named in a warning at the end. Links are followed, but not in circles.

    Args:
        paths: Folders and files.
        videos: Yield the videos too, in their places. `is_video` tells them apart.
    """
    unread = []
    for path in map(Path, paths):
        if not path.is_dir():
            yield path
            continue
        for file in files_below(path):
            kind = kind_of(file)
            if kind == "picture" or (kind == "video" and videos):
                yield file
            elif kind:
                unread.append(str(file))
    if unread:
        more = f" and {len(unread) - _MOST_NAMED:,} more" if len(unread) > _MOST_NAMED else ""
        named = ", ".join(unread[:_MOST_NAMED]) + more
        logger.warning("Skipped %s, as videos or in formats that are not read: %s", counted(len(unread), "file"), named)


def is_clutter(name: str) -> bool:
    """Whether a file or folder of this name is hidden, a recycle bin, a snapshot or a system's own."""
    return bool(_CLUTTER.fullmatch(name))


def is_video(file: str | os.PathLike[str]) -> bool:
    return kind_of(Path(file)) == "video"


def kind_of(file: Path) -> Literal["picture", "video", "unread"] | None:
    """What a file holds. "unread" is a picture in a format that is not read, and None is anything else."""
    # A suffix is enough, so that a damaged file is reported rather than passed over.
    if formats.SUFFIX.search(file.name):
        return "picture"
    header = b""
    if file.is_file() and os.access(file, os.R_OK):
        with file.open("rb") as stream:
            header = stream.read(formats.HEADER_BYTES)
    if formats.begins_like_picture(header):
        return "picture"
    if formats.VIDEO_SUFFIX.search(file.name) or formats.VIDEO.match(header):
        return "video"
    return "unread" if formats.UNREAD_SUFFIX.search(file.name) else None


def files_below(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Files of every kind but clutter, in name order. Links are followed, but not in circles."""
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in ancestors):
        return
    try:
        names = sorted(entry.name for entry in folder.iterdir())
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read ({error.strerror}). Check its permissions.") from None
    for entry in (folder / name for name in names if not is_clutter(name)):
        if entry.is_dir():
            yield from files_below(entry, ancestors | {real})
        else:
            yield entry
