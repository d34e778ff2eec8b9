"""DataFrames and Hugging Face data sets. They are read as CSV lists are, and may hold the pictures themselves."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from PIL import Image

from lookalike.datasets.box_columns import SHAPES
from lookalike.datasets.lists import LABEL_COLUMNS, PATH_COLUMNS, read_rows
from lookalike.datasets.records import LabelledPicture
from lookalike.datasets.tables import column_key
from lookalike.errors import InputError, PictureError

_NAME = "The table"
_BOXES_OR_MASKS = re.compile(f"{SHAPES.pattern}|.*masks?|annotations?|xmin|xyxy|xywh")


class Frame(Protocol):
    """A DataFrame of pandas or Polars, or a `datasets.Dataset`."""

    @property
    def shape(self) -> tuple[int, int]: ...


def is_frame(given: object) -> bool:
    return hasattr(given, "columns") or hasattr(given, "column_names")


def read_frame(frame: Any) -> list[LabelledPicture]:
    """Return a picture for each row. Other columns give boxes, groups and details."""
    columns, named_classes = _columns(frame)
    pictures = columns.pop(_picture_column(columns))
    label = _chosen(columns, "label", LABEL_COLUMNS, named_classes or list(columns))
    if not all(map(_is_plain, labels := columns.pop(label))):
        raise InputError(f'{_NAME} has more than a name in its column "{label}". Give a row for each label or box.')
    others = {name: cells for name, cells in columns.items() if column_key(name) == "box" or all(map(_is_plain, cells))}
    if unread := next((name for name in columns if name not in others and _has_shapes(name, columns[name])), None):
        raise InputError(
            f'{_NAME} has boxes or masks in "{unread}", which are not read. Give a row for each box, with "left", '
            '"top", "right" and "bottom". To use whole pictures, drop that column.'
        )
    given = [_picture(cell, number) for number, cell in enumerate(pictures, 1)]
    rows = [
        [str(picture.path) if picture else "", *map(_text, cells)]
        for picture, *cells in zip(given, labels, *others.values(), strict=True)
    ]
    return read_rows(Path(_NAME), ["path", "label", *others], rows, given)


def frame_pictures(frame: Any) -> list[Any]:
    """The pictures alone."""
    columns, _ = _columns(frame)
    given = (_picture(cell, number) for number, cell in enumerate(columns[_picture_column(columns)], 1))
    return [picture.image for picture in given if picture]


def _columns(frame: Any) -> tuple[dict[str, list[Any]], list[str]]:
    """Each column's cells, and which columns are a data set's `ClassLabel`s, whose numbers have become names."""
    if isinstance(frame, Mapping):
        raise InputError(f"This data set has several splits. Give one of them: {', '.join(map(str, frame))}.")
    if hasattr(frame, "cast_column"):
        return _data_set_columns(frame)
    names = frame.column_names if hasattr(frame, "column_names") else frame.columns
    if len(set(names)) < len(names):
        raise InputError(f"{_NAME} has two columns of one name. Rename or drop one.")
    return {str(name): _cells(frame[name]) for name in names}, []


def _cells(column: Any) -> list[Any]:
    return column.to_pylist() if hasattr(column, "to_pylist") else list(column)


def _data_set_columns(data: Any) -> tuple[dict[str, list[Any]], list[str]]:
    import datasets

    features, data = data.features or {}, data.with_format(None)
    images = {name: feature for name, feature in features.items() if isinstance(feature, datasets.Image)}
    classes = {name: feature.names for name, feature in features.items() if isinstance(feature, datasets.ClassLabel)}
    for name in images:  # files are far smaller than their pixels
        data = data.cast_column(name, datasets.Image(decode=False))
    columns: dict[str, list[Any]] = {}
    for row in data:
        for name, cell in row.items():
            if name in classes and cell is not None:
                cell = classes[name][cell] if cell >= 0 else None
            elif name in images and cell and not cell["bytes"] and "://" in cell["path"]:  # as within an archive
                cell = datasets.Image().decode_example(cell)
            columns.setdefault(name, []).append(cell)
    return columns, list(classes)


def _picture_column(columns: dict[str, list[Any]]) -> str:
    if not any(columns.values()):
        raise InputError(f"{_NAME} is empty. Give it a row for each picture.")
    held = {name: cells for name, cells in columns.items() if _is_picture(cells[0]) and not _has_shapes(name, cells)}
    return _chosen(held or columns, "picture", PATH_COLUMNS, list(held or columns))


def _chosen(columns: Mapping[str, object], role: str, names: tuple[str, ...], others: list[str]) -> str:
    """The column with the best of the names, or else the only one of `others`."""
    keys = {column_key(name): name for name in columns}
    if found := next((keys[name] for name in names if name in keys), others[0] if len(others) == 1 else None):
        return found
    listed = ", ".join(f'"{name}"' for name in columns) or "no other"
    raise InputError(f'{_NAME} has no {role} column among {listed}. Name that column "{names[0]}".')


def _picture(cell: Any, number: int) -> LabelledPicture | None:
    name = None
    if isinstance(cell, Mapping):  # as a data set stores a picture
        name, cell = cell.get("path"), cell.get("bytes") or cell.get("path")
    try:
        return None if _is_plain(cell) and not _text(cell) else LabelledPicture.of(cell, "", name)
    except PictureError as error:
        raise InputError(f"{_NAME}, row {number}, cannot be used. {error}") from None


def _is_picture(cell: Any) -> bool:
    is_stored = isinstance(cell, Mapping) and "bytes" in cell
    return is_stored or isinstance(cell, Image.Image | bytes) or getattr(cell, "ndim", 0) > 1


def _has_shapes(name: str, cells: list[Any]) -> bool:
    """By its name, or by those within a cell, as in a data set's `objects`. Its first filled cell stands for all."""
    first = next((cell for cell in cells if not _is_plain(cell) and (_is_picture(cell) or len(cell))), None)
    inner = first[0] if isinstance(first, list | tuple) else first
    names = [name, *(inner if isinstance(inner, Mapping) else ())]
    return first is not None and any(_BOXES_OR_MASKS.fullmatch(column_key(str(one))) for one in names)


def _is_plain(cell: Any) -> bool:
    """Text, a number, a date or nothing."""
    return isinstance(cell, str | os.PathLike) or not (hasattr(cell, "__len__") or _is_picture(cell))


def _text(cell: Any) -> str:
    if not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>", "NaT"):
        return ""
    if not _is_plain(cell):  # the four numbers of a box
        return ", ".join(map(str, cell))
    # One missing value turns a column of whole numbers into floats.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
