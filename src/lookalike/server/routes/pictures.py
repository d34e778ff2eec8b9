"""Routes that turn one picture into something that a client keeps. Nothing is stored."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from lookalike.images import encode_copy, load_picture
from lookalike.server import uploads
from lookalike.server.answers import A_PICTURE, picture_response
from lookalike.server.service import Served, TheGallery

router = APIRouter(tags=["pictures"])

_BYTES = "application/octet-stream"


@router.post("/preview", response_class=Response, responses=A_PICTURE)
async def preview(
    service: Served,
    file: uploads.OneFile,
    box: uploads.Box = None,
    side: Annotated[int, Form(ge=16, le=4096, description="The most pixels a side")] = 1024,
) -> Response:
    """A picture as lookalike reads it, in a form that browsers show."""

    def job() -> bytes:
        return encode_copy(load_picture(uploads.read_one(file, box), at_least=side), side=side, quality=85)

    return picture_response(await service.work(job))


@router.post("/embed", response_class=Response, responses={200: {"content": {_BYTES: {}}}})
async def embed(service: Served, gallery: TheGallery, file: uploads.OneFile, box: uploads.Box = None) -> Response:
    """A picture's vector, as little-endian 32-bit floats. With it, a client can ask again without another upload."""
    vectors = await service.work(lambda: gallery.model.embed([uploads.read_one(file, box)]))
    return Response(vectors.astype(uploads.VECTOR_TYPE).tobytes(), media_type=_BYTES)
