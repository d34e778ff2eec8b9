"""Routes that ask a gallery about many pictures together, and never change it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from fastapi import APIRouter, UploadFile

from lookalike.batch.sorting import group_unknown
from lookalike.core.arrays import Vectors
from lookalike.errors import EmptyGalleryError, InputError, PictureError
from lookalike.gallery import Gallery
from lookalike.images import ImageSource
from lookalike.results import Recognition
from lookalike.server import uploads
from lookalike.server.answering import Answerer, Answering
from lookalike.server.schemas import Sorted, Unreadable
from lookalike.server.service import MOST_QUICK_PICTURES, Served, TheGallery, heavy

router = APIRouter(tags=["questions"])

Answer = TypeVar("Answer", bound=Recognition)

_MOST_QUICK_BYTES = 2**20  # of vectors


@router.post("/recognize-many")
async def recognize_many(
    answer: Answering,
    service: Served,
    gallery: TheGallery,
    file: uploads.Files = uploads.NO_FILES,
    vectors: uploads.VectorFile = uploads.NO_FILES,
    box: uploads.Box = None,
    top: uploads.Top = 3,
    false_accept_rate: uploads.Rate = None,
    closed_set: uploads.ClosedSet = False,
    adapt: uploads.Adapt = False,
) -> list[Recognition | Unreadable]:
    """An answer for each picture, in order. An unreadable one gets an `error`, and the others their results."""

    def job() -> list[Recognition | Unreadable]:
        gallery.threshold(false_accept_rate)  # an empty gallery fails before the pictures are read
        batch = _Batch.read(gallery, file, vectors, box)
        options = {"top": top, "false_accept_rate": false_accept_rate, "closed_set": closed_set, "adapt": adapt}
        return batch.in_order(batch.recognize(answer, gallery, **options))

    is_slow = len(file) > MOST_QUICK_PICTURES or sum(upload.size or 0 for upload in vectors) > _MOST_QUICK_BYTES
    return await service.work(job, slow=is_slow)


@router.post("/sort")
@heavy(slow=True)
def sort(
    answer: Answering,
    gallery: TheGallery,
    file: uploads.Files = uploads.NO_FILES,
    vectors: uploads.VectorFile = uploads.NO_FILES,
    false_accept_rate: uploads.Rate = None,
    adapt: uploads.Adapt = False,
) -> list[Sorted | Unreadable]:
    """As /v1/recognize-many, with the unknown pictures grouped by likeness. An empty gallery groups them all."""
    batch = _Batch.read(gallery, file, vectors)
    try:
        results = batch.recognize(answer, gallery, top=1, false_accept_rate=false_accept_rate, adapt=adapt)
    except EmptyGalleryError:
        results = [Recognition(None, None, 0.0, (), rough=True)] * len(batch.vectors)
    groups = group_unknown(batch.vectors, [result.label for result in results])
    return batch.in_order([Sorted(**vars(result), group=group) for result, group in zip(results, groups, strict=True)])


@dataclass(frozen=True)
class _Batch:
    vectors: Vectors
    """Of the readable pictures."""
    places: list[str | Unreadable | None]
    """For every picture: its name, if it came with one, or why it has no vector."""
    pictures: Iterable[ImageSource | None]
    """For each vector. They are read again, one at a time."""

    @classmethod
    def read(
        cls, gallery: Gallery, files: list[UploadFile], vectors: list[UploadFile], box: str | None = None
    ) -> "_Batch":
        model = gallery.model
        if vectors and not files:
            rows = uploads.read_vectors(vectors, model.dimension)
            return cls(rows, [None] * len(rows), [None] * len(rows))
        if vectors or not files:
            raise InputError('"file" is missing or empty.' if not files else 'Give "file" or "vectors", not both.')
        outcomes = list(model.embed_each(uploads.read(upload, box) for upload in files))
        readable = [outcome.vector for outcome in outcomes if not isinstance(outcome, PictureError)]
        places: list[str | Unreadable | None] = [
            Unreadable(name, str(outcome), outcome.code) if isinstance(outcome, PictureError) else name
            for name, outcome in zip(map(uploads.name_of, files), outcomes, strict=True)
        ]
        pictures = (
            uploads.read(upload, box) for upload, place in zip(files, places, strict=True) if isinstance(place, str)
        )
        return cls(np.array(readable, np.float32).reshape(-1, model.dimension), places, pictures)

    def recognize(self, answer: Answerer, gallery: Gallery, **options: Any) -> list[Recognition]:
        def ask() -> list[Recognition]:
            names = (place for place in self.places if not isinstance(place, Unreadable))
            return [replace(result, path=next(names)) for result in gallery.recognize_many(self.vectors, **options)]

        return answer.many(gallery, self.pictures, ask)

    def in_order(self, results: list[Answer]) -> list[Answer | Unreadable]:
        remaining = iter(results)
        return [
            place if isinstance(place, Unreadable) else replace(next(remaining), path=place) for place in self.places
        ]
