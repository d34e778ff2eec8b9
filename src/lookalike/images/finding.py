"""Find the pictures in folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from lookalike.errors import InputError
from lookalike.images import formats

_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "dicomdir"}


def find_pictures(*paths: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield the pictures under each folder, in name order. Any other path is yielded as it is, for the loader to judge.

    Hidden files, system clutter and files that are not pictures are skipped. Links are followed, but not in circles.
    """
    for path in map(Path, paths):
        if path.is_dir():
            yield from _walk(path, frozenset())
        else:
            yield path


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in ancestors):
        return
    try:
        names = sorted(entry.name for entry in folder.iterdir())
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read ({error.strerror}). Check its permissions.") from None
    for name in names:
        if name.startswith(".") or name.lower() in _SYSTEM_NAMES:
            continue
        entry = folder / name
        if entry.is_dir():
            yield from _walk(entry, ancestors | {real})
        elif _is_picture(entry):
            yield entry


def _is_picture(file: Path) -> bool:
    # A picture's suffix is enough, so that a damaged one is reported rather than passed over.
    if formats.SUFFIX.search(file.name):
        return True
    if not (file.is_file() and os.access(file, os.R_OK)):
        return False
    with file.open("rb") as stream:
        return formats.begins_like_picture(stream.read(formats.HEADER_BYTES))
