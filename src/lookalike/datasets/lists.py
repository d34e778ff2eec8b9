"""Lists of pictures and labels. Other columns give each picture's box, and each label's details."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path

from lookalike.core.text import clean_details, clean_label, counted
from lookalike.datasets.box_columns import find_box_columns, is_about_boxes, read_boxes
from lookalike.datasets.records import LabelledPicture
from lookalike.datasets.tables import ROWS_SEARCHED, Row, Table, column_key, read_table
from lookalike.datasets.text import peek
from lookalike.errors import InputError
from lookalike.images.formats import SUFFIX

logger = logging.getLogger(__name__)

# Best name first, for lists that have several of them.
PATH_COLUMNS = (
    *("path", "filepath", "imagepath", "file", "filename", "imagefile"),
    *("image", "picture", "photo", "img", "imagename"),
)
LABEL_COLUMNS = ("label", "labels", "class", "classname", "category", "name", "labelname")
BOX_COLUMNS = ("left", "top", "right", "bottom")
# What `recognize` and `sort` print about a picture. It says nothing about a label.
_RESULT_COLUMNS = {"confidence", "bestcandidate", "closestexample", "to", "time", "frame", "error"}
_DETAIL_MARK = "details."
_MEANINGFUL = {"path", "label", "id", "examples", *_RESULT_COLUMNS}
_HEADER_NAMES = re.compile("|".join(PATH_COLUMNS + LABEL_COLUMNS))


@dataclass(frozen=True)
class _Layout:
    first_row: int
    width: int
    path: int
    label: int
    header: Sequence[str] = ()


def read_list(file: Path) -> list[LabelledPicture]:
    """Return a picture for each row. Relative paths start at the list's own folder."""
    table = read_table(file, _HEADER_NAMES)
    layout = _find_layout(table)
    rows = [row for row in table.rows() if row.number >= layout.first_row and row.cells != layout.header]
    if not rows:
        raise InputError(f"{file} has a header, but no rows. Add one for each picture.")
    return _pictures(table, layout, rows)


def read_rows(
    name: Path, header: Sequence[str], cells: Sequence[list[str]], given: Sequence[LabelledPicture | None]
) -> list[LabelledPicture]:
    """As `read_list`, for rows in memory that start with a path and a label. Each keeps its `given` content and box."""
    rows = [Row(number, row) for number, row in enumerate(cells, 1)]
    return _pictures(Table(name, "", ","), _Layout(1, len(header), 0, 1, header), rows, given)


def _pictures(
    table: Table, layout: _Layout, rows: list[Row], given: Sequence[LabelledPicture | None] = ()
) -> list[LabelledPicture]:
    group = next((column for column, name in enumerate(layout.header) if column_key(name) == "group"), None)
    read = (_picture(table, layout, row, group) for row in rows)
    pictures = [replace(p, content=own.content, box=own.box) if own else p for p, own in zip_longest(read, given)]
    boxed = find_box_columns(table, layout.header, rows)
    boxes = read_boxes(table, boxed, rows, [p.whole for p in pictures]) if boxed.columns else [None] * len(rows)
    used = {layout.path, layout.label, *boxed.columns, *boxed.picture_size}
    details = _details(table, _detail_columns(table, layout, used), rows, pictures)
    return [replace(p, box=box or p.box, details=details[p.label]) for p, box in zip(pictures, boxes, strict=True)]


def detail_heading(name: str) -> str:
    """The heading under which a list gives this detail back, even if it is called "path" or "width"."""
    is_taken = column_key(name) in _MEANINGFUL or is_about_boxes(name) or name.startswith(_DETAIL_MARK)
    return _DETAIL_MARK + name if is_taken else name


def lists_boxes(file: Path) -> bool:
    """Whether a file, of any kind, starts like a list with boxes, whether or not those can be read."""
    table = read_table(file, _HEADER_NAMES, peek(file))
    try:
        rows = list(islice(table.rows(), ROWS_SEARCHED))
    except InputError:
        return False
    try:
        layouts = [(find_box_columns(table, row.cells, rows[n:]).columns, rows[n:]) for n, row in enumerate(rows, 1)]
    except InputError:
        return True
    return any(row.cell(column) for columns, below in layouts for row in below for column in columns)


def _find_layout(table: Table) -> _Layout:
    """By the header, or else by a row of a picture and its label. What lies above either is a title."""
    top = list(islice(table.rows(), ROWS_SEARCHED))
    for number, cells in top:
        keys = [column_key(cell) for cell in cells]
        path, label = (
            next((keys.index(name) for name in names if name in keys), None) for names in (PATH_COLUMNS, LABEL_COLUMNS)
        )
        if path is not None and label is not None:
            return _Layout(number + 1, len(cells), path, label, cells)
    named = [row for row in top if any(map(SUFFIX.search, row.cells))]
    for _, cells in named:
        filled = [column for column, cell in enumerate(cells) if cell]
        paths = [column for column in filled if SUFFIX.search(cells[column])]
        if len(filled) == 2 and len(paths) == 1:
            # It starts at the first picture, so that a faulty first row is refused rather than taken for a title.
            first = next(row for row in top if row is named[0] or os.path.isfile(table.locate(row.cell(paths[0]))))  # noqa: PTH113
            return _Layout(first.number, filled[-1] + 1, paths[0], sum(filled) - paths[0])
    row = f" (row {named[0].number} is not just a picture and its label)" if named else ""
    raise InputError(f'{table.file} has no columns named "path" and "label"{row}. Add a header row that names them.')


def _picture(table: Table, layout: _Layout, row: Row, group: int | None) -> LabelledPicture:
    if any(row.cells[layout.width :]):
        raise table.fault(row, "has too many cells. Put quotes round a cell that holds a separator.")
    path, label = row.cell(layout.path), row.cell(layout.label)
    if not (path and label):
        raise table.fault(row, f"has no {'label' if path else 'path'}. Fill it in or delete the row.")
    try:
        return LabelledPicture(table.locate(path), clean_label(label), row.cell(group) or None)
    except InputError as error:
        raise table.fault(row, f"cannot be used. {error}") from None


def _detail_columns(table: Table, layout: _Layout, used: set[int]) -> dict[str, list[int]]:
    keys = tuple(column_key(name) for name in layout.header)
    is_listing, is_results = keys[:3] == ("id", "label", "path"), {"confidence", "error"} <= set(keys)
    ours = {"id"} if is_listing else _RESULT_COLUMNS if is_results else set()
    if ignored := [name for name in layout.header if column_key(name) in ours]:
        logger.info("%s looks like lookalike's own output, so %s is not kept.", table.file, ", ".join(ignored))
    columns: dict[str, list[int]] = {}
    for column, name in enumerate(layout.header):
        if name and column not in used and name not in ignored:
            columns.setdefault(name.removeprefix(_DETAIL_MARK) or name, []).append(column)
    return columns


def _details(
    table: Table, columns: Mapping[str, list[int]], rows: list[Row], pictures: list[LabelledPicture]
) -> dict[str, dict[str, str]]:
    """A detail may be given in any one of a label's rows. One that differs between them is not the label's."""
    details: dict[str, dict[str, str]] = {picture.label: {} for picture in pictures}
    for name, named_so in columns.items():
        first: dict[str, tuple[int, str]] = {}
        clashes: dict[str, int] = {}
        for column in named_so:
            for row, picture in zip(rows, pictures, strict=True):
                if (value := row.cell(column)) and first.setdefault(picture.label, (row.number, value))[1] != value:
                    clashes.setdefault(picture.label, row.number)
        for label in first.keys() - clashes.keys():
            details[label][name] = first[label][1]
        if clashes and column_key(name) != "group":  # which is there to differ
            label, number = next(iter(clashes.items()))
            logger.warning(
                '%s: "%s" is not kept as a detail of %s, whose rows disagree on it (rows %d and %d, of "%s").',
                *(table.file, name, counted(len(clashes), "label"), first[label][0], number, label),
            )
    return {label: clean_details(named) for label, named in details.items()}
