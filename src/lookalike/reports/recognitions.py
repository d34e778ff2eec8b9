"""The sheet of a `recognize` run: each picture beside its closest examples."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from lookalike.errors import NotFoundError
from lookalike.images import ImageSource
from lookalike.reports.page import thumbnail_uri, write_page
from lookalike.results import Recognition

MOST_ROWS = 2000  # about 60 MB, which a browser still opens


@dataclass
class RecognitionSheet:
    picture_of: Callable[[int], bytes | None]
    """Gives an example's picture by its id."""
    rows: list[tuple[Recognition, str | None]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    left_out: int = 0

    def add(self, result: Recognition, image: ImageSource) -> None:
        if len(self.rows) < MOST_ROWS:
            self.rows.append((result, thumbnail_uri(image)))
        else:
            self.left_out += 1

    def write(self, file: Path, tally: str, note: str | None) -> None:
        write_page(
            file,
            "recognitions.html",
            tally=tally,
            note=note,
            rows=self.rows,
            errors=self.errors[:MOST_ROWS],
            left_out=self.left_out,
            example_uri=functools.cache(self._example_uri),
        )

    def _example_uri(self, example_id: int) -> str | None:
        try:
            return thumbnail_uri(self.picture_of(example_id))
        except NotFoundError:  # someone removed it during the run
            return None
