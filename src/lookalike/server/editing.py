"""What the routes that change a gallery or an inspector share: naming the edit, and correcting."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from fastapi import Depends, Header, Response

from lookalike.collection.collection import Collection
from lookalike.errors import InputError, NotFoundError
from lookalike.finding.boxes import areas, shared_areas
from lookalike.gallery import Gallery
from lookalike.images import ImageSource, Region
from lookalike.inspection import GOOD, Inspector
from lookalike.inspection.sheet import warning_about
from lookalike.results import Changes, Example
from lookalike.server.schemas import Correction
from lookalike.server.service import TheCollection

EDIT_HEADER = "Lookalike-Edit"
_SAME_THING = 0.5  # the overlap from which two boxes are taken to be round one thing


async def _edit(
    collection: TheCollection,
    response: Response,
    lookalike_batch: Annotated[
        str | None, Header(pattern=r"^[\w-]{16,64}$", description="Random text. Requests that share it are one edit")
    ] = None,
) -> contextlib.AbstractContextManager[None]:
    @contextlib.contextmanager
    def named() -> Iterator[None]:
        with collection.editing() as edit:
            if lookalike_batch:
                edit.token = f"batch {lookalike_batch}"
            yield
        if edit.id:
            response.headers[EDIT_HEADER] = str(edit.id)

    return named()


TheEdit = Annotated[contextlib.AbstractContextManager[None], Depends(_edit)]
"""Tells the client the id of the edit that a `with` block makes, so that it can undo its own and not another's."""


def correct(collection: Collection, label: str | None, picture: ImageSource, replaces: int | None) -> Correction:
    """Teach a picture, and only then remove what that contradicts, so that a failure loses nothing."""
    with collection.editing("correct"):
        correction = _teach(collection, label, picture)
        new = correction.example
        for old in collection.taught_from(picture):
            if old.id != new.id and (old.id == replaces or _contradict(old, new, isinstance(collection, Inspector))):
                if old.label:
                    collection.remove_examples(old.label, [old.id])
                elif isinstance(collection, Gallery):
                    collection.remove_counterexample(old.id)
    return correction


def with_doubts(collection: Collection, changes: Changes) -> Changes:
    """Warn of each newly added good part that looks defective beside the others."""
    added = [example for example in changes.added if example.label == GOOD]
    if not (isinstance(collection, Inspector) and added and collection.labels().get(GOOD, 0) > 2):
        return changes
    doubts = [warning_about(suspect) for suspect in collection.suspects() if suspect.example in added]
    return replace(changes, warnings=(*changes.warnings, *doubts))


def _teach(collection: Collection, label: str | None, picture: ImageSource) -> Correction:
    if label is None:
        if not isinstance(collection, Gallery):
            raise InputError('"label" is missing or empty.')
        warnings = collection.add_counterexample(picture).warnings
    elif held := collection.example_of(picture):
        is_good = isinstance(collection, Inspector) and label.strip().lower() == GOOD
        collection.relabel_example(held.id, GOOD if is_good else label)
        warnings = ()
    else:
        warnings = with_doubts(collection, collection.add(label, picture)).warnings
    box = picture.box if isinstance(picture, Region) else None
    for example in collection.taught_from(picture):
        if example.box == box and bool(example.label) == bool(label):
            return Correction(example, warnings)
    raise NotFoundError("It has just been removed.")


def _contradict(old: Example, new: Example, is_inspector: bool) -> bool:
    """Both are of one photo. A defect's box may lie within another, since its edge is a matter of taste."""
    if old.box is None or new.box is None:
        return is_inspector and (old.label == GOOD) != (new.label == GOOD)
    pair = np.array([old.box, new.box], float)
    shared, sizes = shared_areas(pair[:1], pair[1:]).item(), areas(pair)
    return bool(shared > _SAME_THING * (sizes.min() if is_inspector else sizes.sum() - shared))
