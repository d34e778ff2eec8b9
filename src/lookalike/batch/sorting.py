"""Decide where each picture belongs: under a label, or in a group of pictures that are like it."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lookalike.batch.grouping import group_vectors
from lookalike.core.arrays import Vectors
from lookalike.core.calibration import check_rate
from lookalike.core.progress import Progress, tracked
from lookalike.errors import InputError, PictureError
from lookalike.gallery import Gallery
from lookalike.gallery.people import name_people
from lookalike.images import ImageSource, as_many, digest_of, path_of, read_once
from lookalike.models import Model
from lookalike.reports.record import Record
from lookalike.results import Recognition

NO_FACE = 0
"""The group of the photos in which the face model finds no one."""


@dataclass(frozen=True)
class Sorted(Record):
    """Where one picture belongs. Exactly one of `label`, `group` and `error` is set."""

    path: str | None
    label: str | None = None
    confidence: float | None = None
    """The chance that the label is right."""
    group: int | None = None
    """Counted from 1, largest group first."""
    error: str | None = None
    digest: str | None = None
    """SHA-256 of the content that was sorted."""


def sort_pictures(
    images: Sequence[ImageSource],
    gallery: Gallery | None = None,
    *,
    model: Model | str | os.PathLike[str] | None = None,
    false_accept_rate: float | None = None,
    closed_set: bool = False,
    adapt: bool = False,
    progress: Progress | None = None,
) -> list[Sorted]:
    """Give each picture a label or a group, in order. No file is touched.

    With the face model, a photo is listed once for each person in it.

    Args:
        images: The pictures to sort.
        gallery: Names the pictures that it knows. Without one, or with an empty one, all are grouped.
        model: A `Model`, a catalogue name or a model folder, for sorting without a gallery.
        false_accept_rate: As for `Gallery.recognize`.
        closed_set: As for `Gallery.recognize`.
        adapt: As for `Gallery.recognize_many`.
        progress: Called with how many pictures are done, and of how many.
    """
    if gallery is not None and model is not None:
        raise InputError("A gallery has its own model. Give a gallery or a model, not both.")
    model = gallery.model if gallery is not None else model if isinstance(model, Model) else Model.load(model)
    if false_accept_rate is not None:
        check_rate(false_accept_rate)  # before the long part
    images = list(as_many(images))
    if model.profile.detector:
        return _sort_people(images, gallery, model, false_accept_rate, closed_set, progress)
    vectors, readable = np.empty((len(images), model.dimension), np.float32), list[int]()
    placed: list[Sorted] = []
    for image, embedded in zip(images, tracked(model.embed_each(images), len(images), progress), strict=True):
        if isinstance(embedded, PictureError):
            placed.append(Sorted(path_of(image), error=str(embedded)))
        else:
            vectors[len(readable)] = embedded.vector
            readable.append(len(placed))
            placed.append(Sorted(path_of(image), digest=embedded.digest))
    vectors = vectors[: len(readable)]
    if gallery is not None and gallery.labels():
        results = gallery.recognize_each(
            vectors,
            top=1,
            false_accept_rate=false_accept_rate,
            closed_set=closed_set,
            adapt=adapt,
        )
        for row, result in zip(readable, results, strict=True):
            if isinstance(result, Recognition) and result.label:
                placed[row] = replace(placed[row], label=result.label, confidence=result.confidence)
    for row, group in zip(readable, group_unknown(vectors, [placed[row].label for row in readable]), strict=True):
        placed[row] = replace(placed[row], group=group)
    return placed


def _sort_people(
    images: list[ImageSource],
    gallery: Gallery | None,
    model: Model,
    rate: float | None,
    closed_set: bool,
    progress: Progress | None,
) -> list[Sorted]:
    """A row for each person in each photo. A stranger who is in no other photo gets no group to hold a second copy."""
    knows_people = gallery is not None and bool(gallery.labels())

    def people_in(image: ImageSource) -> tuple[list[Sorted], Vectors]:
        try:
            photo = Sorted(path_of(image), group=NO_FACE, digest=digest_of(image := read_once(image)))
            vectors = model.embed_subjects(image)[1]
        except PictureError as error:
            return [Sorted(path_of(image), error=str(error))], np.empty((0, model.dimension), np.float32)
        names = name_people(gallery, vectors, rate, closed_set) if gallery and knows_people else [None] * len(vectors)
        rows = [replace(photo, label=n.label, confidence=n.confidence, group=None) if n else photo for n in names]
        return rows or [photo], vectors

    photos = list(tracked(model.map(people_in, images), len(images), progress))
    labels = [row.label for rows, vectors in photos if len(vectors) for row in rows]
    groups = group_unknown(np.vstack([vectors for _, vectors in photos]), labels) if labels else []
    sizes, remaining, placed = Counter(groups), iter(groups), []
    for rows, vectors in photos:
        rows = list(dict.fromkeys(replace(row, group=next(remaining)) for row in rows)) if len(vectors) else rows
        placed += [row for row in rows if not row.group or sizes[row.group] > 1] or rows[:1]
    return placed


def group_unknown(vectors: Vectors, labels: Sequence[str | None]) -> list[int | None]:
    """Give each picture without a label a group, counted from 1 and largest first, and the others None.

    Args:
        vectors: `[N, D]`, of all the pictures. Those with a label help to show how alike pictures of one kind are.
        labels: What each was recognised as, or None.
    """
    unknown = np.flatnonzero([label is None for label in labels])
    groups: list[int | None] = [None] * len(labels)
    if len(unknown):
        found = group_vectors(vectors)[unknown]
        _, firsts, places, sizes = np.unique(found, return_index=True, return_inverse=True, return_counts=True)
        numbers = np.lexsort((firsts, -sizes)).argsort() + 1
        for row, number in zip(unknown, numbers[places].tolist(), strict=True):
            groups[row] = number
    return groups
