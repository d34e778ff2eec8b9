"""The page of an evaluation of finding: its figures, and the photos with the most mistakes."""

import os
from collections.abc import Sequence

from lookalike.evaluation.scenes.records import FindingEvaluation
from lookalike.evaluation.scenes.scoring import Matches
from lookalike.finding import DEFAULT_MIN_CONFIDENCE, Scene
from lookalike.images import Box, load_picture
from lookalike.reports import thumbnail_uri, write_page
from lookalike.reports.painting import Mark, with_boxes

_PHOTOS, _SIDE = 12, 640
_COLOURS = {"right": "#00b050", "wrong": "#e6194b", "missed": "#1e78ff"}


def write_report(file: str | os.PathLike[str], evaluation: FindingEvaluation, photos: Sequence[Matches]) -> None:
    marked = [(photo.scene, _outcomes(photo)) for photo in photos]
    marked.sort(key=lambda pair: -len(pair[1]["wrong"]) - len(pair[1]["missed"]))
    worst = [(scene.path, boxes, _drawn(scene, boxes)) for scene, boxes in marked[:_PHOTOS]]
    write_page(file, "finding_evaluation.html", evaluation=evaluation, worst=worst, colours=_COLOURS)


def _outcomes(photo: Matches) -> dict[str, list[Box]]:
    answer = zip(photo.scene.things, photo.taken[:, 0], photo.counted[:, 0], strict=True)
    found = [(one.box, true) for one, true, counts in answer if counts and one.confidence >= DEFAULT_MIN_CONFIDENCE]
    taken = {true for _, true in found}
    return {
        "right": [box for box, true in found if true >= 0],
        "wrong": [box for box, true in found if true < 0],
        "missed": [box for number, (_, box) in enumerate(photo.true) if number not in taken],
    }


def _drawn(scene: Scene, boxes: dict[str, list[Box]]) -> str | None:
    picture = load_picture(scene.path or "", at_least=_SIDE)
    picture.thumbnail((_SIDE, _SIDE))
    marks = [Mark(box, _COLOURS[kind]) for kind, own in boxes.items() for box in own]
    return thumbnail_uri(with_boxes(picture, marks, (0, 0, scene.width, scene.height)), side=_SIDE)
