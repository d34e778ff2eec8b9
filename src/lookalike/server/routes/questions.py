"""Routes that ask about one picture, and teach nothing."""

import base64
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import JSONResponse

from lookalike import explanation
from lookalike.errors import InputError
from lookalike.images import data_uri, digest_of, encode_copy, load_picture, path_of
from lookalike.results import Candidate, Recognition, Verification
from lookalike.server import uploads
from lookalike.server.answering import Answering
from lookalike.server.answers import A_PICTURE, picture_response
from lookalike.server.schemas import HeatMaps
from lookalike.server.service import TheGallery, heavy

router = APIRouter(tags=["questions"])

_BYTES = "application/octet-stream"


@router.post("/recognize", response_model=Recognition)
@heavy()
def recognize(
    answer: Answering,
    gallery: TheGallery,
    file: uploads.OneFile,
    box: uploads.Box = None,
    top: uploads.Top = 3,
    false_accept_rate: uploads.Rate = None,
    closed_set: uploads.ClosedSet = False,
    vector: Annotated[bool, Form(description="Also give `vector`: the answer of /v1/embed, in base64")] = False,
) -> Recognition | JSONResponse:
    """Name a picture's label, or null if it is unknown."""
    ask = partial(gallery.recognize, top=top, false_accept_rate=false_accept_rate, closed_set=closed_set)
    picture = uploads.read_one(file, box)
    if not vector:
        return answer.one(gallery, picture, ask)
    embedded = gallery.model.embed([picture])[0].astype(uploads.VECTOR_TYPE)
    result = answer.one(gallery, picture, lambda _: replace(ask(embedded), path=path_of(picture)))
    return JSONResponse(result.as_dict() | {"vector": base64.b64encode(embedded.tobytes()).decode()})


@router.post("/verify")
@heavy()
def verify(
    answer: Answering,
    gallery: TheGallery,
    file: uploads.OneFile,
    other: uploads.OtherFile = uploads.NO_FILES,
    label: Annotated[str | None, Form(description="The label that is claimed, in place of another picture")] = None,
    false_accept_rate: uploads.Rate = None,
) -> Verification:
    """Is a picture of the same kind as `other`, or of the `label` that is claimed?"""
    if bool(label) == bool(other):
        raise InputError('Give either "other" or "label".')
    if label:
        ask = partial(gallery.verify_label, label, false_accept_rate=false_accept_rate)
        return answer.one(gallery, uploads.read_one(file), ask, label=label)
    ask = partial(gallery.verify, second=(second := uploads.read_one(other)), false_accept_rate=false_accept_rate)
    return answer.one(gallery, uploads.read_one(file), ask, other_sha256=digest_of(second))


@router.post("/search")
@heavy()
def search(
    gallery: TheGallery, file: uploads.OneFile, box: uploads.Box = None, top: uploads.Top = 10
) -> list[Candidate]:
    """The examples that are most like a picture, best first."""
    return gallery.search(uploads.read_one(file, box), top=top)


@router.post("/explain")
@heavy()
def explain(
    gallery: TheGallery,
    file: uploads.OneFile,
    box: uploads.Box = None,
    example: Annotated[int | None, Form(description="The id of an example to compare with")] = None,
    other: uploads.OtherFile = uploads.NO_FILES,
) -> HeatMaps:
    """Heat maps of the parts that a picture shares with `example`, with `other`, or else with its closest example."""
    if other and example is not None:
        raise InputError('Give "example" or "other", not both.')
    against = uploads.read_one(other) if other else gallery
    if example is not None:
        against = explanation.picture_of(gallery, example)
    result = explanation.explain(uploads.read_one(file, box), against, model=gallery.model)
    overlay, other_overlay = (data_uri(encode_copy(picture, quality=85)) for picture in result.overlays())
    return HeatMaps(**result.grids(), overlay=overlay, other_overlay=other_overlay)


@router.post("/preview", response_class=Response, responses=A_PICTURE)
@heavy()
def preview(
    file: uploads.OneFile,
    box: uploads.Box = None,
    side: Annotated[int, Form(ge=16, le=4096, description="The most pixels a side")] = 1024,
) -> Response:
    """A picture as lookalike reads it, in a form that browsers show."""
    return picture_response(
        encode_copy(load_picture(uploads.read_one(file, box), at_least=side), side=side, quality=85)
    )


@router.post("/embed", response_class=Response, responses={200: {"content": {_BYTES: {}}}})
@heavy()
def embed(gallery: TheGallery, file: uploads.OneFile, box: uploads.Box = None) -> Response:
    """A picture's vector, as little-endian 32-bit floats. With it, a client can ask again without another upload."""
    vectors = gallery.model.embed([uploads.read_one(file, box)])
    return Response(vectors.astype(uploads.VECTOR_TYPE).tobytes(), media_type=_BYTES)
