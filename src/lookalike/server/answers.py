"""Answers that several routes give."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import Query, Response
from fastapi.responses import JSONResponse

from lookalike.collection.collection import Collection
from lookalike.core.text import storable
from lookalike.errors import PictureError
from lookalike.images import COPY_SIDE, ImageSource, encode_copy, load_picture, media_type
from lookalike.results import Changes
from lookalike.server.schemas import Addition

Side = Annotated[int | None, Query(ge=16, le=COPY_SIDE, description="The most pixels a side")]
A_PICTURE: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}, "image/png": {}}}}


def picture_response(copy: bytes, side: int | None = None) -> Response:
    if side and side < COPY_SIDE:
        copy = encode_copy(load_picture(copy, at_least=side), side=side, quality=85)
    return Response(copy, media_type=media_type(copy))


def addition_of(changes: Changes) -> Addition:
    return Addition(**{**vars(changes), "added": len(changes.added), "examples": changes.added})


def added(collection: Collection, pictures: Sequence[ImageSource], changes: Changes) -> Addition | JSONResponse:
    """A failure if any picture was left out."""
    addition = addition_of(changes)
    if not (faults := changes.errors + changes.conflicts):
        return addition
    held, code = [], "conflict"
    for picture in pictures:
        try:
            held.append(example := collection.example_of(picture))
            if example is None:
                collection.model.embed([picture])
        except PictureError as error:  # met again for its code, which `changes` does not keep
            code = error.code
    others = [asdict(example) for example in held if example and example not in changes.added]
    body = {"error": storable("\n".join(faults)), "code": code, **asdict(addition), "held": others}
    return JSONResponse(body, 422 if changes.errors else 409)
