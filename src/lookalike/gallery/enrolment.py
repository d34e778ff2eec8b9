"""Getting pictures into a store: adding, following a folder, and re-embedding."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from lookalike.datasets.labelled import read_labelled
from lookalike.errors import ConnectionLostError, GalleryError, InputError, PictureError
from lookalike.images import ImageSource, Region, digest_of, path_of
from lookalike.models import Model
from lookalike.results import Changes
from lookalike.stores import ModelStamp, NewPicture, Store, StoredPicture
from lookalike.text import clean_label, counted, storable

logger = logging.getLogger(__name__)

T = TypeVar("T")
Progress: TypeAlias = Callable[[int, int], None]  # how many are done, and of how many

_PICTURES_PER_COMMIT = 128
_SECONDS_PER_COMMIT = 1.0  # about the most work that an interruption can lose
_VECTORS_PER_COMMIT = 10_000


def stamp(model: Model) -> ModelStamp:
    return ModelStamp(model.reference, model.fingerprint)


def embed_labelled(
    model: Model, pictures: Sequence[tuple[str, ImageSource]], progress: Progress | None
) -> Iterator[NewPicture | PictureError]:
    outcomes = model.embed_each((image for _, image in pictures), copies=True)
    for done, ((label, image), outcome) in enumerate(zip(pictures, outcomes, strict=True), 1):
        if progress:
            progress(done, len(pictures))
        if isinstance(outcome, PictureError):
            yield outcome
        else:
            yield NewPicture(label, outcome.digest, outcome.vector, *origin_of(image), outcome.copy)


def origin_of(image: ImageSource) -> tuple[str | None, bool]:
    """The path to record, and whether it is a whole file that `sync` may follow."""
    path = path_of(image)
    is_on_disk = isinstance(image.image if isinstance(image, Region) else image, str | os.PathLike)
    if path and is_on_disk:
        path = os.path.abspath(path)  # noqa: PTH100 (links stay as the user named them)
    return path and storable(path), is_on_disk and not isinstance(image, Region)


def store_examples(store: Store, model: ModelStamp, outcomes: Iterable[NewPicture | PictureError]) -> Changes:
    """Commit in small batches. Running it again finishes an interrupted job, since a picture is stored only once."""
    return _store_batches(store, model, _timed_batches(outcomes))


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
            f'from the model "{model.name}", not {matrix.shape}.'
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


def _store_batches(store: Store, model: ModelStamp, batches: Iterable[Sequence[NewPicture | PictureError]]) -> Changes:
    added, conflicts, errors, unchanged = [], [], [], 0
    for batch in batches:
        errors += [str(outcome) for outcome in batch if isinstance(outcome, PictureError)]
        pictures = [outcome for outcome in batch if not isinstance(outcome, PictureError)]
        stored_rows = _insert(store, pictures, model) if pictures else []
        for picture, (stored, is_new) in zip(pictures, stored_rows, strict=True):
            if is_new:
                added.append(stored.example)
            elif stored.label == picture.label:
                unchanged += 1
            else:
                conflicts.append(_conflict(picture.path, picture.label, stored))
    return Changes(tuple(added), unchanged, conflicts=tuple(conflicts), errors=tuple(errors))


def _insert(store: Store, pictures: list[NewPicture], model: ModelStamp) -> list[tuple[StoredPicture, bool]]:
    try:
        return store.insert("example", pictures, model)
    except ConnectionLostError:
        logger.warning("The database went away. Trying again.")
        return store.insert("example", pictures, model)


def _conflict(path: str | None, label: str, stored: StoredPicture) -> str:
    message = (
        f'Conflict: {path or "a picture"} was not added as "{label}", since the same picture is already example '
        f'{stored.id} of "{stored.label}". Remove it there first if that label is wrong.'
    )
    logger.warning("%s", message)
    return message


def sync(store: Store, model: Model, folder: Path, progress: Progress | None) -> Changes:
    """Additions come before removals, so that an interruption never leaves a label without its examples."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check the path.")
    listed = read_labelled(folder)  # refuses an empty folder, which is more often an unmounted drive than a wish
    root = os.path.join(origin_of(folder)[0] or "", "")  # noqa: PTH118 (for the closing separator)
    stored = {picture.digest: picture for picture in store.pictures("example")}
    followed = {digest for digest, p in stored.items() if p.is_file and p.path and p.path.startswith(root)}
    digests = [_digest_if_readable(picture.path) for picture in listed]
    wanted = set(zip(digests, (picture.label for picture in listed), strict=True))
    to_add, updates, seen = [], [], set()
    for picture, digest in zip(listed, digests, strict=True):
        old = stored.get(digest or "")
        has_moved = old and digest in followed and (digest, old.label) not in wanted
        if old and digest not in seen and (old.label == picture.label or has_moved):
            seen.add(digest)
            updates.append(old._replace(label=picture.label, path=origin_of(picture.path)[0], is_file=True))
        else:
            to_add.append((picture.label, picture.path))
    if changed := [picture for picture in updates if picture != stored[picture.digest]]:
        store.update(changed)
    unreadable = set()

    def noting_unreadable() -> Iterator[NewPicture | PictureError]:
        for (_, path), outcome in zip(to_add, embed_labelled(model, to_add, progress), strict=True):
            if isinstance(outcome, PictureError):
                unreadable.add(origin_of(path)[0])
            yield outcome

    changes = store_examples(store, stamp(model), noting_unreadable())
    # A file that is unreadable now, perhaps half copied, keeps its old example.
    if gone := [stored[digest] for digest in followed - seen if stored[digest].path not in unreadable]:
        store.delete(gone)
    relabelled = sum(picture.label != stored[picture.digest].label for picture in changed)
    return replace(
        changes, unchanged=changes.unchanged + len(updates) - relabelled, removed=len(gone), relabelled=relabelled
    )


def _digest_if_readable(path: Path | str) -> str | None:
    try:
        return digest_of(path)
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


def _original(picture: StoredPicture) -> str | None:
    """The original file beats the gallery's small copy, while it is still the same picture."""
    is_intact = picture.is_file and picture.path and _digest_if_readable(picture.path) == picture.digest
    return picture.path if is_intact else None
