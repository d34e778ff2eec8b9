"""Copy, link or move one file. At every moment a whole copy of it exists, and nothing is ever overwritten."""

import contextlib
import errno
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from lookalike.errors import InputError

PARTIAL = ".lookalike-partial"  # one name, so that what a kill leaves behind is replaced by the next copy
_LOCK = ".lookalike-lock"


class TransferError(InputError):
    """A file that was left where it is. The message continues its name."""


def sha256_of(file: Path) -> str | None:
    """None if it is not an ordinary file that can be read."""
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def copy(source: Path, target: Path, sha256: str, *, durably: bool = False) -> None:
    partial = target.with_name(PARTIAL)
    try:
        partial.unlink(missing_ok=True)
        with source.open("rb") as reading, partial.open("xb") as writing:
            shutil.copyfileobj(reading, writing)
            if durably:
                writing.flush()
                os.fsync(writing.fileno())
        _check(partial, sha256)
        with contextlib.suppress(OSError):  # memory cards and some shares keep no permissions
            shutil.copystat(source, partial)
        _rename(partial, target)
    finally:
        partial.unlink(missing_ok=True)
    if durably:
        sync_folder(target.parent)


def link(source: Path, target: Path, sha256: str) -> None:
    _check(source, sha256)
    target.symlink_to(source.resolve())


def move(source: Path, target: Path, sha256: str) -> None:
    """A rename, or between drives a checked copy that is on the disk before the source goes."""
    if source.is_symlink():
        raise TransferError("is a link, which a move could break")
    before = _stamp(source)
    _check(source, sha256)
    try:
        _rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        copy(source, target, sha256, durably=True)
        is_unchanged = _stamp(source) == before
        try:
            (source if is_unchanged else target).unlink()
        except PermissionError:
            target.unlink()
            raise
        if not is_unchanged:
            raise TransferError("changed while it was being moved") from None


def sync_folder(folder: Path) -> None:
    """Put a folder's new names on the disk. Windows and some shares have no way to."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder, so that a name that was free stays free."""
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is moving files in {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # Windows removes it on release
            (folder / _LOCK).unlink()
        lock.release()


def _check(file: Path, sha256: str) -> None:
    if sha256_of(file) != sha256:
        raise TransferError("has changed since it was compared" if file.exists() else "is gone")


def _stamp(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _rename(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        raise TransferError(f"would overwrite {target}")
    source.rename(target)
