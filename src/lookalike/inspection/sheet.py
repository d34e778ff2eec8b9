"""The page of an `inspect` run: the worst parts first, each beside its nearest good one."""

import functools
import heapq
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from lookalike.errors import NotFoundError, PictureError
from lookalike.images import ImageSource
from lookalike.inspection.painting import overlay_of
from lookalike.inspection.records import Inspection, Limit, Suspect
from lookalike.reports import thumbnail_uri, write_page

MOST_ROWS = 500  # about 40 MB
SIDE = 448


class InspectionSheet:
    """Keeps only the worst parts, so that a run of any length takes constant memory.

    Args:
        picture_of: Gives a good picture by its id.
    """

    def __init__(self, picture_of: Callable[[int], bytes | None]) -> None:
        self._picture_of = picture_of
        self._worst: list[tuple[float, int, Inspection, str | None]] = []
        self._count = 0

    def add(self, result: Inspection, image: ImageSource) -> None:
        self._count += 1
        severity = result.score / result.threshold  # the threshold moves if good pictures arrive during the run
        if len(self._worst) < MOST_ROWS or severity > self._worst[0][0]:
            row = severity, -self._count, replace(result, heat=result.heat[:0].copy()), overlay_uri(result, image)
            (heapq.heappush if len(self._worst) < MOST_ROWS else heapq.heapreplace)(self._worst, row)

    def write(self, file: Path, tally: str, limit: Limit, warnings: Sequence[str], errors: Sequence[str]) -> None:
        write_page(
            file,
            "inspections.html",
            tally=tally,
            limit=limit,
            warnings=warnings,
            errors=errors,
            rows=[row[2:] for row in sorted(self._worst, reverse=True)],
            left_out=self._count - len(self._worst),
            good_uri=functools.cache(self._good_uri),
        )

    def _good_uri(self, example_id: int) -> str | None:
        try:
            return thumbnail_uri(self._picture_of(example_id), side=SIDE)
        except NotFoundError:  # someone removed it during the run
            return None


def overlay_uri(result: Inspection, image: ImageSource) -> str | None:
    try:
        return thumbnail_uri(overlay_of(result, image, SIDE), side=SIDE)
    except PictureError:
        return None


def warning_about(suspect: Suspect) -> str:
    name = suspect.example.path or f"Example {suspect.example.id}"
    return (
        f"{name} looks defective beside the other good pictures, at {','.join(map(str, suspect.box))} "
        f"(score {suspect.score:.2f}). If it is, remove it: it lets such defects pass. "
        "If it is a sound variant, add another like it."
    )
