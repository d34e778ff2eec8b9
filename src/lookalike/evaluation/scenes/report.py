"""The page of an evaluation of finding: its figures, and the photos with the most mistakes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lookalike.evaluation.scenes.scoring import are_right
from lookalike.finding import DEFAULT_MIN_CONFIDENCE, Scene
from lookalike.images import Box, load_picture
from lookalike.reports import thumbnail_uri, write_page
from lookalike.reports.painting import Mark, with_boxes

if TYPE_CHECKING:
    from lookalike.evaluation.scenes.run import FindingEvaluation

_PHOTOS, _SIDE = 12, 640
_COLOURS = {"right": "#00b050", "wrong": "#e6194b", "missed": "#1e78ff"}


def write_report(
    file: str | os.PathLike[str], evaluation: "FindingEvaluation", found: Sequence[Scene], truth: Sequence[Scene]
) -> None:
    judged = []
    for considered, true in zip(found, truth, strict=True):
        scene = replace(
            considered, things=tuple(t for t in considered.things if t.confidence >= DEFAULT_MIN_CONFIDENCE)
        )
        boxes: dict[str, list[Box]] = {kind: [] for kind in _COLOURS}
        for thing, is_right in zip(scene.things, are_right(scene, true), strict=True):
            boxes["right" if is_right else "wrong"].append(thing.box)
        boxes["missed"] = [
            t.box for t, is_found in zip(true.things, are_right(true, scene), strict=True) if not is_found
        ]
        judged.append((scene, boxes))
    judged.sort(key=lambda pair: -len(pair[1]["wrong"]) - len(pair[1]["missed"]))
    worst = [(scene.path, boxes, _drawn(scene, boxes)) for scene, boxes in judged[:_PHOTOS]]
    write_page(file, "finding_evaluation.html", evaluation=evaluation, worst=worst, colours=_COLOURS)


def _drawn(scene: Scene, boxes: dict[str, list[Box]]) -> str | None:
    picture = load_picture(scene.path or "", at_least=_SIDE)
    picture.thumbnail((_SIDE, _SIDE))
    marks = [Mark(box, _COLOURS[kind]) for kind, own in boxes.items() for box in own]
    return thumbnail_uri(with_boxes(picture, marks, (0, 0, scene.width, scene.height)), side=_SIDE)
