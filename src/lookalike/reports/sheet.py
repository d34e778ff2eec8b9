"""The page of a run: a summary, then a card for each answer."""

import functools
import heapq
import os
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lookalike.errors import LookalikeError
from lookalike.reports.page import THUMBNAIL_SIDE, render, thumbnail_uri, write_page
from lookalike.reports.painting import Key

Tone = Literal["good", "warn", "bad", "plain"]
ExampleUris = Callable[[int], str | None]

_MOST_ERRORS = 2000


class Picture(NamedTuple):
    uri: str | None
    """As `thumbnail_uri` gives it."""
    caption: str
    detail: str = ""
    warning: str = ""


@dataclass(frozen=True)
class Card:
    """One answer. Every string is shown as text."""

    title: str
    tone: Tone = "plain"
    """The title's colour."""
    facts: Sequence[str] = ()
    picture: Picture | None = None
    neighbours: Sequence[Picture] = ()
    """What the picture is compared with."""
    key: Key = ()
    layout: Literal["thumbnails", "pair", "scene", "text"] = "thumbnails"
    """Small pictures; two large ones side by side; one large picture with small neighbours; or lines of text first."""

    def html(self) -> str:
        """A fragment that brings its own style, for a notebook."""
        return render("card.html", shown=self, tables={})


@dataclass
class Sheet:
    """Keeps a bounded number of cards, so that a run of any length takes constant memory."""

    title: str
    guide: str
    """How to read the cards."""
    most: int
    """How many cards it keeps. A browser still opens a page of 60 MB."""
    warnings: Sequence[str] = ()
    """About the examples, as known before the run."""
    _kept: list[tuple[float, int, Card]] = field(default_factory=list, init=False)
    _count: int = field(default=0, init=False)

    def add(self, make_card: Callable[[], Card], priority: float = 0) -> None:
        """Cards of higher priority come first, then earlier ones. A card that would not be shown is not made."""
        self._count += 1
        if len(self._kept) < self.most:
            heapq.heappush(self._kept, (priority, -self._count, make_card()))
        elif priority > self._kept[0][0]:
            heapq.heapreplace(self._kept, (priority, -self._count, make_card()))

    def write(
        self,
        file: str | os.PathLike[str],
        summary: str,
        *,
        notes: Sequence[str] = (),
        errors: Sequence[str] = (),
        key: Key = (),
    ) -> None:
        cards = [card for *_, card in sorted(self._kept, reverse=True)]
        values = {
            "summary": summary,
            "notes": [*notes, *self.warnings],
            "errors": errors[:_MOST_ERRORS],
            "colours": key,
        }
        write_page(file, "sheet.html", sheet=self, cards=cards, count=self._count, **values)


def example_uris(picture_of: Callable[[int], bytes | None], side: int = THUMBNAIL_SIDE) -> ExampleUris:
    """Turn a collection's `picture` method into a function from an example's id to its thumbnail, with a cache.

    It does not keep the collection alive, since results hold it.
    """
    method = weakref.WeakMethod(picture_of)

    @functools.lru_cache(maxsize=2000)
    def uri(example_id: int) -> str | None:
        try:
            return thumbnail_uri(read(example_id), side=side) if (read := method()) else None
        except LookalikeError:  # it has been removed, or the collection closed
            return None

    return uri
