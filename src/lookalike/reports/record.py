"""The base of every result: its JSON form, and how it shows itself in a notebook."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from lookalike.images import ImageSource, Region
from lookalike.reports.kept import KeptPicture
from lookalike.reports.page import render, thumbnail_uri
from lookalike.reports.sheet import Card, Picture

_MOST_PICTURES, _MOST_ROWS = 12, 50  # of one record in a notebook


class Record:
    """For a dataclass. A field with `repr=False`, such as an array, is no part of its JSON form."""

    __slots__ = ("_shown",)  # not a field, so that `asdict`, `vars` and `==` never meet it
    _shown: tuple[tuple[KeptPicture, ...], Callable[..., Card] | None]

    def as_dict(self) -> dict[str, Any]:
        """Return the JSON form, which is what `--json` prints."""
        return _plain(self)

    def showing(self, *pictures: KeptPicture, card: Callable[[Self, str, Any], Card] | None = None) -> Self:
        """Tell a new record what to show in a notebook, and return it.

        Args:
            pictures: What it is about.
            card: Draws the record, given its one picture's name and the picture. By default its fields are listed.
        """
        object.__setattr__(self, "_shown", (pictures, card))
        return self

    def _repr_html_(self) -> str:
        kept, card = getattr(self, "_shown", ((), None))
        if card:
            return card(self, *((kept[0].path or "", kept[0].image) if kept else ("", None))).html()
        fields = self.as_dict()
        sources = [(picture.image, picture.path or "") for picture in kept] or list(_files_in(fields))[:_MOST_PICTURES]
        pictures = [Picture(uri, name) for image, name in sources if (uri := thumbnail_uri(image))]
        tables = {name: rows for name, rows in fields.items() if _is_table(rows)}
        facts = [f"{name}: {_text(value)}" for name, value in fields.items() if name not in tables and _text(value)]
        cells = {
            name: (len(rows), [{key: _text(value) for key, value in row.items()} for row in rows[:_MOST_ROWS]])
            for name, rows in tables.items()
        }
        listed = Card(type(self).__name__, facts=facts, neighbours=pictures, layout="text")
        return render("card.html", shown=listed, tables=cells)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy holds the fields, and no picture."""
        return vars(self)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _files_in(value: Any) -> Iterator[tuple[ImageSource, str]]:
    """Each picture file that a JSON form names, with its caption."""
    if isinstance(value, dict):
        if path := value.get("path") if isinstance(value.get("path"), str) else None:
            yield Region(path, value["box"]) if value.get("box") else path, value.get("label") or path
        value = [item for name, item in value.items() if name not in ("details", "counts")]  # whose keys users choose
    for item in value if isinstance(value, tuple | list) else ():
        yield from _files_in(item)


def _is_table(value: Any) -> bool:
    return isinstance(value, tuple | list) and bool(value) and all(isinstance(row, dict) for row in value)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {text}" for name, item in value.items() if (text := _text(item)))
    if isinstance(value, tuple | list):
        return ", ".join(map(_text, value[:_MOST_ROWS])) + ", …" * (len(value) > _MOST_ROWS)
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
