"""Reading the text files that come with pictures, and following the paths that are written in them."""

import json
import os
import unicodedata
from pathlib import Path

from lookalike.errors import InputError

MAX_FILE_BYTES = 2**29


def read_bytes(file: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if file.stat().st_size > limit:
            raise InputError(f"{file} is larger than the limit of {limit >> 20} MiB. Split it.")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror}). Check the path and its permissions.") from None


def read_text(file: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Unicode only: a file does not say which code page it is in, and a wrong guess would misspell labels."""
    try:
        return _decode(read_bytes(file, limit), "strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{file}, line {line}, is not in the encoding UTF-8 or UTF-16. It may be in Windows-1252 or another code "
            'page. Save it as UTF-8: in Excel, as "CSV UTF-8".'
        ) from None


def peek(file: Path, size: int = 2**16) -> str:
    """The start of a file that may be of any kind, to tell its format by. Empty if it cannot be read."""
    try:
        with file.open("rb") as stream:
            return _decode(stream.read(size), "replace")
    except OSError:
        return ""


def find_file(written: str, folder: Path) -> Path | None:
    """Lists travel between systems that differ in their slashes and in how they spell accents."""
    slashed = written.replace("\\", "/")
    spellings = (written, slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed))
    paths = (folder / spelling for spelling in spellings)
    return next(filter(os.path.exists, paths), None)  # unlike Path.exists, it is False for a name that is too long


def _decode(content: bytes, errors: str) -> str:
    return content.decode(json.detect_encoding(content), errors)
