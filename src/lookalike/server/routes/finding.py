"""Finding and counting things in a photo, and handing the boxes on to other tools."""

import json
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response

from lookalike.batch.scenes import yolo_archive
from lookalike.core.text import clean_label, storable
from lookalike.finding import Scene, Thing, exports
from lookalike.results import Example
from lookalike.server import uploads
from lookalike.server.answering import Answering
from lookalike.server.answers import addition_of
from lookalike.server.editing import TheEdit
from lookalike.server.schemas import Addition, Annotations, Found, Photo
from lookalike.server.service import TheGallery, heavy

router = APIRouter(tags=["finding"])

_ZIP = "application/zip"


@router.post("/find")
@heavy(slow=True)
def find(
    answer: Answering,
    gallery: TheGallery,
    file: uploads.OneFile,
    min_confidence: Annotated[float | None, Form(ge=0, le=1, description="Leave out boxes that are less sure")] = None,
    false_accept_rate: uploads.Rate = None,
) -> Found:
    """Box, name and count the things of every label. Examples that were added with a `box` work best."""
    ask = partial(gallery.find, min_confidence=min_confidence, false_accept_rate=false_accept_rate)
    scene = answer.one(gallery, uploads.read_one(file), ask)
    return Found(**vars(scene))


@router.post("/counterexamples")
@heavy()
def add_counterexample(gallery: TheGallery, edit: TheEdit, file: uploads.OneFile, box: uploads.Box = None) -> Addition:
    """Teach "not this": /v1/find leaves out what looks more like it than like an example."""
    with edit:
        return addition_of(gallery.add_counterexample(uploads.read_one(file, box)))


@router.get("/counterexamples")
def list_counterexamples(gallery: TheGallery) -> list[Example]:
    """The counterexamples, oldest first."""
    return gallery.counterexamples()


@router.delete("/counterexamples/{counterexample_id}", status_code=204)
def remove_counterexample(gallery: TheGallery, edit: TheEdit, counterexample_id: int) -> None:
    """Remove one counterexample."""
    with edit:
        gallery.remove_counterexample(counterexample_id)


@router.post("/annotations", response_class=Response, responses={200: {"content": {"application/json": {}, _ZIP: {}}}})
@heavy(slow=True)
def write_annotations(annotations: Annotations) -> Response:
    """Answers of /v1/find, corrected or not, as a COCO file or as a zip of YOLO labels. Nothing is stored."""
    scenes = [_scene(photo) for photo in annotations.scenes]
    labels = sorted({label for scene in scenes for label in scene.counts})
    if annotations.format == "coco":
        return Response(json.dumps(exports.coco_document(scenes, labels)), media_type="application/json")
    return Response(yolo_archive(scenes, labels), media_type=_ZIP)


def _scene(photo: Photo) -> Scene:
    things = tuple(Thing(clean_label(t.label), t.box, t.confidence) for t in photo.things if t.label is not None)
    return Scene(storable(photo.path), photo.width, photo.height, things)
