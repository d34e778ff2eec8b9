"""Routes that ask a gallery about one picture, and never change it."""

from typing import Annotated

from fastapi import APIRouter, File, Form, Request, UploadFile

from lookalike import explanation
from lookalike.errors import InputError
from lookalike.results import Candidate, Recognition, Verification
from lookalike.server import uploads
from lookalike.server.answers import shown
from lookalike.server.schemas import HeatMaps
from lookalike.server.service import Served, TheGallery

router = APIRouter(tags=["questions"])


@router.post("/recognize")
async def recognize(
    request: Request,
    service: Served,
    gallery: TheGallery,
    file: uploads.OneFile,
    box: uploads.Box = None,
    top: uploads.Top = 3,
    false_accept_rate: uploads.Rate = None,
    closed_set: uploads.ClosedSet = False,
) -> Recognition:
    """Name a picture's label, or null if it is unknown."""
    result = await service.work(
        lambda: gallery.recognize(
            uploads.read_one(file, box), top=top, false_accept_rate=false_accept_rate, closed_set=closed_set
        )
    )
    request.app.state.metrics.count(result)
    return result


@router.post("/verify")
async def verify(
    service: Served,
    gallery: TheGallery,
    file: uploads.OneFile,
    other: Annotated[list[UploadFile], File(description="A picture to compare with")] = uploads.NO_FILES,
    label: Annotated[str | None, Form(description="The label that is claimed, in place of another picture")] = None,
    false_accept_rate: uploads.Rate = None,
) -> Verification:
    """Is a picture of the same kind as `other`, or of the `label` that is claimed?"""

    def job() -> Verification:
        if label and not other:
            return gallery.verify_label(label, uploads.read_one(file), false_accept_rate=false_accept_rate)
        if other and not label:
            return gallery.verify(uploads.read_one(file), uploads.read_one(other), false_accept_rate=false_accept_rate)
        raise InputError('Give either "other" or "label".')

    return await service.work(job)


@router.post("/search")
async def search(
    service: Served, gallery: TheGallery, file: uploads.OneFile, box: uploads.Box = None, top: uploads.Top = 10
) -> list[Candidate]:
    """The examples that are most like a picture, best first."""
    return await service.work(lambda: gallery.search(uploads.read_one(file, box), top=top))


@router.post("/explain")
async def explain(
    service: Served,
    gallery: TheGallery,
    file: uploads.OneFile,
    box: uploads.Box = None,
    example: Annotated[int | None, Form(description="The id of an example to compare with")] = None,
    other: Annotated[list[UploadFile], File(description="A picture to compare with")] = uploads.NO_FILES,
) -> HeatMaps:
    """Heat maps of the parts that a picture shares with `example`, with `other`, or else with its closest example."""
    if other and example is not None:
        raise InputError('Give "example" or "other", not both.')

    def job() -> HeatMaps:
        against = uploads.read_one(other) if other else None
        if example is not None:
            against = explanation.picture_of(gallery, example)
        result = explanation.explain(
            uploads.read_one(file, box), gallery if against is None else against, model=gallery.model
        )
        overlay, other_overlay = map(shown, result.overlays())
        return HeatMaps(**result.grids(), overlay=overlay, other_overlay=other_overlay)

    return await service.work(job)
