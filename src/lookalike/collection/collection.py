"""Stored, labelled pictures and the model that embeds them: adding, editing, listing and copying."""

import contextlib
import os
import shlex
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Self

from lookalike.collection import enrolment, given
from lookalike.collection.enrolment import Progress, stamp
from lookalike.collection.stores import Keeping, Kind, Role, State, StoredPicture, open_store
from lookalike.collection.stores.records import LABELLED_ROLES
from lookalike.collection.syncing import sync_folder
from lookalike.collection.transfer import copy_gallery
from lookalike.core.arrays import Vectors
from lookalike.core.text import clean_details, clean_label
from lookalike.datasets.labelled import LabelledPicture, details_of, read_labelled
from lookalike.errors import GalleryError, InputError, ModelError, NotFoundError, PictureError
from lookalike.images import ImageSource
from lookalike.models import Model
from lookalike.results import Changes, Example


class Collection:
    """What a gallery and an inspector have in common.

    Args:
        location: A file, a postgresql:// URL, or None to keep it in memory.
        model: A `Model`, a catalogue name or a model folder, for a new one. A stored one remembers its own.
        create: Whether one that does not exist yet is started, rather than refused.
    """

    _KIND: ClassVar[Kind] = "gallery"
    _KEEPING: ClassVar[Keeping] = Keeping()

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        model: Model | str | os.PathLike[str] | None = None,
        create: bool = True,
    ) -> None:
        self._model = model if model is None or isinstance(model, Model) else Model.load(model)
        self._is_model_chosen = model is not None
        self._store = open_store(location, create=create, kind=self._KIND)
        self._thread = threading.local()
        state = self._store.state()
        if self._is_model_chosen:
            self._model_for(state)

    @property
    def model(self) -> Model:
        return self._model_for(self._store.state())

    def add(
        self, label: str, *images: ImageSource, skip_errors: bool = False, progress: Progress | None = None
    ) -> Changes:
        """Add examples of a label.

        Args:
            label: Any text.
            images: Paths, bytes, PIL images, RGB arrays, or `Region`s of them.
            skip_errors: List unreadable pictures in the result. Otherwise they raise `PictureError`, after the
                readable ones have been stored.
            progress: Called with how many pictures are done, and of how many.
        """
        if not images:
            raise InputError(f'There is no picture to add as "{label}". Give at least one.')
        return self.add_labelled([(label, image) for image in images], skip_errors=skip_errors, progress=progress)

    def add_folder(
        self, folder: str | os.PathLike[str], *, skip_errors: bool = False, progress: Progress | None = None
    ) -> Changes:
        """Add the labelled pictures of a folder or a list.

        Args:
            folder: A folder per label, a flat folder whose file names are the labels, a CSV list, or COCO, YOLO or
                Pascal VOC annotations. A list's other columns become boxes and details.
            skip_errors: As for `add`.
            progress: As for `add`.
        """
        pictures = self._read_folder(folder) if isinstance(folder, str | os.PathLike) else given.labelled(folder)
        return self.add_labelled(pictures, skip_errors=skip_errors, progress=progress)

    def add_labelled(
        self,
        pictures: Iterable[tuple[str, ImageSource] | LabelledPicture],
        *,
        skip_errors: bool = False,
        progress: Progress | None = None,
    ) -> Changes:
        """Add examples of many labels.

        Args:
            pictures: (label, picture) pairs.
            skip_errors: As for `add`.
            progress: As for `add`.
        """
        given = list(pictures)
        with self.editing("add"):
            changes = self._add("example", [_as_pair(picture) for picture in given], True, progress)
            details = details_of(picture for picture in given if isinstance(picture, LabelledPicture))
            if details and (changes.added or changes.unchanged):
                self._store.add_details(details)
        return _checked(changes, skip_errors)

    def add_vectors(self, labels: Sequence[str], vectors: Vectors) -> Changes:
        """Add examples that are already embedded. With no picture kept, these cannot be re-embedded.

        Args:
            labels: One for each vector.
            vectors: `[N, D]`, from this gallery's model.
        """
        with self.editing("add"):
            return enrolment.add_vectors(self._store, self.model, labels, vectors)

    def sync(
        self, folder: str | os.PathLike[str], *, skip_errors: bool = False, progress: Progress | None = None
    ) -> Changes:
        """Follow a folder's additions, changes and deletions. Examples from elsewhere stay.

        Args:
            folder: A folder per label, a flat folder whose file names are the labels, or one with annotations.
            skip_errors: As for `add`. Nothing is removed for what could not be read.
            progress: As for `add`.
        """
        if not Path(folder).is_dir():
            raise InputError(f"{folder} is not a folder. Check the path.")
        listed = self._read_folder(folder)  # refuses an empty folder, which is more often an unmounted drive
        with self.editing("sync"):
            changes = sync_folder(self._store, self.model, Path(folder), listed, progress, self._KEEPING)
        return _checked(changes, skip_errors)

    def set_details(self, label: str, details: Mapping[str, str]) -> None:
        """Replace a label's details, which come back with each of its candidates.

        Args:
            label: One that has examples.
            details: Text by name, such as `{"sku": "4711"}`. `{}` removes them all.
        """
        cleaned = clean_details(details)
        self._of_label(label)  # first, so that a mistyped path does not become a file
        with self.editing("describe"), self._store.transaction(write=True):
            self._store.set_details({self._of_label(label)[0].label: cleaned})

    def details(self, label: str) -> dict[str, str]:
        """Return a label's details, which may be empty.

        Args:
            label: One that has examples.
        """
        label = clean_label(label)
        with self._store.transaction():
            if not self._store.newest([label], 1):
                self._of_label(label)
            return self._store.details([label]).get(label, {})

    def all_details(self) -> dict[str, dict[str, str]]:
        """Return the details of each label that has any."""
        return dict(sorted(self._store.details().items()))

    def remove(self, label: str) -> int:
        """Remove a label with its details and calibration pictures, and return how many examples it had.

        Args:
            label: One that has examples.
        """
        self._of_label(label)
        with self.editing("remove"), self._store.transaction(write=True):
            examples = self._of_label(label)
            others = [p for role in LABELLED_ROLES[1:] for p in self._store.pictures(role, label=examples[0].label)]
            self._store.delete(examples + others)
        return len(examples)

    def remove_example(self, example_id: int) -> None:
        """Remove one example.

        Args:
            example_id: As `examples` gives it.
        """
        with self.editing("remove"):
            self._store.delete([self._with_id(example_id)])

    def rename(self, label: str, new_label: str, *, merge: bool = False) -> None:
        """Rename a label. Its details and calibration pictures go with it.

        Args:
            label: One that has examples.
            new_label: Its new name.
            merge: Allow `new_label` to exist already. Joining two labels cannot be undone.
        """
        label, new_label = clean_label(label), clean_label(new_label)
        self._of_label(label)
        with self.editing("rename"), self._store.transaction(write=True):
            self._of_label(label)
            if not merge and new_label != label and self._listed(new_label):
                raise InputError(
                    f'There is already a label "{new_label}". Choose another name, or merge them (--merge).',
                    code="label_exists",
                )
            self._store.rename(label, new_label)

    def relabel_example(self, example_id: int, label: str) -> None:
        """Move one example to another label.

        Args:
            example_id: As `examples` gives it.
            label: An existing label, or a new one.
        """
        with self.editing("relabel"):
            self._store.update([self._with_id(example_id)._replace(label=clean_label(label))])

    def reembed(self, model: Model | str | os.PathLike[str] | None = None, *, progress: Progress | None = None) -> None:
        """Switch to another model. The original files are not needed.

        Args:
            model: A `Model`, a catalogue name or a model folder. None is the default model.
            progress: As for `add`.
        """
        model = model if isinstance(model, Model) else Model.load(model)
        with self.editing("reembed"):
            enrolment.reembed(self._store, model, progress)
            self._model = model

    @contextlib.contextmanager
    def editing(self, action: str) -> Iterator[None]:
        """Make the changes in a block one edit. Every change passes through here, and an inner block joins an outer.

        Args:
            action: A verb that names the edit in the history.
        """
        is_outermost = not getattr(self._thread, "is_editing", False)
        self._thread.is_editing = True
        try:
            yield
        finally:
            self._thread.is_editing = not is_outermost
        if is_outermost:
            self._after_edit()

    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Copy everything, even while it is in use. A damaged original raises `GalleryError`.

        Args:
            destination: A new file, or the URL of an empty PostgreSQL database.
        """
        copy_gallery(self._store, destination)

    def labels(self) -> dict[str, int]:
        """Return each label's number of examples."""
        return self._store.label_counts()

    def examples(self, label: str | None = None) -> list[Example]:
        """Return the examples, oldest first.

        Args:
            label: Only this label's.
        """
        return [picture.example for picture in (self._listed() if label is None else self._of_label(label))]

    def picture(self, example_id: int) -> bytes | None:
        """Return the small copy of an example (the inside of its box) as JPEG or PNG, or None for a bare vector.

        Args:
            example_id: As `examples` gives it.
        """
        return self._store.copies([self._with_id(example_id).id]).get(example_id)

    def vectors(self, examples: Sequence[Example]) -> Vectors:
        """Return stored vectors as `[N, D]`.

        Args:
            examples: Whose vectors, in the order wanted.
        """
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

    @staticmethod
    def _read_folder(folder: str | os.PathLike[str]) -> list[LabelledPicture]:
        return read_labelled(folder)

    def _add(
        self, role: Role, pictures: Sequence[tuple[str, ImageSource]], skip_errors: bool, progress: Progress | None
    ) -> Changes:
        model = self.model
        outcomes = enrolment.embed_labelled(model, pictures, progress, self._KEEPING)
        with self.editing("add"):
            changes = enrolment.store_examples(self._store, stamp(model), outcomes, role)
        return _checked(changes, skip_errors)

    def _after_edit(self) -> None:
        """For subclasses. It runs outside any transaction, and not after an edit that failed or was interrupted."""

    def _texts(self) -> Iterable[str]:
        """The texts whose vectors a subclass needs now. Erasing drops the vectors of all others."""
        return ()

    def _listed(self, label: str | None = None) -> list[StoredPicture]:
        return self._store.pictures("example", label=label)

    def _of_label(self, label: str) -> list[StoredPicture]:
        if pictures := self._listed(clean_label(label)):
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


def _as_pair(picture: tuple[str, ImageSource] | LabelledPicture) -> tuple[str, ImageSource]:
    match picture:
        case LabelledPicture():
            return picture.label, picture.image
        case str() | bytes() | os.PathLike():
            raise InputError("add_labelled takes (label, picture) pairs. For a folder or a list, use add_folder.")
    label, image = picture
    return clean_label(label), image


def _checked(changes: Changes, skip_errors: bool) -> Changes:
    if changes.errors and not skip_errors:
        stored = f"\nThe other pictures were added ({len(changes.added)} new)." if changes.added else ""
        raise PictureError("\n".join(changes.errors) + stored)
    return changes
