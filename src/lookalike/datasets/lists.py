"""Lists of pictures and labels. Other columns give each picture's box, and each label's details."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from lookalike.core.text import clean_details, clean_label, counted
from lookalike.datasets.boxes import FRACTIONS, BoxForm, Canvas, Size, edges_of
from lookalike.datasets.records import LabelledPicture
from lookalike.datasets.tables import Row, Table, column_key, read_table
from lookalike.errors import InputError
from lookalike.images import Box
from lookalike.images.formats import SUFFIX

logger = logging.getLogger(__name__)

# Best name first, for lists that have several of them.
_PATHS = (
    *("path", "filepath", "imagepath", "file", "filename", "imagefile"),
    *("image", "picture", "photo", "img", "imagename"),
)
_LABELS = ("label", "labels", "class", "classname", "category", "name", "labelname")
BOX_COLUMNS = ("left", "top", "right", "bottom")
_BOXES: dict[tuple[str, ...], BoxForm] = {
    BOX_COLUMNS: "corners",
    ("xmin", "ymin", "xmax", "ymax"): "corners",
    ("x0", "y0", "x1", "y1"): "corners",
    ("x1", "y1", "x2", "y2"): "corners",
    ("bboxx", "bboxy", "bboxwidth", "bboxheight"): "corner and size",
    ("x", "y", "w", "h"): "corner and size",
    ("x", "y", "width", "height"): "corner and size",
    ("left", "top", "width", "height"): "corner and size",
    ("xmin", "ymin", "width", "height"): "corner and size",
    ("cx", "cy", "w", "h"): "centre and size",
    ("cx", "cy", "width", "height"): "centre and size",
    ("xcenter", "ycenter", "width", "height"): "centre and size",
}
_PICTURE_SIZES = (("imagewidth", "imageheight"), ("width", "height"))
# What `recognize` and `sort` print about a picture. It says nothing about a label.
_RESULT_COLUMNS = {"confidence", "bestcandidate", "closestexample", "to", "time", "frame", "error"}
_DETAIL_MARK = "details."
_MEANINGFUL = {"path", "label", "box", "bbox", "id", "examples"}.union(*_BOXES, *_PICTURE_SIZES, _RESULT_COLUMNS)
_HEADER_NAMES = re.compile("|".join(_PATHS + _LABELS))
_ROWS_SEARCHED = 50


@dataclass(frozen=True)
class _Layout:
    first_row: int
    width: int
    path: int
    label: int
    header: Sequence[str] = ()

    def find(self, *keys: str) -> list[int]:
        """The columns of these names, or none unless all are there."""
        known = [column_key(name) for name in self.header]
        return [known.index(key) for key in keys] if set(keys) <= set(known) else []


@dataclass(frozen=True)
class _BoxColumns:
    columns: Sequence[int] = ()
    """Four, one that holds all four numbers, or none."""
    form: BoxForm = "corners"
    picture_size: Sequence[int] = ()


def read_list(file: Path) -> list[LabelledPicture]:
    """Return a picture for each row. Relative paths start at the list's own folder."""
    table = read_table(file, _HEADER_NAMES)
    layout = _find_layout(table)
    rows = [row for row in table.rows() if row.number >= layout.first_row and row.cells != layout.header]
    group = next(iter(layout.find("group")), None)
    pictures = [_picture(table, layout, row, group) for row in rows]
    boxed = _find_box_columns(table, layout, rows)
    boxes = _boxes(table, boxed, rows, pictures) if boxed.columns else [None] * len(rows)
    used = {layout.path, layout.label, *boxed.columns, *boxed.picture_size}
    details = _details(table, _detail_columns(table, layout, used), rows, pictures)
    return [replace(p, box=box, details=details[p.label]) for p, box in zip(pictures, boxes, strict=True)]


def detail_heading(name: str) -> str:
    """The heading under which a list gives this detail back, even if it is called "path" or "width"."""
    return _DETAIL_MARK + name if column_key(name) in _MEANINGFUL or name.startswith(_DETAIL_MARK) else name


def _find_layout(table: Table) -> _Layout:
    """By the header, or else by a row of a picture and its label. What lies above either is a title."""
    top = list(islice(table.rows(), _ROWS_SEARCHED))
    for number, cells in top:
        keys = [column_key(cell) for cell in cells]
        path, label = (next((keys.index(name) for name in names if name in keys), None) for names in (_PATHS, _LABELS))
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


def _find_box_columns(table: Table, layout: _Layout, rows: list[Row]) -> _BoxColumns:
    """A shop's "box" column may say where a product is shelved, so it counts only if it holds four numbers."""

    def holds_boxes(name: str) -> bool:
        return any(len(_split(row.cell(column))) == 4 for column in layout.find(name) for row in rows)

    named = [(layout.find(*names), form) for names, form in _BOXES.items()]
    for columns, form in [*named, (layout.find("box") if holds_boxes("box") else [], "corners")]:
        if columns:
            sizes = (layout.find(*names) for names in _PICTURE_SIZES)
            return _BoxColumns(columns, form, next((size for size in sizes if size and size[0] not in columns), ()))
    if holds_boxes("bbox"):
        raise InputError(
            f'{table.file} has a column "bbox", which some tools fill with two corners and others with a corner and a '
            'size. Rename it "box" if it is left,top,right,bottom, or split it into x, y, width and height.'
        )
    return _BoxColumns()


def _boxes(table: Table, boxed: _BoxColumns, rows: list[Row], pictures: list[LabelledPicture]) -> Iterator[Box | None]:
    """In pixels, in percent, or as fractions if no number in the list is above 1."""
    written = [[row.cell(column) for column in boxed.columns] for row in rows]
    written = [_split(cells[0]) or cells if len(cells) == 1 else cells for cells in written]
    are_fractions = all(number <= 1.01 for cells in written for number in _numbers(cells))
    canvas_of = lru_cache(1)(Canvas.of)
    for row, cells, picture in zip(rows, written, pictures, strict=True):
        if not any(cells):
            yield None
            continue
        numbers, in_percent = _numbers(cells), any("%" in cell for cell in cells)
        if len(numbers) != 4:
            raise table.fault(row, f'has the box "{", ".join(cells)}". Give four numbers, or none for all the picture.')
        size = _numbers([row.cell(column) for column in boxed.picture_size])
        drawn_on: Size | None = FRACTIONS if are_fractions or in_percent else (size[0], size[1]) if size else None
        try:
            canvas = canvas_of(picture.path, drawn_on)
        except ValueError as error:
            raise table.fault(row, str(error)) from None
        if not (
            box := canvas.place(edges_of([number / 100 for number in numbers] if in_percent else numbers, boxed.form))
        ):
            raise table.fault(
                row, f"has the box {', '.join(cells)}, which is empty or outside the picture. Correct it."
            )
        yield box


def _split(cell: str) -> list[str]:
    """The numbers of a cell such as "[10, 20, 210, 180]", or nothing if it holds other text."""
    pieces = re.split(r"[\s,;]+", cell.strip("[]() "))
    return pieces if _numbers(pieces) else []


def _numbers(cells: Iterable[str]) -> list[float]:
    """All of them, with a decimal point or comma, or none. "1,234" could be either, and is no number."""
    matches = [
        re.fullmatch(r"(?![1-9]\d?,\d{3}$)([-+]?\d{0,9}[.,]?\d+(?:[eE][-+]?\d\d?)?) ?(?:%|px)?", c) for c in cells
    ]
    return [float(match[1].replace(",", ".")) for match in matches if match] if all(matches) else []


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
