"""Form fields that several routes share. A picture is only ever uploaded bytes: its name is text, never a path."""

import math
import re
from typing import Annotated

from fastapi import File, Form, UploadFile

from lookalike.errors import InputError, PictureError
from lookalike.images import ImageSource, NamedBytes, Region, picture_size
from lookalike.text import storable

_LONGEST_NAME = 1024
_BOX = r"^([0-9]{1,9}(, ?[0-9]{1,9}){3}|[0-9]{1,3}(\.[0-9]+)?%(, ?[0-9]{1,3}(\.[0-9]+)?%){3})$"

# Lists even where one is meant: FastAPI would keep the last of several, and drop the others unseen.
OneFile = Annotated[list[UploadFile], File(description="One picture", json_schema_extra={"maxItems": 1})]
Files = Annotated[list[UploadFile], File(description="Pictures: repeat the field for each")]
Box = Annotated[
    str | None,
    Form(
        description="Use only this part: left,top,right,bottom, in pixels or per cent of the upright picture",
        examples=["10,20,210,180", "25%,25%,75%,75%"],
        json_schema_extra={"pattern": _BOX},
    ),
]
Top = Annotated[int, Form(ge=1, description="How many candidates to give")]
ClosedSet = Annotated[bool, Form(description='Always name the best label, never "unknown"')]
Rate = Annotated[
    float | None,
    Form(gt=0, lt=1, description="The share of unknown pictures that may be accepted, such as 0.05"),
]


def name_of(upload: UploadFile) -> str:
    return storable((upload.filename or "upload")[:_LONGEST_NAME])


def read(upload: UploadFile, box: str | None = None) -> ImageSource:
    picture = NamedBytes(upload.file.read(), name_of(upload))
    try:
        return picture if box is None else Region(picture, _in_pixels(box, picture))
    except PictureError:
        return picture  # whoever reads it meets the same fault, and can go on with the other pictures


def read_one(uploads: list[UploadFile], box: str | None = None) -> ImageSource:
    if len(uploads) > 1:
        raise InputError(f"This field takes one picture, not {len(uploads)}. /v1/recognize-many takes several.")
    return read(uploads[0], box)


def _in_pixels(box: str, picture: bytes) -> tuple[int, int, int, int]:
    if not re.fullmatch(_BOX, box):
        raise InputError(f'The box is "{box}". Give left,top,right,bottom, such as 10,20,210,180 or 0%,0%,50%,50%.')
    edges = [float(edge) for edge in box.replace("%", "").split(",")]
    if "%" in box:
        edges = [edge * side / 100 for edge, side in zip(edges, picture_size(picture) * 2, strict=True)]
    left, top, right, bottom = edges
    return math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)
