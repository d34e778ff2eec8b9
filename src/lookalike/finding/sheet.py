"""The page of a `find` run: each photo with its boxes, its counts, and the things that are least sure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lookalike.finding.painting import colour_of, painted
from lookalike.finding.records import Scene, Thing
from lookalike.images import WholePicture, load_picture
from lookalike.reports import thumbnail_uri, write_page

_MOST_PHOTOS = 300  # about 60 MB, which a browser still opens
_SIDE, _CROP_SIDE, _CROPS = 1000, 96, 8


class _Row(NamedTuple):
    name: str
    uri: str | None
    counts: dict[str, int]
    least_sure: list[tuple[Thing, str | None]]


@dataclass
class SceneSheet:
    labels: Sequence[str]
    rows: list[_Row] = field(default_factory=list)
    left_out: int = 0

    def add(self, scene: Scene, photo: WholePicture, name: str) -> None:
        if len(self.rows) >= _MOST_PHOTOS:
            self.left_out += 1
            return
        picture = load_picture(photo, at_least=_SIDE)
        scale = picture.width / scene.width
        crops = []
        for thing in scene.things[::-1][:_CROPS]:
            left, top, right, bottom = (int(edge * scale) for edge in thing.box)
            crops.append((thing, thumbnail_uri(picture.crop((left, top, right + 1, bottom + 1)), side=_CROP_SIDE)))
        picture.thumbnail((_SIDE, _SIDE))
        uri = thumbnail_uri(painted(picture, scene, self.labels, key=False), side=_SIDE)
        self.rows.append(_Row(name, uri, scene.counts, crops))

    def write(self, file: Path, summary: str, totals: Counter[str], errors: Sequence[str]) -> None:
        colours = {label: colour_of(label, self.labels) for label in totals}
        values = {"totals": totals.most_common(), "rows": self.rows, "left_out": self.left_out}
        write_page(file, "scenes.html", summary=summary, colours=colours, errors=errors, **values)
