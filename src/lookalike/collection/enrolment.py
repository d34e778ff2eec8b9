"""Getting pictures into a store: adding and re-embedding."""

import hashlib
import logging
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any, TypeVar

import numpy as np

from lookalike.collection.stores import Keeping, ModelStamp, NewPicture, Role, Store, StoredPicture
from lookalike.collection.stores.photos import encode_photo
from lookalike.collection.stores.records import EncodedPhoto
from lookalike.core.progress import Progress, tracked
from lookalike.core.text import clean_label, counted, storable
from lookalike.errors import ConnectionLostError, GalleryError, InputError, PictureError
from lookalike.images import ImageSource, Region, digest_of, path_of, whole_of
from lookalike.models import Model
from lookalike.models.catalogue import advice_on_vectors
from lookalike.results import Changes

logger = logging.getLogger(__name__)

T = TypeVar("T")

_PICTURES_PER_COMMIT = 128
_SECONDS_PER_COMMIT = 1.0  # about the most work that an interruption can lose
_VECTORS_PER_COMMIT = 10_000


def stamp(model: Model) -> ModelStamp:
    return ModelStamp(model.reference, model.fingerprint, model.manifest.biometric)


def embed_labelled(
    model: Model, pictures: Sequence[tuple[str, ImageSource]], progress: Progress | None, keeping: Keeping | None = None
) -> Iterator[NewPicture | PictureError]:
    """Yield a row to store, or an error, for each picture.

    Args:
        model: Embeds them.
        pictures: (label, picture) pairs. Boxes on one photo are cheapest side by side.
        progress: Told how many are done, and of how many.
        keeping: Which whole photos to keep as well. None keeps only small copies.
    """
    outcomes = model.embed_each((image for _, image in pictures), copies=True)
    photos = _photos([image for _, image in pictures], keeping)
    for (label, image), outcome, photo in tracked(
        zip(pictures, outcomes, photos, strict=True), len(pictures), progress
    ):
        if isinstance(outcome, PictureError):
            yield outcome
        elif isinstance(photo, PictureError):
            yield photo
        else:
            box = image.box if isinstance(image, Region) else None
            digest, vector, copy = outcome.digest, outcome.vector, outcome.copy
            yield NewPicture(label, digest, vector, *origin_of(image), copy, box, photo, outcome.warning)


def _photos(images: list[ImageSource], keeping: Keeping | None) -> Iterator[EncodedPhoto | PictureError | None]:
    """Each image's whole photo, encoded once for a run of boxes on it."""

    def identity(image: ImageSource) -> object:
        return whole if isinstance(whole := whole_of(image), str | os.PathLike) else id(whole)

    for _, run in groupby(images, identity):
        sharing = list(run)
        is_kept = [bool(keeping and (keeping.unboxed or isinstance(image, Region))) for image in sharing]
        photo: EncodedPhoto | PictureError | None = None
        if keeping and any(is_kept):
            try:
                photo = encode_photo(whole_of(sharing[0]), [i.box for i in sharing if isinstance(i, Region)], keeping)
            except PictureError as error:
                photo = error
        yield from (photo if kept else None for kept in is_kept)


def origin_of(image: ImageSource) -> tuple[str | None, bool]:
    """The path to record, and whether it is a whole file that `sync` may follow."""
    path = path_of(image)
    is_on_disk = isinstance(whole_of(image), str | os.PathLike)
    if path and is_on_disk:
        path = os.path.abspath(path)  # noqa: PTH100 (links stay as the user named them)
    return path and storable(path), is_on_disk and not isinstance(image, Region)


def store_examples(
    store: Store, model: ModelStamp, outcomes: Iterable[NewPicture | PictureError], role: Role = "example"
) -> Changes:
    """Commit in small batches. Running it again finishes an interrupted job, since a picture is stored only once."""
    return _store_batches(store, model, _timed_batches(outcomes), role)


def add_vectors(store: Store, model: Model, labels: Sequence[str], vectors: Any) -> Changes:
    if isinstance(labels, str):
        raise InputError("add_vectors takes a list with one label for each vector.")
    try:
        matrix = np.asarray(vectors, np.float32)
    except (TypeError, ValueError):
        raise InputError("The vectors are not a table of numbers. Give what Model.embed returns.") from None
    if matrix.shape != (len(labels), model.dimension):
        raise InputError(
            f"{counted(len(labels), 'label')} need vectors of shape ({len(labels)}, {model.dimension}) "
            f'from the model "{model.name}", not {matrix.shape}. '
            + advice_on_vectors(np.atleast_1d(matrix).shape[-1], model.dimension)
        )
    if not np.isfinite(matrix.sum(1)).all():
        raise InputError("The vectors hold NaN or infinite values. Give what Model.embed returns.")
    rows = (
        NewPicture(label, hashlib.sha256(label.encode() + b"\0" + vector.tobytes()).hexdigest(), vector)
        for label, vector in zip([clean_label(label) for label in labels], matrix, strict=True)
    )
    return _store_batches(store, stamp(model), iter(lambda: list(islice(rows, _VECTORS_PER_COMMIT)), []))


def _timed_batches(items: Iterable[T]) -> Iterator[list[T]]:
    batch, started = [], time.monotonic()
    for item in items:
        batch.append(item)
        if len(batch) >= _PICTURES_PER_COMMIT or time.monotonic() - started > _SECONDS_PER_COMMIT:
            yield batch
            batch, started = [], time.monotonic()
    if batch:
        yield batch


def _store_batches(
    store: Store, model: ModelStamp, batches: Iterable[Sequence[NewPicture | PictureError]], role: Role = "example"
) -> Changes:
    added, conflicts, errors, warnings, unchanged = [], [], [], [], 0
    for batch in batches:
        errors += [str(outcome) for outcome in batch if isinstance(outcome, PictureError)]
        pictures = [outcome for outcome in batch if not isinstance(outcome, PictureError)]
        stored_rows = _insert(store, role, pictures, model) if pictures else []
        for picture, (stored, is_new) in zip(pictures, stored_rows, strict=True):
            if is_new:
                added.append(stored.example)
                if picture.warning:
                    logger.warning("%s", picture.warning)
                    warnings.append(picture.warning)
            elif stored.label == picture.label:
                unchanged += 1
            else:
                conflicts.append(_conflict(picture.path, picture.label, stored))
    return Changes(tuple(added), unchanged, conflicts=tuple(conflicts), errors=tuple(errors), warnings=tuple(warnings))


def _insert(
    store: Store, role: Role, pictures: list[NewPicture], model: ModelStamp
) -> list[tuple[StoredPicture, bool]]:
    try:
        return store.insert(role, pictures, model)
    except ConnectionLostError:
        logger.warning("The database went away. Trying again.")
        return store.insert(role, pictures, model)


def _conflict(path: str | None, label: str, stored: StoredPicture) -> str:
    message = (
        f'Conflict: {path or "a picture"} was not added as "{label}", since the same picture is already example '
        f'{stored.id} of "{stored.label}". Remove it there first if that label is wrong.'
    )
    logger.warning("%s", message)
    return message


def digest_if_readable(image: ImageSource) -> str | None:
    try:
        return digest_of(image)
    except PictureError:
        return None


def reembed(store: Store, model: Model, progress: Progress | None) -> None:
    """Resumable, and the gallery answers with its old model until the last vector is ready."""
    while not store.switch_model(stamp(model)):
        if bare := store.without_copies():
            raise GalleryError(
                f"{store.name} holds {counted(len(bare), 'example')} added as vectors, with no picture to embed again "
                f'(first under "{bare[0].label}"). Remove them, or build a new gallery with the new model.'
            )
        pending = store.unstaged(stamp(model))
        for start in range(0, len(pending), _PICTURES_PER_COMMIT):
            page = pending[start : start + _PICTURES_PER_COMMIT]
            copies = store.copies([picture.id for picture in page])
            sources = {p.id: _original(p) or copies[p.id] for p in page if p.id in copies}
            store.stage(dict(zip(sources, model.embed(sources.values()), strict=True)), stamp(model))
            if progress:
                progress(start + len(page), len(pending))


def _original(picture: StoredPicture) -> ImageSource | None:
    """The original file beats the gallery's small copy, while it is still the same picture."""
    if not picture.path or not (picture.is_file or picture.box):
        return None
    original = Region(picture.path, picture.box) if picture.box else picture.path
    return original if digest_if_readable(original) == picture.digest else None
