"""Decide where each picture of a pile belongs: under a label, or in a group of pictures that are like it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lookalike.batch.grouping import group_vectors
from lookalike.core.arrays import Vectors
from lookalike.errors import InputError, PictureError
from lookalike.gallery import Gallery
from lookalike.images import ImageSource, as_many, path_of
from lookalike.models import Model
from lookalike.reports.record import Record
from lookalike.results import Recognition
from lookalike.tasks.recognition.heads.pile import FEWEST_PICTURES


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
    """SHA-256 of the content that was judged."""


def sort_pictures(
    images: Sequence[ImageSource],
    gallery: Gallery | None = None,
    *,
    model: Model | str | os.PathLike[str] | None = None,
    false_accept_rate: float | None = None,
    closed_set: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> list[Sorted]:
    """Give each picture a label or a group, in order. No file is touched.

    Args:
        images: The pile.
        gallery: Adapts to the pile, and names the pictures that it knows. Without one, or with an empty one, the
            whole pile is grouped.
        model: A `Model`, a catalogue name or a model folder, for sorting without a gallery.
        false_accept_rate: As for `Gallery.recognize`.
        closed_set: As for `Gallery.recognize`.
        progress: Called with how many pictures are done, and of how many.
    """
    if gallery is not None and model is not None:
        raise InputError("A gallery has its own model. Give a gallery or a model, not both.")
    model = gallery.model if gallery is not None else model if isinstance(model, Model) else Model.load(model)
    images = list(as_many(images))
    vectors, readable = np.empty((len(images), model.dimension), np.float32), list[int]()
    pile: list[Sorted] = []
    for image, embedded in zip(images, model.embed_each(images), strict=True):
        if isinstance(embedded, PictureError):
            pile.append(Sorted(path_of(image), error=str(embedded)))
        else:
            vectors[len(readable)] = embedded.vector
            readable.append(len(pile))
            pile.append(Sorted(path_of(image), digest=embedded.digest))
        if progress:
            progress(len(pile), len(images))
    vectors = vectors[: len(readable)]
    if gallery is not None and gallery.labels():
        results = gallery.recognize_each(
            vectors,
            top=1,
            false_accept_rate=false_accept_rate,
            closed_set=closed_set,
            adapt=len(vectors) >= FEWEST_PICTURES,
        )
        for row, result in zip(readable, results, strict=True):
            if isinstance(result, Recognition) and result.label:
                pile[row] = replace(pile[row], label=result.label, confidence=result.confidence)
    for row, group in zip(readable, group_unknown(vectors, [pile[row].label for row in readable]), strict=True):
        pile[row] = replace(pile[row], group=group)
    return pile


def group_unknown(vectors: Vectors, labels: Sequence[str | None]) -> list[int | None]:
    """Give each picture without a label a group, counted from 1 and largest first, and the others None.

    Args:
        vectors: `[N, D]`, of the whole pile. Those with a label help to show how alike pictures of one kind are.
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
