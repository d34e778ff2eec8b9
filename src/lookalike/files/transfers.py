"""Copy or move one file. At every moment a whole copy of it exists, and nothing is ever overwritten."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from lookalike.errors import InputError
from lookalike.files.disk import flush, sha256_of

PARTIAL = ".lookalike-partial"  # one name, so that what a kill leaves behind is replaced by the next copy
_LOCK = ".lookalike-lock"


class TransferError(InputError):
    """A file that was left where it is. The message continues its name."""


def check(file: Path, sha256: str | None) -> None:
    if sha256_of(file) != sha256:
        raise TransferError("has changed since it was read" if file.exists() else "is gone")


def copy(source: Path, target: Path, sha256: str | None, *, durably: bool = False) -> None:
    partial = target.with_name(PARTIAL)
    try:
        partial.unlink(missing_ok=True)
        shutil.copyfile(source, partial)
        check(partial, sha256)
        if durably:
            flush(partial)
        with contextlib.suppress(OSError):  # memory cards and some shares keep no permissions
            shutil.copystat(source, partial)
        _rename(partial, target)
    finally:
        partial.unlink(missing_ok=True)
    if durably:
        flush(target.parent)


def move(source: Path, target: Path, sha256: str | None) -> None:
    """A rename, or between drives a checked copy that is on the disk before the source goes."""
    check(source, sha256)
    try:
        _rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        copy(source, target, sha256, durably=True)
        try:
            check(source, sha256)
            source.unlink()
        except (TransferError, PermissionError):
            if source.exists():
                target.unlink()
            raise


@contextlib.contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder, so that a name that was free stays free."""
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # Windows removes it on release
            (folder / _LOCK).unlink()
        lock.release()


def _rename(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        raise TransferError(f"would overwrite {target}")
    source.rename(target)
