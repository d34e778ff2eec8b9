"""CSV lists of pictures and labels, as spreadsheets and people save them."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from lookalike.errors import InputError
from lookalike.images.formats import SUFFIX
from lookalike.text import clean_label

MAX_LIST_BYTES = 2**29
_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 50
# Best name first, for lists that have several of them.
_COLUMN_NAMES = {
    "path": ("path", "filepath", "imagepath", "file", "filename", "imagefile", "image", "picture", "photo", "img"),
    "label": ("label", "labels", "class", "classname", "category", "name"),
    "group": ("group",),
}


@dataclass(frozen=True)
class _Layout:
    separator: str
    path: int
    label: int
    group: int | None
    first_row: int
    header: list[str] | None


def read_list(file: Path) -> list[tuple[Path, str, str | None]]:
    """Return (path, label, group) for each row. Relative paths start at the list's own folder."""
    text = _read_text(file)
    try:
        layout = _find_layout(text, file)
        rows = _rows(text, layout.separator)
    except csv.Error as error:
        raise InputError(f"{file} is not valid CSV ({error}). Save it again as CSV.") from None
    width = len(layout.header or rows[layout.first_row])
    listed = []
    for number, row in enumerate(rows[layout.first_row :], layout.first_row + 1):
        if not any(row) or row == layout.header or _is_remark(row):
            continue
        if any(row[width:]):
            raise InputError(
                f"{file}, row {number}, has too many cells. Put quotes round a cell that holds a separator."
            )
        cells = row + [""] * width
        path, label = cells[layout.path], cells[layout.label]
        if layout.separator in (path + label).partition("\n")[2]:
            raise InputError(f"{file} is not valid CSV: row {number} opens a quote that swallows later rows. Close it.")
        if not (path and label):
            raise InputError(
                f"{file}, row {number}, has no {'label' if path else 'path'}. Fill it in or delete the row."
            )
        group = None if layout.group is None else cells[layout.group] or None
        listed.append((_locate(path, file.parent), clean_label(label), group))
    return listed


def _read_text(file: Path) -> str:
    from charset_normalizer import from_path

    if file.stat().st_size > MAX_LIST_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_LIST_BYTES >> 20} MiB. Split it.")
    text = from_path(file, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise InputError(f'{file} is not text. Save it as "CSV UTF-8".')
    return str(text)


def _rows(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    return [[cell.strip("\0").strip() for cell in row] for row in reader]


def _is_remark(row: list[str]) -> bool:
    return row[0].startswith(("#", "```")) and not any(row[1:]) and not SUFFIX.search(row[0])


def _find_layout(text: str, file: Path) -> _Layout:
    """Take the separator under which a header appears, or else the first row of a picture and its label."""
    top = "\n".join(text.splitlines()[:_LINES_SEARCHED])
    rows = [(separator, index, row) for separator in _SEPARATORS for index, row in enumerate(_rows(top, separator))]
    for separator, index, row in rows:
        names = [re.sub(r"[\W_]", "", cell).lower() for cell in row]
        path, label, group = (
            next((names.index(name) for name in known if name in names), None) for known in _COLUMN_NAMES.values()
        )
        if path is not None and label is not None:
            return _Layout(separator, path, label, group, index + 1, row)
    for separator, index, row in sorted(rows, key=lambda found: found[1]):
        filled = [column for column, cell in enumerate(row) if cell]
        paths = [column for column in filled if SUFFIX.search(row[column])]
        if len(filled) == 2 and len(paths) == 1:
            return _Layout(separator, paths[0], sum(filled) - paths[0], None, index, None)
    raise InputError(f'{file} has no columns named "path" and "label". Add a header row that names them.')


def _locate(written: str, folder: Path) -> Path:
    """Lists travel between systems that differ in their slashes and in how they spell accents."""
    slashed = written.replace("\\", "/")
    spellings = [written, slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed)]
    return next((folder / spelling for spelling in spellings if (folder / spelling).exists()), folder / written)
