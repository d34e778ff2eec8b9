"""List each file once, however many paths reach it, and keep out of the places where files wait to be deleted."""

import functools
import logging
import os
import re
from collections.abc import Hashable, Sequence
from pathlib import Path

from lookalike.core.text import counted
from lookalike.errors import InputError
from lookalike.files.journal import holds_copies
from lookalike.images import find_pictures

logger = logging.getLogger(__name__)

# Every walk passes over those that no label would be called. Here a wrong guess costs less than a missed bin.
_BIN = re.compile(
    r"[.$#@~_]*(recycle([rd]|[ ._]?bin)?|trash(es|box|-\d+|ed)?|network trash folder|lost\+found|stversions"
    r"|(recently[ _])?deleted([ _](items|files|photos))?|papierkorb|corbeille|papelera|cestino|prullenbak|корзина)"
    r"|[.#@~](snapshots?|recently-snapshot|sharesnap|zfs|gmt-[-.\d]+)|backups\.backupdb|filehistory",
    re.I,
)
_COMPANIONS = (".mov", ".mp4", ".xmp", ".aae")  # a live photo's video, and an editor's settings
_MOST_NAMED = 10


def list_files(
    folders: Sequence[str | os.PathLike[str]], against: str | os.PathLike[str] | None
) -> tuple[list[str], list[str]]:
    """Return the files of `folders` and those of `against`. Where one lies inside the other, it keeps its files."""
    ours, theirs = _distinct(folders), {} if against is None else _distinct([against])
    if shared := ours.keys() & theirs.keys():
        if len(shared) == len(ours) == len(theirs):
            raise InputError(f"Both sides hold the very same files. To find copies within {against}, give it alone.")
        logger.warning("The two sides share %s. No file is reported as its own copy.", counted(len(shared), "file"))
        larger = max(ours, theirs, key=len)
        for identity in shared:
            del larger[identity]
    return list(ours.values()), list(theirs.values())


def surroundings(file: Path) -> set[str]:
    """What a file has through its place: companions of the same name, and not being in a bin that was asked for."""
    found = set() if _bins_from(file) else {"outside any bin"}
    for suffix in _COMPANIONS:
        for name in (stem + ending for stem in (file.stem, file.name) for ending in (suffix, suffix.upper())):
            if os.path.isfile(companion := file.with_name(name)):  # noqa: PTH113 (Path's raises if a name is too long)
                found.add(f"{suffix} of {companion.stat().st_size} bytes")
    return found


def _distinct(folders: Sequence[str | os.PathLike[str]]) -> dict[Hashable, str]:
    for folder in folders:
        if not Path(folder).exists():
            raise InputError(f"{folder} does not exist. Check the path.")
    files: dict[Hashable, str] = {}
    bins_of, skipped = functools.cache(_bins_from), set()
    asked_for = {place for folder in folders for place in bins_of(Path(folder))}
    for file in find_pictures(*folders):
        if bins := bins_of(file if file.is_symlink() else file.parent) - asked_for:
            skipped |= bins
            continue
        identity = _identity(file)
        if identity not in files or (Path(files[identity]).is_symlink() and not file.is_symlink()):
            files[identity] = str(file)
    if skipped:
        named = ", ".join(map(str, sorted(skipped)[:_MOST_NAMED]))
        logger.warning("Not searched, as bins or copies that were moved aside: %s. Name one to search it.", named)
    if not files:
        raise InputError(f"There are no pictures in {', '.join(map(str, folders))}. Check the path.")
    return files


def _bins_from(path: Path) -> set[Path]:
    """Those among a path and the folders above it, wherever its links lead."""
    real = Path(os.path.realpath(path))
    return {place for place in (real, *real.parents) if _BIN.fullmatch(place.name) or holds_copies(place)}


def _identity(file: Path) -> Hashable:
    try:
        status = file.stat()
    except OSError:  # such as a dangling link, which the loader will name
        return str(file)
    return (status.st_dev, status.st_ino) if status.st_ino else str(file.resolve())  # some network drives give 0
