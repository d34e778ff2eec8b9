"""Routes that ask a gallery something, and never change it."""

import base64
from typing import Annotated

from fastapi import APIRouter, File, Form, HTTPException, Request, UploadFile
from PIL import Image

from lookalike import explanation
from lookalike.errors import InputError, ModelError, PictureError
from lookalike.images import encode_copy, media_type
from lookalike.results import Candidate, Recognition, Verification
from lookalike.server import uploads
from lookalike.server.schemas import HeatMaps, Unreadable
from lookalike.server.service import Served

router = APIRouter(tags=["questions"])


@router.post("/recognize")
async def recognize(
    request: Request,
    service: Served,
    file: uploads.OneFile,
    box: uploads.Box = None,
    top: uploads.Top = 3,
    false_accept_rate: uploads.Rate = None,
    closed_set: uploads.ClosedSet = False,
) -> Recognition:
    """Name a picture's label, or null if it is unknown."""
    result = await service.work(
        lambda: service.gallery.recognize(
            uploads.read_one(file, box), top=top, false_accept_rate=false_accept_rate, closed_set=closed_set
        )
    )
    request.app.state.metrics.count(result)
    return result


@router.post("/recognize-many")
async def recognize_many(
    request: Request,
    service: Served,
    file: uploads.Files,
    box: uploads.Box = None,
    top: uploads.Top = 3,
    false_accept_rate: uploads.Rate = None,
    closed_set: uploads.ClosedSet = False,
) -> list[Recognition | Unreadable]:
    """An answer for each picture, in order. An unreadable one gets an `error`, and the others their results."""

    def job() -> list[Recognition | Unreadable]:
        pictures = (uploads.read(upload, box) for upload in file)
        outcomes = service.gallery.recognize_each(
            pictures, top=top, false_accept_rate=false_accept_rate, closed_set=closed_set
        )
        return [
            Unreadable(uploads.name_of(upload), str(outcome)) if isinstance(outcome, PictureError) else outcome
            for upload, outcome in zip(file, outcomes, strict=True)
        ]

    answers = await service.work(job)
    for answer in answers:
        if isinstance(answer, Recognition):
            request.app.state.metrics.count(answer)
    return answers


@router.post("/verify")
async def verify(
    service: Served, file: uploads.OneFile, other: uploads.OneFile, false_accept_rate: uploads.Rate = None
) -> Verification:
    """Are two pictures of one kind?"""
    return await service.work(
        lambda: service.gallery.verify(
            uploads.read_one(file), uploads.read_one(other), false_accept_rate=false_accept_rate
        )
    )


@router.post("/search")
async def search(
    service: Served, file: uploads.OneFile, box: uploads.Box = None, top: uploads.Top = 10
) -> list[Candidate]:
    """The examples that are most like a picture, best first."""
    return await service.work(lambda: service.gallery.search(uploads.read_one(file, box), top=top))


@router.post("/explain")
async def explain(
    service: Served,
    file: uploads.OneFile,
    box: uploads.Box = None,
    example: Annotated[int | None, Form(description="The id of an example to compare with")] = None,
    other: Annotated[list[UploadFile] | None, File(description="A picture to compare with")] = None,
) -> HeatMaps:
    """Heat maps of the parts that a picture shares with `example`, with `other`, or else with its closest example."""
    if other and example is not None:
        raise InputError('Give "example" or "other", not both.')

    def job() -> HeatMaps:
        gallery, model = service.gallery, service.gallery.model
        against = uploads.read_one(other) if other else None
        if example is not None:
            against = explanation.picture_of(gallery, example)
        try:
            result = explanation.explain(
                uploads.read_one(file, box), gallery if against is None else against, model=model
            )
        except ModelError as error:  # a model with no patch features: a retry would not help
            raise HTTPException(409, str(error)) from None
        overlay, other_overlay = map(_data_url, result.overlays())
        return HeatMaps(**result.grids(), overlay=overlay, other_overlay=other_overlay)

    return await service.work(job)


def _data_url(picture: Image.Image) -> str:
    copy = encode_copy(picture, quality=85)
    return f"data:{media_type(copy)};base64,{base64.b64encode(copy).decode()}"
