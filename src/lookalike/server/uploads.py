"""Form fields that several routes share. A picture is only ever uploaded bytes: its name is text, never a path."""

from typing import Annotated

import numpy as np
from fastapi import File, Form, UploadFile

from lookalike.batch.streams import BoxSpec
from lookalike.core.arrays import Vectors
from lookalike.core.text import storable
from lookalike.errors import InputError, PictureError
from lookalike.images import ImageSource, NamedBytes
from lookalike.server.settings import MAX_VECTORS

VECTOR_TYPE = np.dtype("<f4")
_LARGEST_NUMBER = 1e9  # in a vector, whose squares must fit a float
_LONGEST_NAME = 1024
_BOX = r"^([0-9]{1,9}(, ?[0-9]{1,9}){3}|[0-9]{1,3}(\.[0-9]+)?%(, ?[0-9]{1,3}(\.[0-9]+)?%){3})$"

# Lists even where one is meant: FastAPI would keep the last of several, and drop the others unseen.
OneFile = Annotated[list[UploadFile], File(description="One picture", json_schema_extra={"maxItems": 1})]
Files = Annotated[list[UploadFile], File(description="Pictures: repeat the field for each")]
OtherFile = Annotated[list[UploadFile], File(description="A picture to compare with")]
NO_FILES: list[UploadFile] = []  # a default of None would hide from generated clients that a field takes files
VectorFile = Annotated[
    list[UploadFile],
    File(description="In place of pictures: answers of /v1/embed, end to end", json_schema_extra={"maxItems": 1}),
]
Adapt = Annotated[bool, Form(description="Learn from these pictures for this request. Nothing is stored")]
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
    upload.file.seek(0)
    picture = NamedBytes(upload.file.read(), name_of(upload))
    try:
        return picture if box is None else BoxSpec.parse(box).on(picture)
    except PictureError:
        return picture  # whoever reads it meets the same fault, and can go on with the other pictures
    except InputError as error:
        raise InputError(str(error).replace("--box", "The box", 1)) from None


def read_one(uploads: list[UploadFile], box: str | None = None) -> ImageSource:
    if len(uploads) > 1:
        raise InputError(f"This field takes one picture, not {len(uploads)}. /v1/recognize-many takes several.")
    return read(uploads[0], box)


def read_vectors(uploads: list[UploadFile], dimension: int) -> Vectors:
    size = sum(upload.size or 0 for upload in uploads)
    count, rest = divmod(size, VECTOR_TYPE.itemsize * dimension)
    if rest or not 0 < count <= MAX_VECTORS:
        raise InputError(f'"vectors" has {size:,} bytes. Give 1 to {MAX_VECTORS:,} answers of /v1/embed, end to end.')
    vectors = np.frombuffer(b"".join(upload.file.read() for upload in uploads), VECTOR_TYPE).reshape(count, dimension)
    if not (np.abs(vectors) < _LARGEST_NUMBER).all() or not vectors.any(axis=1).all():
        raise InputError('"vectors" holds numbers that no model gives. Send answers of /v1/embed as they came.')
    return vectors.astype(np.float32)
