"""Which columns of a list give each picture's box, under the many names that tools have for them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lookalike.datasets.boxes import FRACTIONS, BoxForm, Canvas, Size, edges_of
from lookalike.datasets.tables import Row, Table, column_key
from lookalike.errors import InputError
from lookalike.images import Box

_SPELLINGS = {
    "left": "left|xmin|minx|xtl|xleft|leftx|xstart|startx|(?:top|upper)left(?:corner)?x|xtopleft",
    "top": "top|ymin|miny|ytl|ytop|topy|ystart|starty|(?:top|upper)left(?:corner)?y|ytopleft",
    "right": "right|xmax|maxx|xbr|xright|rightx|xend|endx|(?:bottom|lower)right(?:corner)?x|xbottomright",
    "bottom": "bottom|ymax|maxy|ybr|ybottom|bottomy|yend|endy|(?:bottom|lower)right(?:corner)?y|ybottomright",
    "cx": "cx|xc|xcent(?:er|re)|cent(?:er|re)x|xmid|midx",
    "cy": "cy|yc|ycent(?:er|re)|cent(?:er|re)y|ymid|midy",
    "width": "w|width",
    "height": "h|height",
    "radius": "r|radius",
    "angle": "angle|rotation|theta",
    "other": "[xy][0-4]?",
}
_COLUMN = re.compile(
    "(?P<prefix>(?:b|bnd|bounding)?box|bb|roi|rect|region|crop|obj|object|face|image|img|)"
    f"(?:{'|'.join(f'(?P<{name}>{spellings})' for name, spellings in _SPELLINGS.items())})"
    "(?:px|pixels?|rel|norm|normali[sz]ed)?"
)
_FORMS: dict[str, BoxForm] = {
    "x1 y1 x2 y2 x3 y3 x4 y4": "points",
    "x0 y0 x1 y1 x2 y2 x3 y3": "points",
    "left top right bottom": "points",
    "x0 y0 x1 y1": "points",
    "x1 y1 x2 y2": "points",
    "left top width height": "corner and size",
    "cx cy width height": "centre and size",
    "x y width height": "corner and size",
    "x0 y0 width height": "corner and size",
    "x1 y1 width height": "corner and size",
}
_PLACES = {name for form in _FORMS for name in form.split()} - {"width", "height"}
SHAPES = re.compile(r".*(box|boxes|polygon|points|segmentation|coordinates|coords|encodedpixels)|rle|roi|rect|region")
_THOUSANDS = re.compile(r"[1-9]\d?([.,])\d{3}$")
_NUMBER = re.compile(r"([-+]?\d{0,9}[.,]?\d+(?:[eE][-+]?\d\d?)?)\.? ?(?:%|px)?")
_SHAPE_IN_JSON = re.compile(r"""["'](x|cx|xmin|left|points|all_points_x|rle)["']\s*:""")


class BoxColumns(NamedTuple):
    columns: Sequence[int] = ()
    """One for each number, one that holds all four, or none."""
    form: BoxForm = "points"
    picture_size: Sequence[int] = ()


def is_about_boxes(name: str) -> bool:
    match = _COLUMN.fullmatch(column_key(name))
    return match.lastgroup not in ("radius", "angle") if match else column_key(name) in ("box", "bbox")


def find_box_columns(table: Table, header: Sequence[str], rows: Sequence[Row]) -> BoxColumns:
    """Raises `InputError` if columns describe places in the pictures in a way that is not read."""
    keys = [column_key(name) for name in header]
    by_prefix: dict[str, dict[str, int]] = {}
    for column, match in enumerate(map(_COLUMN.fullmatch, keys)):
        if match and match.lastgroup:
            is_picture_side = match[0] in ("width", "height") and match[0][0] in keys  # beside "w" and "h"
            own = by_prefix.setdefault("image" if is_picture_side else match["prefix"], {})
            own.setdefault(match["other"] or match.lastgroup, column)
    sizes = [[by_prefix.get(prefix, {}).get(side) for side in ("width", "height")] for prefix in ("image", "img", "")]

    def boxed(columns: list[int], form: BoxForm) -> BoxColumns:
        free = ([side for side in size if side is not None and side not in columns] for size in sizes)
        return BoxColumns(columns, form, next((size for size in free if len(size) == 2), ()))

    def refusal(columns: Iterable[int], cause: str) -> InputError:
        names = ", ".join(f'"{header[column]}"' for column in columns)
        return InputError(
            f'{table.file} has {names}, {cause}. Give each box as "left", "top", "right" and "bottom", or as "x", "y", '
            '"width" and "height". If this is no box, put "details." before the name.'
        )

    for _, named in sorted(by_prefix.items(), reverse=True):  # "bbox_x" before a plain "x"
        for names, form in _FORMS.items():
            if set(names.split()) <= named.keys():
                angle = named.get("angle", by_prefix.get("", {}).get("angle")) if form != "points" else None
                if angle is not None and any(any(_numbers([row.cell(angle)])) for row in rows):
                    raise refusal([angle], "and tools disagree on how a box is turned")
                return boxed([named[name] for name in names.split()], form)
    numeric = {
        name: column
        for named in by_prefix.values()
        for name, column in named.items()
        if name != "angle" and any(_numbers([row.cell(column)]) for row in rows)
    }
    if len(numeric) > 2 and len(numeric.keys() & _PLACES) > 1:
        raise refusal(numeric.values(), "which do not make a box")
    for column, key in enumerate(keys):
        cells = [] if header[column].startswith("details.") else [row.cell(column) for row in rows]
        # A shop's "box" column may say where a product is shelved, so only its numbers make it a box.
        counts = {len(_split(cell)) for cell in cells} if SHAPES.fullmatch(key) else {0}
        if key == "box" and 4 in counts:
            return boxed([column], "points")
        if max(counts, default=0) > 3 or any(map(_SHAPE_IN_JSON.search, cells)):
            raise refusal([column], "which may hold two corners, a corner and a size, or an outline")
    return BoxColumns()


def read_boxes(
    table: Table, boxed: BoxColumns, rows: Sequence[Row], pictures: Sequence[Path | bytes]
) -> Iterator[Box | None]:
    """In pixels, in percent, or as fractions if no number in the list is above 1."""
    written = [[row.cell(column) for column in boxed.columns] for row in rows]
    written = [_split(cells[0]) or cells if len(cells) == 1 else cells for cells in written]
    are_fractions = all(number <= 1.01 for cells in written for number in _numbers(cells))
    # "1,310" or "1.310" may be over a thousand, unless other cells show that this is how the list writes decimals.
    marks = {mark for cells in written for cell in cells if not _THOUSANDS.match(cell) for mark in ".," if mark in cell}
    decimal_marks = marks | ({"."} if table.separator == "," or are_fractions else set())
    canvas_of = lru_cache(1)(Canvas.of)
    for row, cells, picture in zip(rows, written, pictures, strict=True):
        if not any(cells):
            yield None
            continue
        numbers, in_percent, shown = _numbers(cells), any("%" in cell for cell in cells), ", ".join(cells)
        if any((found := _THOUSANDS.match(cell)) and found[1] not in decimal_marks for cell in cells):
            raise table.fault(row, f'has the box "{shown}". Write its numbers without thousands separators.')
        if len(numbers) != max(4, len(boxed.columns)):
            raise table.fault(row, f'has the box "{shown}". Give four numbers, or none for all the picture.')
        size = _numbers([row.cell(column) for column in boxed.picture_size])
        drawn_on: Size | None = FRACTIONS if are_fractions or in_percent else (size[0], size[1]) if size else None
        numbers = [number / 100 for number in numbers] if in_percent else numbers
        edges = edges_of(numbers, boxed.form)
        if drawn_on == FRACTIONS and boxed.form == "corner and size" and max(edges) > 1.05:
            raise table.fault(row, f'has the box {shown}, which leaves the picture. Name a centre "cx" and "cy".')
        if len(numbers) == 4 and boxed.form == "points" and edges != tuple(numbers):
            raise table.fault(row, f"has the box {shown}, which ends before it starts. Correct it.")
        try:
            box = canvas_of(picture, drawn_on).place(edges)
        except ValueError as error:
            raise table.fault(row, str(error)) from None
        if not box:
            raise table.fault(row, f"has the box {shown}, which is empty or outside the picture. Correct it.")
        yield box


def _split(cell: str) -> list[str]:
    """The numbers of a cell such as "[10, 20, 210, 180]", or nothing if it holds other text."""
    pieces = re.findall(r"[^\s,;()\[\]]+", cell)
    return pieces if _numbers(pieces) else []


def _numbers(cells: Iterable[str]) -> list[float]:
    """All of them, with a decimal point or comma, or none. A space or an apostrophe may set off thousands."""
    matches = [_NUMBER.fullmatch(re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", cell)) for cell in cells]
    return [float(match[1].replace(",", ".")) for match in matches if match] if all(matches) else []
