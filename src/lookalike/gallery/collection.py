"""Stored, labelled pictures and the model that embeds them: adding, editing, listing and copying."""

import logging
import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from lookalike.arrays import Vectors
from lookalike.errors import GalleryError, InputError, ModelError, NotFoundError, PictureError
from lookalike.gallery import enrolment, references
from lookalike.gallery.enrolment import Progress, stamp
from lookalike.gallery.transfer import copy_gallery
from lookalike.images import ImageSource
from lookalike.models import Model
from lookalike.results import Changes, Example
from lookalike.stores import State, StoredPicture, open_store
from lookalike.text import clean_label

logger = logging.getLogger(__name__)


class Collection:
    """What a gallery and an inspector have in common."""

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        model: Model | str | os.PathLike[str] | None = None,
        create: bool = True,
    ) -> None:
        self._model = model if model is None or isinstance(model, Model) else Model.load(model)
        self._is_model_chosen = model is not None
        self._store = open_store(location, create=create)
        state = self._store.state()
        if self._is_model_chosen:
            self._model_for(state)

    @property
    def model(self) -> Model:
        return self._model_for(self._store.state())

    def add(
        self, label: str, *images: ImageSource, skip_errors: bool = False, progress: Progress | None = None
    ) -> Changes:
        """Add examples of a label. Readable pictures are stored even if others then raise `PictureError`."""
        if not images:
            raise InputError(f'There is no picture to add as "{label}". Give at least one.')
        return self.add_labelled([(label, image) for image in images], skip_errors=skip_errors, progress=progress)

    def add_folder(
        self, folder: str | os.PathLike[str], *, skip_errors: bool = False, progress: Progress | None = None
    ) -> Changes:
        """Add a folder per label, a flat folder whose file names are the labels, or a CSV list of paths and labels."""
        return self.add_labelled(references.labelled(folder), skip_errors=skip_errors, progress=progress)

    def add_labelled(
        self,
        pictures: Iterable[tuple[str, ImageSource]],
        *,
        skip_errors: bool = False,
        progress: Progress | None = None,
    ) -> Changes:
        """Add (label, picture) pairs in bulk."""
        model = self.model
        outcomes = enrolment.embed_labelled(model, [(clean_label(label), image) for label, image in pictures], progress)
        return _checked(enrolment.store_examples(self._store, stamp(model), outcomes), skip_errors)

    def add_vectors(self, labels: Sequence[str], vectors: Vectors) -> Changes:
        """Add what this gallery's model has already embedded. With no picture kept, these cannot be re-embedded."""
        return enrolment.add_vectors(self._store, self.model, labels, vectors)

    def sync(
        self, folder: str | os.PathLike[str], *, skip_errors: bool = False, progress: Progress | None = None
    ) -> Changes:
        """Follow a labelled folder's additions, changes and deletions. Examples from elsewhere stay."""
        return _checked(enrolment.sync(self._store, self.model, Path(folder), progress), skip_errors)

    def remove(self, label: str) -> int:
        """Remove a label, and return how many examples it had."""
        self._of_label(label)  # first, so that a mistyped path does not become a file
        with self._store.transaction(write=True):
            examples = self._of_label(label)
            self._store.delete(examples + self._store.pictures("known", label=clean_label(label)))
        return len(examples)

    def remove_example(self, example_id: int) -> None:
        self._store.delete([self._with_id(example_id)])

    def rename(self, label: str, new_label: str, *, merge: bool = False) -> None:
        """Joining two labels cannot be undone, so it needs `merge=True`."""
        label, new_label = clean_label(label), clean_label(new_label)
        self._of_label(label)
        with self._store.transaction(write=True):
            if not merge and new_label != label and self._store.newest([new_label], 1):
                raise InputError(
                    f'There is already a label "{new_label}". Choose another name, or merge them (--merge).'
                )
            pictures = self._of_label(label) + self._store.pictures("known", label=label)
            self._store.update([picture._replace(label=new_label) for picture in pictures])

    def relabel_example(self, example_id: int, label: str) -> None:
        self._store.update([self._with_id(example_id)._replace(label=clean_label(label))])

    def reembed(self, model: Model | str | os.PathLike[str] | None = None, *, progress: Progress | None = None) -> None:
        """Switch to another model (the default one, if none is given). The original files are not needed."""
        model = model if isinstance(model, Model) else Model.load(model)
        enrolment.reembed(self._store, model, progress)
        self._model = model

    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Copy the gallery, even while it is in use, to a new file or an empty PostgreSQL database."""
        copy_gallery(self._store, destination)

    def labels(self) -> dict[str, int]:
        """Each label's number of examples."""
        return self._store.label_counts()

    def examples(self, label: str | None = None) -> list[Example]:
        return [p.example for p in (self._store.pictures("example") if label is None else self._of_label(label))]

    def picture(self, example_id: int) -> bytes | None:
        """The gallery's small copy of an example, as JPEG or PNG; None for one that was added as a vector."""
        return self._store.copies([self._with_id(example_id).id]).get(example_id)

    def vectors(self, examples: Sequence[Example]) -> Vectors:
        """The stored vectors of these examples, in their order."""
        with self._store.transaction():
            ids = [example.id for example in examples]
            found = {picture.id: picture for picture in self._store.with_ids(ids)}
            return self._store.vectors([found.get(id_) or self._with_id(id_) for id_ in ids])

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._store.name if self._store.identity else 'in memory'}>"

    def _of_label(self, label: str) -> list[StoredPicture]:
        if pictures := self._store.pictures("example", label=clean_label(label)):
            return pictures
        raise NotFoundError(f'{self._store.name} has no label "{label}". `lookalike list` shows its labels.')

    def _with_id(self, example_id: int) -> StoredPicture:
        if pictures := self._store.with_ids([example_id]):
            return pictures[0]
        raise NotFoundError(f"{self._store.name} has no example {example_id}. `lookalike list --examples` shows them.")

    def _model_for(self, state: State) -> Model:
        """The model that the stored vectors came from. Unless the user chose it, it follows a re-embedding."""
        model, built = self._model, state.model
        if model is None or (built and built.fingerprint != model.fingerprint and not self._is_model_chosen):
            try:
                model = self._model = Model.load(built.reference if built else None)
            except ModelError as error:
                raise ModelError(
                    f"{self._store.name} needs the model that it was built with. {error}\n"
                    "If that folder has moved, name it with --model. To switch models, run: lookalike reembed"
                ) from error
        if built and built.fingerprint != model.fingerprint:
            was = "an earlier version of " if built.reference == model.reference else ""
            raise GalleryError(
                f'{self._store.name} was built with {was}the model "{built.reference}", not "{model.reference}".\n'
                f"To switch it: {shlex.join(['lookalike', 'reembed', self._store.name, '--model', model.reference])}"
            )
        return model


def _checked(changes: Changes, skip_errors: bool) -> Changes:
    if changes.errors and not skip_errors:
        stored = f"\nThe other pictures were added ({len(changes.added)} new)." if changes.added else ""
        raise PictureError("\n".join(changes.errors) + stored)
    return changes
