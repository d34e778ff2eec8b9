"""List each file once, however many paths reach it."""

import logging
import os
from collections.abc import Hashable, Sequence
from pathlib import Path

from lookalike.errors import InputError
from lookalike.images import find_pictures
from lookalike.text import counted

logger = logging.getLogger(__name__)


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


def _distinct(folders: Sequence[str | os.PathLike[str]]) -> dict[Hashable, str]:
    for folder in folders:
        if not Path(folder).exists():
            raise InputError(f"{folder} does not exist. Check the path.")
    files: dict[Hashable, str] = {}
    for file in find_pictures(*folders):
        identity = _identity(file)
        if identity not in files or (Path(files[identity]).is_symlink() and not file.is_symlink()):
            files[identity] = str(file)
    if not files:
        raise InputError(f"There are no pictures in {', '.join(map(str, folders))}. Check the path.")
    return files


def _identity(file: Path) -> Hashable:
    try:
        status = file.stat()
    except OSError:  # such as a dangling link, which the loader will name
        return str(file)
    return (status.st_dev, status.st_ino) if status.st_ino else str(file.resolve())  # some network drives give 0
