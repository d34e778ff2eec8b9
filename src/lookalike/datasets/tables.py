"""CSV files as spreadsheets and people save them. What the columns mean is left to the caller."""

import csv
import io
import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lookalike.core.text import from_spreadsheet
from lookalike.errors import InputError
from lookalike.images.formats import SUFFIX

logger = logging.getLogger(__name__)

MAX_LIST_BYTES = 2**29
_SEPARATORS = "\t;|,"  # the least likely inside a cell come first


class Row(NamedTuple):
    number: int
    """As a spreadsheet shows it, from 1."""
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    file: Path
    text: str
    separator: str

    def rows(self) -> Iterator[Row]:
        """Every row but the empty ones and the remarks. Titles and the header are among them."""
        reader = csv.reader(io.StringIO(self.text, newline=""), delimiter=self.separator, skipinitialspace=True)
        number = 0
        try:
            for number, written in enumerate(reader, 1):
                cells = [from_spreadsheet(cell.strip("\0\x1a").strip()) for cell in written]
                if any("\0" in cell.strip("\0") for cell in written):
                    raise InputError(f'{self.file} is not text, or is UTF-16 without its mark. Save it as "CSV UTF-8".')
                if any(map(self._swallows_rows, written)):
                    raise self.fault(Row(number, cells), "is not valid CSV: a quote swallows later rows. Close it.")
                if any(cells) and not _is_remark(cells):
                    yield Row(number, cells)
        except csv.Error as error:
            raise self.fault(Row(number + 1, []), f"is not valid CSV ({error}). Check its quotes.") from None

    def fault(self, row: Row, complaint: str) -> InputError:
        return InputError(f"{self.file}, row {row.number}, {complaint}")

    def locate(self, written: str) -> Path:
        """Where a path in a cell leads. A relative one starts at the table's own folder."""
        return find_file(written, self.file.parent) or self.file.parent / written

    def _swallows_rows(self, cell: str) -> bool:
        later = re.split("[\r\n]", cell)[1:]
        return any(self.separator in line and _names_picture(line.split(self.separator)) for line in later)


def read_table(file: Path, column_names: re.Pattern[str], *, quiet: bool = False) -> Table:
    """Read a file of separated cells.

    Args:
        file: In UTF-8, UTF-16 or Windows-1252.
        column_names: Matches the `column_key` of the columns that the caller knows. It tells a header from a title.
        quiet: Do not log which encoding was assumed, for a caller who only looks at the file.
    """
    text = read_text(file, quiet=quiet)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        separator = sniffer.sniff(_first_line_of_table(text, column_names), _SEPARATORS).delimiter
    except csv.Error:  # one column, or no table
        separator = ","
    return Table(file, text, separator)


def read_text(file: Path, *, quiet: bool = False) -> str:
    from bs4 import UnicodeDammit

    # It tries a byte-order mark first, then these in order, strictly. It takes no bytes at all for a failure.
    decoded = UnicodeDammit(read_bytes(file) or b"\n", user_encodings=["utf-8", "windows-1252"])
    if decoded.unicode_markup is None or decoded.contains_replacement_characters:
        raise InputError(f'{file} is not text in a known encoding. Save it as "CSV UTF-8".')
    if decoded.original_encoding not in (None, "utf-8") and not quiet:
        name = decoded.original_encoding.upper().replace("WINDOWS", "Windows")
        logger.warning("%s was read as %s. If its letters come out wrong, save it as UTF-8.", file, name)
    return decoded.unicode_markup


def read_bytes(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_LIST_BYTES:
            raise InputError(f"{file} is larger than the limit of {MAX_LIST_BYTES >> 20} MiB. Split it.")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror}). Check the path and its permissions.") from None


def column_key(name: str) -> str:
    """One spelling for "File Name", "file_name" and "FILENAME"."""
    return re.sub(r"[\W_]", "", name).lower()


def find_file(written: str, folder: Path) -> Path | None:
    """Lists travel between systems that differ in their slashes and in how they spell accents."""
    slashed = written.replace("\\", "/")
    spellings = (written, slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed))
    paths = (folder / spelling for spelling in spellings)
    return next(filter(os.path.exists, paths), None)  # unlike Path.exists, it is False for a name that is too long


def _first_line_of_table(text: str, column_names: re.Pattern[str]) -> str:
    """The header, or else the first row with a picture. Titles and labels have punctuation that would mislead."""
    for line in io.StringIO(text, newline=None):
        pieces = re.split(f"[{_SEPARATORS}]", line[:10_000])
        is_header = sum(bool(column_names.fullmatch(column_key(piece))) for piece in pieces) > 1
        if is_header or (pieces[1:] and _names_picture(pieces)):
            return line[:10_000].rstrip("\n")
    return ""


def _names_picture(pieces: list[str]) -> bool:
    return any(SUFFIX.search(piece.strip('"\0 \t\n')) for piece in pieces)


def _is_remark(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "```")) and not any(cells[1:]) and not SUFFIX.search(cells[0])
