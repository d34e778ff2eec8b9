"""Checksums, and flushing to the disk."""

import contextlib
import hashlib
import os
import sys
from pathlib import Path


def sha256_of(file: Path) -> str | None:
    """None if it is not an ordinary file that can be read."""
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def flush(path: Path) -> None:
    """Make a file's content, or a folder's names, survive a power cut."""
    if path.is_dir():
        with contextlib.suppress(OSError):  # Windows and some shares cannot flush a folder
            _flush(path, os.O_RDONLY)
    else:
        _flush(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # there, fsync leaves the data in the drive's own cache
            import fcntl

            with contextlib.suppress(OSError):  # network drives lack the call
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)
