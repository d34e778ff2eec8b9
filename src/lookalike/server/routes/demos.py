"""Each job on drawn pictures, in a workspace of its own, so that trying it never touches the served gallery."""

import functools
from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Form
from PIL import Image

from lookalike.datasets.synthetic import ENROLLED, STRANGERS, draw_part, draw_tray
from lookalike.gallery import Gallery
from lookalike.images import NamedBytes, Region, data_uri, encode_copy
from lookalike.inspection import Inspector
from lookalike.inspection.synthetic import FAULTS, draw_board
from lookalike.models import Model, catalogue
from lookalike.server.schemas import Demo, DemoPicture
from lookalike.server.service import Served
from lookalike.server.workspace import Workspace

router = APIRouter(tags=["demos"])

Job = Literal["recognise", "compare", "sort", "find", "inspect"]
_loaded = functools.cache(Model.load)


@router.post("/demos")
async def start_demo(service: Served, job: Annotated[Job, Form()]) -> Demo:
    """Start a demo in memory. Requests with the header `Lookalike-Demo: ID` work on it, until newer ones replace it."""

    def start() -> tuple[Workspace, list[DemoPicture]]:
        served = service.workspace.gallery.model
        light = served if served.reference == catalogue.LIGHT else _loaded(catalogue.LIGHT)  # the quickest to download
        gallery, inspector = Gallery(model=light), Inspector(model=light)
        pictures = _DEMOS[job](gallery, inspector)
        return Workspace(gallery, inspector), [DemoPicture(picture.name, data_uri(picture)) for picture in pictures]

    workspace, pictures = await service.work(start, slow=True)
    service.keep_demo(workspace)
    return Demo(workspace.name, pictures)


# Each teaches its examples, and returns the pictures to try.


def _recognise(gallery: Gallery, _: Inspector) -> list[NamedBytes]:
    gallery.add_labelled((kind, _part(kind, 0)) for kind in ENROLLED)
    gallery.set_details("gear", {"part": "G-112", "shelf": "4"})
    return [_part(kind, 1) for kind in ("gear", "leaf", "key", "chip")]


def _compare(gallery: Gallery, inspector: Inspector) -> list[NamedBytes]:
    _recognise(gallery, inspector)
    return [_part("key", 1), _part("key", 2)]


def _sort(gallery: Gallery, _: Inspector) -> list[NamedBytes]:
    known = ("gear", "key", "chip")
    gallery.add_labelled((kind, _part(kind, 0)) for kind in known)
    return [_part(kind, view) for view in (1, 2, 3, 4) for kind in (*known, *STRANGERS)]


def _find(gallery: Gallery, _: Inspector) -> list[NamedBytes]:
    tray, things = draw_tray({"nut": 5, "gear": 3, "button": 4}, seed=1)
    photo, boxes = _file("tray.jpg", tray), dict(things)
    gallery.add_labelled((kind, Region(photo, boxes[kind])) for kind in ("nut", "gear"))
    return [photo]


def _inspect(_: Gallery, inspector: Inspector) -> list[NamedBytes]:
    inspector.add_good(*(_file(f"good-{seed}.jpg", draw_board(seed)) for seed in (1, 2, 3, 4)))
    boards = [draw_board(20 + number, fault) for number, fault in enumerate(FAULTS)] + [draw_board(11)]
    return [_file(f"board-{number}.jpg", board) for number, board in enumerate(boards, 1)]


_DEMOS: dict[Job, Callable[[Gallery, Inspector], list[NamedBytes]]] = {
    "recognise": _recognise,
    "compare": _compare,
    "sort": _sort,
    "find": _find,
    "inspect": _inspect,
}


def _part(kind: str, view: int) -> NamedBytes:
    return _file(f"{kind}-{view}.jpg", draw_part(kind, view))


def _file(name: str, picture: Image.Image) -> NamedBytes:
    return NamedBytes(encode_copy(picture, side=max(picture.size)), name)
