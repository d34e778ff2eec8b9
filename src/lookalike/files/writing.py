"""The guard on every write: a file appears whole or not at all, and never replaces one of the user's.

The checksum of each file that is written goes into a ledger. A later run may replace the file while that still matches.
"""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from lookalike.errors import InputError
from lookalike.files.disk import flush, sha256_of
from lookalike.files.ledger import Ledger

_SWEEPER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"
_SIGNED_BYTES = 1024
_is_overwriting = ContextVar("is_overwriting", default=False)


class OverwriteError(InputError):
    """A file that a write would replace, and that is not lookalike's own output."""

    code = "exists"


@contextlib.contextmanager
def overwriting(allowed: bool = True) -> Iterator[None]:
    """Let the writes within the block replace any file. This is what `--overwrite` does."""
    before = _is_overwriting.set(allowed or _is_overwriting.get())
    try:
        yield
    finally:
        _is_overwriting.reset(before)


def check_writable(file: str | os.PathLike[str], *, signature: bytes | None = None) -> None:
    """Raise what writing the file would raise. Call it before long work.

    Args:
        file: Where the output will go.
        signature: Bytes near the start of every such output. They identify one that the ledger does not know, such as
            a report from another machine. Leave it out for any kind of file that people go on to edit.
    """
    path = Path(file)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    if path.is_file() and not (_is_overwriting.get() or _is_replaceable(path, signature)):
        raise OverwriteError(
            f"{path} exists, and lookalike did not write it or it has changed since. "
            "Choose another name, or give --overwrite to replace it."
        )
    if not _is_device(path):
        check_folder(path.parent)


def check_folder(folder: Path) -> None:
    """Refuse a folder, new or not, that files cannot be put into."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{folder} cannot be written: {existing} is not a folder, or is read-only. Choose another.")


def write_file(file: str | os.PathLike[str], content: bytes, *, signature: bytes | None = None) -> None:
    """Write bytes under the guard. Missing folders are made. Raises `InputError` if the file cannot be written."""
    path = Path(file)
    try:
        if not path.is_file() or path.stat().st_size != len(content) or path.read_bytes() != content:
            with _drafted(path, _draft_folder(path), signature) as draft:
                draft.write_bytes(content)
    except OSError as error:
        raise InputError(f"{file} cannot be written ({error.strerror}). Make room, or choose another place.") from error


@contextlib.contextmanager
def staged(file: Path) -> Iterator[Path]:
    """For a large file, or a library that wants a path: yield a draft that becomes `file` if the block succeeds.

    The file is on the disk afterwards. An `OSError` names `file`, not the draft.
    """
    folder = _draft_folder(file)
    # A killed process cannot tidy up. This one outlives it, and acts when its input closes.
    command = [sys.executable, "-I", "-S", "-c", _SWEEPER, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as sweeper:
        try:
            with _drafted(file, folder, None) as draft:
                yield draft
                if draft.is_file():
                    flush(draft)
            flush(folder.parent)
        except OSError as error:
            if error.errno and (error.filename is None or str(error.filename).startswith(str(folder))):
                raise OSError(error.errno, error.strerror, str(file)) from error
            raise
        finally:
            sweeper.kill()


@contextlib.contextmanager
def _drafted(file: Path, folder: Path, signature: bytes | None) -> Iterator[Path]:
    check_writable(file, signature=signature)
    if _is_device(file):
        yield file
        return
    target = file.resolve()
    try:
        folder.mkdir(parents=True)
        yield (draft := folder / target.name)
        check_writable(file, signature=signature)  # the user may have saved a file there meanwhile
        if target.exists():
            shutil.copymode(target, draft)
        digest = sha256_of(draft) or ""
        draft.replace(target)
        with Ledger("written") as ledger:
            ledger.put(str(target), digest)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _draft_folder(file: Path) -> Path:
    return file.resolve().with_name(f".staging-{secrets.token_hex(6)}")


def _is_device(file: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, is written to and never replaced."""
    return file.exists() and not file.is_file()


def _is_replaceable(file: Path, signature: bytes | None) -> bool:
    if not file.stat().st_size:
        return True
    with Ledger("written") as ledger:
        written = ledger.get(str(file.resolve()))
    if written is None and signature:
        with file.open("rb") as stream:
            return signature in stream.read(_SIGNED_BYTES)
    return written is not None and written == sha256_of(file)
