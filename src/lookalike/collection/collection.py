"""Stored, labelled pictures and the model that embeds them: adding, editing, listing and copying."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

from lookalike.collection import enrolment, transfer, undoing
from lookalike.collection.enrolment import stamp
from lookalike.collection.stores import Keeping, Kind, Role, State, StoredPicture, erasing, open_store
from lookalike.collection.stores.answers import RecentAnswers
from lookalike.collection.stores.history import MOST_EDITS, Edit, OpenEdit
from lookalike.collection.syncing import sync_folder
from lookalike.core.arrays import Vectors
from lookalike.core.progress import Progress
from lookalike.core.text import clean_details, clean_label
from lookalike.datasets import given
from lookalike.datasets.labelled import LabelledPicture, details_of, read_labelled
from lookalike.errors import GalleryError, InputError, ModelError, NotFoundError, PictureError
from lookalike.images import ImageSource, digest_of, whole_of
from lookalike.models import Model
from lookalike.results import Changes, Example


class Collection:
    """What a gallery and an inspector have in common.

    Methods raise `NotFoundError` for a label that has no examples, or an id that `examples` does not give. Those that
    take `skip_errors` and `progress` treat them as `add` does.

    Args:
        location: A file, a postgresql:// URL, or None to keep it in memory.
        model: A `Model`, a catalogue name or a model folder, for a new one. A stored one remembers its own.
        create: Whether one that does not exist yet is started, rather than refused.
    """

    DEFAULT_MODEL: ClassVar[str | None] = None
    """The catalogue name for a new one, where that is not the catalogue's default."""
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
        state = self._store.state()
        if self._is_model_chosen:
            self._model_for(state)

    @property
    def model(self) -> Model:
        return self._model_for(self._store.state())

    @property
    def location(self) -> str | None:
        """Its file, or its URL with no password. None in memory."""
        return self._store.identity

    @property
    def recent(self) -> RecentAnswers:
        """The answers that a server has kept in it."""
        return self._store.recent

    def stored_state(self) -> State:
        """Return its settings, and tokens that change when it does. This costs the same at any size."""
        return self._store.state()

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
            folder: A folder per label, a flat folder whose file names are the labels, a CSV list, or annotations
                (COCO, YOLO, Pascal VOC, LabelMe, CVAT or masks). A list's other columns become boxes and details.
        """
        return self.add_labelled(folder, skip_errors=skip_errors, progress=progress)

    def add_labelled(
        self, pictures: given.LabelledPictures, *, skip_errors: bool = False, progress: Progress | None = None
    ) -> Changes:
        """Add (label, picture) pairs, `{label: pictures}`, or the rows of a DataFrame or a Hugging Face data set."""
        listed = self._read_folder(pictures) if isinstance(pictures, str | os.PathLike) else given.items_of(pictures)
        with self.editing("add"):
            changes = self._add("example", given.labelled(listed), True, progress)
            details = details_of(picture for picture in listed if isinstance(picture, LabelledPicture))
            if details and (changes.added or changes.unchanged):
                self._store.update_details(details)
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
                Nothing is removed for what could not be read.
        """
        if not Path(folder).is_dir():
            raise InputError(f"{folder} is not a folder. Check the path.")
        listed = self._read_folder(folder)  # refuses an empty folder, which is more often an unmounted drive
        with self.editing("sync"):
            changes = sync_folder(self._store, self.model, Path(folder), listed, progress, self._keeping)
        return _checked(changes, skip_errors)

    def set_details(self, label: str, details: Mapping[str, str]) -> None:
        """Replace a label's details, which come back with each of its candidates.

        Args:
            details: Text by name, such as `{"sku": "4711"}`. `{}` removes them all.
        """
        cleaned = clean_details(details)
        with self._editing_label("describe", label) as label:
            self._store.set_details({label: cleaned})

    def update_details(self, label: str, changes: Mapping[str, str | None]) -> None:
        """Change some of a label's details. The others stay, even if someone else has just changed them.

        Args:
            changes: Text by name, or None to remove that detail.
        """
        dropped = clean_details({name: "" for name, value in changes.items() if value is None})
        cleaned = clean_details({name: value for name, value in changes.items() if value is not None})
        with self._editing_label("describe", label) as label:
            self._store.update_details({label: dict.fromkeys(dropped) | cleaned})
            clean_details(self.details(label))  # the limit is on them all

    def details(self, label: str) -> dict[str, str]:
        """Return a label's details, which may be empty."""
        with self._store.transaction():
            label = self._enrolled(label)
            return self._store.details([label]).get(label, {})

    def all_details(self) -> dict[str, dict[str, str]]:
        """Return the details of each label that has any."""
        return dict(sorted(self._store.details().items()))

    def remove(self, label: str) -> int:
        """Remove a label with its details and calibration pictures, and return how many examples it had.

        They stay in the history, for `undo`, until they expire or are erased.
        """
        with self._editing_label("remove", label) as label:
            return self.remove_examples(label, [picture.id for picture in self._of_label(label)])

    def remove_examples(self, label: str, example_ids: Sequence[int]) -> int:
        """Remove those of these examples that are still under a label, and return how many that were.

        Args:
            label: If it has no examples left, its details and calibration pictures go too.
        """
        label, store = clean_label(label), self._store
        if not store.enrolled([label]):
            return 0
        with self.editing("remove"), store.transaction(write=True):
            store.delete(examples := [picture for picture in store.with_ids(example_ids) if picture.label == label])
            if examples and not store.enrolled([label]):
                store.delete(store.belongings(label))
        return len(examples)

    def remove_example(self, example_id: int) -> None:
        """Remove one example. It stays in the history, as for `remove`."""
        with self.editing("remove"):
            self._store.delete([self._with_id(example_id)])

    def rename(self, label: str, new_label: str, *, merge: bool = False) -> None:
        """Rename a label. Its details and calibration pictures go with it.

        Args:
            merge: Allow `new_label` to exist already. A detail on which the two differ is kept as "NAME (LABEL)".
        """
        new_label, store = clean_label(new_label), self._store
        with self._editing_label("merge" if merge and store.enrolled([new_label]) else "rename", label) as label:
            if not merge and new_label != label and store.enrolled([new_label]):
                raise InputError(
                    f'There is already a label "{new_label}". Choose another name, or merge them (--merge).',
                    code="label_exists",
                )
            store.save([picture._replace(label=new_label) for picture in store.belongings(label)])

    def relabel_example(self, example_id: int, label: str) -> None:
        """Move one example to another label, which may be new. With a label's last example go its details."""
        self._with_id(example_id)  # first, so that a mistyped path does not become a file
        with self.editing("relabel"), self._store.transaction(write=True):
            self._store.save([self._with_id(example_id)._replace(label=clean_label(label))])

    def reembed(self, model: Model | str | os.PathLike[str] | None = None, *, progress: Progress | None = None) -> None:
        """Switch to another model. The original files are not needed.

        Args:
            model: A `Model`, a catalogue name or a model folder. None is the default model.
        """
        model = model if isinstance(model, Model) else Model.load(model or self.DEFAULT_MODEL)
        with self.editing("reembed"):
            enrolment.reembed(self._store, model, progress)
            self._model = model

    @contextlib.contextmanager
    def editing(self, action: str | None = None) -> Iterator[OpenEdit]:
        """Make a block's changes one edit in the history. Afterwards, what it yields has that edit's `id`, or None.

        Every change passes through here, and an inner block joins an outer one.

        Args:
            action: A verb that names the edit. By default, the first call within the block names it.
        """
        is_outermost = self._store.history.open_edit is None
        with self._store.history.editing(action) as edit:
            try:
                yield edit
            finally:
                if is_outermost and edit.id and self._is_biometric and self._store.removed():
                    self._erase(lambda: erasing.removed_people(self._store))
        if is_outermost:
            self._after_edit()

    def history(self, limit: int = 20, *, before: int | None = None) -> list[Edit]:
        """Return the latest edits, or those before an id, newest first. The last 1,000 are kept, for 30 days."""
        below = 2**62 if before is None else max(0, min(before, 2**62))
        return self._store.history.edits("id < ?", below, limit=max(0, min(limit, MOST_EDITS)))

    def undo(self, edit: int | None = None) -> undoing.Undone:
        """Take an edit back, but for what has been changed again since. An undo is itself an edit.

        Args:
            edit: An id from `history`. None is the latest that stands, so each call steps further back.
        """
        with self.editing("undo"):
            return undoing.undo(self._store, edit, self.reembed)

    def erase(self, label: str) -> int:
        """Erase a label for good, even one that was removed, and return how many examples it had.

        Nothing of it stays in the history or in the store's files.
        """
        if not self._store.belongings(label := clean_label(label)):
            self._enrolled(label)
        return self._erase(lambda: self._store.belongings(label))

    def erase_example(self, example_id: int) -> None:
        """Erase one example for good, as `erase` does. It may have been removed already."""
        pictures = [p for p in self._store.removed() if p.id == example_id] or [self._with_id(example_id)]
        self._erase(lambda: pictures)

    def erase_history(self) -> None:
        """Forget every edit for good, with all that was removed. The examples stay as they are."""
        if self._store.state().kind:  # else there is no file yet
            erasing.erase_history(self._store, self._texts())

    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Copy everything but the history, even while it is in use. A damaged original raises `GalleryError`.

        Args:
            destination: A new file, or the URL of an empty PostgreSQL database.
        """
        transfer.back_up(self._store, destination)

    def is_empty(self) -> bool:
        """Return whether it has no example. This costs the same at any size."""
        return not self._store.count_examples(up_to=1)

    def labels(self) -> dict[str, int]:
        """Return each label's number of examples."""
        return self._store.label_counts()

    def examples(self, label: str | None = None) -> list[Example]:
        """Return the examples, of one label or of all, oldest first."""
        return [p.example for p in (self._store.pictures("example") if label is None else self._of_label(label))]

    def examples_with(self, ids: Sequence[int]) -> list[Example]:
        """Return those of these examples that are still held, as they are now."""
        return [picture.example for picture in self._store.with_ids(ids)]

    def example_of(self, image: ImageSource) -> Example | None:
        """Return the example that is this very picture, under whichever label."""
        return next((picture.example for picture in self._store.with_digests([digest_of(image)]).values()), None)

    def taught_from(self, image: ImageSource) -> list[Example]:
        """Return the examples and counterexamples that are this photo, or a box on it."""
        photo = digest_of(whole_of(image))
        return [p.example for p in self._store.of_photo(photo) if p.is_held and p.role.endswith("example")]

    def picture(self, example_id: int) -> bytes | None:
        """Return the small copy of an example (the inside of its box) as JPEG or PNG, or None for a bare vector."""
        return self._store.copies([self._with_id(example_id).id]).get(example_id)

    def vectors(self, examples: Sequence[Example]) -> Vectors:
        """Return these examples' stored vectors as `[N, D]`, in their order."""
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

    def __reduce__(self) -> tuple[Any, ...]:
        """One in memory is pickled as a backup would copy it, and any other by its path or URL, with no password."""
        store, state = self._store, self._store.state()
        model = self._model if self._is_model_chosen or state.model is None else None
        reopen = partial(type(self), store.address, model=model, create=state.kind is None)
        return reopen, (), None if store.address else transfer.to_bytes(store)

    def __setstate__(self, content: bytes) -> None:
        transfer.from_bytes(content, self._store)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._store.name if self._store.identity else 'in memory'}>"

    @staticmethod
    def _read_folder(folder: str | os.PathLike[str]) -> list[LabelledPicture]:
        return read_labelled(folder)

    def _add(
        self, role: Role, pictures: Sequence[tuple[str, ImageSource]], skip_errors: bool, progress: Progress | None
    ) -> Changes:
        model = self.model
        outcomes = enrolment.embed_labelled(model, pictures, progress, self._keeping)
        with self.editing("add"):
            changes = enrolment.store_examples(self._store, stamp(model), outcomes, role)
        return _checked(changes, skip_errors)

    def _after_edit(self) -> None:
        """For subclasses. It runs outside any transaction, and not after an edit that failed or was interrupted."""

    def _texts(self) -> Iterable[str]:
        """The texts whose vectors a subclass needs now. Erasing drops the vectors of all others."""
        return ()

    @property
    def _is_biometric(self) -> bool:
        """Whether the examples are of people, so that every removal erases."""
        return bool((model := self._store.state().model) and model.biometric)

    @property
    def _keeping(self) -> Keeping | None:
        """A whole photo may show other people than the one in the box."""
        return None if self.model.manifest.biometric else self._KEEPING

    @contextlib.contextmanager
    def _editing_label(self, action: str, label: str) -> Iterator[str]:
        self._enrolled(label)  # first, so that a mistyped path does not become a file
        with self.editing(action), self._store.transaction(write=True):
            yield self._enrolled(label)

    def _erase(self, chosen: Callable[[], list[StoredPicture]]) -> int:
        with self.editing("erase"):
            with self._store.transaction(write=True):
                is_label_gone = erasing.erase(self._store, pictures := chosen())
                self._store.drop_text_vectors(keep=self._texts())
            self._store.compact(always=is_label_gone)
        return sum(picture.role == "example" for picture in pictures)

    def _enrolled(self, label: str) -> str:
        """Return the stored spelling of a label that has examples."""
        if not self._store.enrolled([cleaned := clean_label(label)]):
            raise NotFoundError(f'{self._store.name} has no label "{label}". `lookalike list` shows its labels.')
        return cleaned

    def _of_label(self, label: str) -> list[StoredPicture]:
        return self._store.pictures("example", label=self._enrolled(label))

    def _with_id(self, example_id: int) -> StoredPicture:
        if pictures := self._store.with_ids([example_id]):
            return pictures[0]
        raise NotFoundError(f"{self._store.name} has no example {example_id}. `lookalike list --examples` shows them.")

    def _model_for(self, state: State) -> Model:
        """The model that the stored vectors came from. Unless the user chose it, it follows a re-embedding."""
        model, built = self._model, state.model
        if model is None or (built and built.fingerprint != model.fingerprint and not self._is_model_chosen):
            try:
                model = self._model = Model.load(built.reference if built else self.DEFAULT_MODEL)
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
