"""CSV files as spreadsheets and people save them. What the columns mean is left to the caller."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lookalike.core.text import from_spreadsheet
from lookalike.datasets.text import find_file, read_text
from lookalike.errors import InputError
from lookalike.images.formats import SUFFIX

LIST_SUFFIXES = (".csv", ".tsv", ".txt")
ROWS_SEARCHED = 50
"""How far down the header may stand."""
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
                    raise InputError(f'{self.file} is not text. Save it as "CSV UTF-8".')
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


def read_table(file: Path, column_names: re.Pattern[str], text: str | None = None) -> Table:
    """Read a file of separated cells.

    Args:
        file: In UTF-8 or UTF-16.
        column_names: Matches the `column_key` of the columns that the caller knows. It tells a header from a title.
        text: The start of the file, for a caller who only looks at it.
    """
    text = read_text(file) if text is None else text
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        separator = sniffer.sniff(_first_line_of_table(text, column_names), _SEPARATORS).delimiter
    except csv.Error:  # one column, or no table
        separator = ","
    return Table(file, text, separator)


def column_key(name: str) -> str:
    """One spelling for "File Name", "file_name" and "FILENAME"."""
    return re.sub(r"[\W_]", "", name).lower()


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
