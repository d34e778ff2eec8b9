"""A scene as a card: the photo with its boxes, its counts, and the things that are least sure."""

from collections.abc import Sequence

from lookalike.core.text import counted
from lookalike.finding.painting import boxed, caption, counts_key
from lookalike.finding.records import Scene
from lookalike.images import WholePicture, load_picture
from lookalike.reports import thumbnail_uri
from lookalike.reports.sheet import Card, Picture, Sheet

_SIDE, _CROP_SIDE, _CROPS = 1000, 116, 8


def scene_sheet() -> Sheet:
    guide = "Beside each photo are the things that are least sure. If one is wrong, give its box to lookalike exclude."
    return Sheet("Things found", guide, most=300)


def scene_card(scene: Scene, name: str, photo: WholePicture, labels: Sequence[str]) -> Card:
    picture = load_picture(photo, at_least=_SIDE).copy()
    scale = picture.width / scene.width
    least_sure = []
    for thing in scene.things[::-1][:_CROPS]:
        left, top, right, bottom = (int(edge * scale) for edge in thing.box)
        uri = thumbnail_uri(picture.crop((left, top, right + 1, bottom + 1)), side=_CROP_SIDE)
        least_sure.append(Picture(uri, caption(thing), ",".join(map(str, thing.box))))
    picture.thumbnail((_SIDE, _SIDE))
    return Card(
        counted(len(scene.things), "thing") if scene.things else "Nothing was found",
        picture=Picture(thumbnail_uri(boxed(picture, scene, labels), side=_SIDE), name),
        key=counts_key(scene.counts, labels),
        neighbours=least_sure,
        layout="scene",
    )
