"""The `Gallery` that users hold. It checks arguments and delegates; it has no maths and no SQL."""

import itertools
import logging
import os
import shlex
import threading
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import Self

from lookalike.arrays import Vectors
from lookalike.calibration import DEFAULT_FALSE_ACCEPT_RATE, check_rate
from lookalike.errors import EmptyGalleryError, GalleryError, InputError, ModelError, NotFoundError, PictureError
from lookalike.gallery import enrolment, references
from lookalike.gallery.advice import describe_threshold, explain_rejections
from lookalike.gallery.enrolment import Progress, stamp
from lookalike.gallery.indexed import LARGEST_EXACT, IndexedView
from lookalike.gallery.references import LabelledPictures, Pictures
from lookalike.gallery.transfer import copy_gallery
from lookalike.gallery.view import ExactView, View
from lookalike.images import ImageSource, as_many, path_of
from lookalike.models import Model
from lookalike.recognition import Verifier
from lookalike.results import Candidate, Changes, Example, Recognition, Threshold, Verification
from lookalike.stores import Role, State, StoredPicture, open_store
from lookalike.text import clean_label

logger = logging.getLogger(__name__)


class Gallery:
    """Labelled examples to recognise against: in memory, in a file, or at a PostgreSQL URL.

    It uses the model that it was built with; `model` chooses one for a new gallery. With `create=False`, a gallery
    that does not exist is an error. Threads and processes may share one, and each call sees all earlier changes.
    """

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
        self._view: View | None = None
        self._refreshing = threading.RLock()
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

    def recognize(
        self, image: ImageSource, *, top: int = 3, false_accept_rate: float | None = None, closed_set: bool = False
    ) -> Recognition:
        """Name a picture's label, or None if it is unknown.

        `false_accept_rate` is the share of unknown pictures that may be given a label: by default the gallery's own
        setting, or 0.05. With `closed_set`, the best label is always named.
        """
        return self.recognize_many([image], top=top, false_accept_rate=false_accept_rate, closed_set=closed_set)[0]

    def recognize_many(
        self,
        images: Iterable[ImageSource],
        *,
        top: int = 3,
        false_accept_rate: float | None = None,
        closed_set: bool = False,
    ) -> list[Recognition]:
        """Raises `PictureError` at the first unreadable picture; `recognize_each` goes on instead."""
        results = []
        for outcome in self.recognize_each(images, top=top, false_accept_rate=false_accept_rate, closed_set=closed_set):
            if isinstance(outcome, PictureError):
                raise outcome
            results.append(outcome)
        return results

    def recognize_each(
        self,
        images: Iterable[ImageSource],
        *,
        top: int = 3,
        false_accept_rate: float | None = None,
        closed_set: bool = False,
    ) -> Iterator[Recognition | PictureError]:
        """Yield a result or an error for each picture, in order, in constant memory."""
        _check_top(top)
        view = self._filled_view()
        rate = None if closed_set else _rate(false_accept_rate, view.state)
        images, named = itertools.tee(as_many(images))
        rejected = total = 0
        for outcome, image in zip(view.model.embed_each(images), named, strict=True):
            if isinstance(outcome, PictureError):
                yield outcome
                continue
            result = view.recognize(outcome.vector, path_of(image), top, rate)
            rejected, total = rejected + (result.label is None), total + 1
            yield result
        if advice := explain_rejections(rejected, total):
            logger.warning("%s", advice)

    def verify(
        self, first: ImageSource, second: ImageSource, *, false_accept_rate: float | None = None
    ) -> Verification:
        """Are two pictures of one kind? The gallery's labels, if it has any, show how alike different kinds can be."""
        view, model = self._current_view(), self.model
        rate = _rate(false_accept_rate, self._store.state())
        verifier = view.verifier if view else Verifier(model.head, model.manifest.calibration)
        vectors = model.embed([first, second])
        return verifier.verify(vectors[0], vectors[1], rate)

    def search(self, image: ImageSource, *, top: int = 10) -> list[Candidate]:
        """The most similar examples, best first."""
        _check_top(top)
        view = self._filled_view()
        return view.search(view.model.embed([image])[0], top)

    def threshold(self, false_accept_rate: float | None = None) -> Threshold:
        """The threshold that a false-accept rate gives here, and how firm it is."""
        view = self._filled_view()
        return describe_threshold(
            view.model.head, view.recognizer.calibration.wrong, _rate(false_accept_rate, view.state)
        )

    def calibrate(
        self,
        *,
        known: LabelledPictures | None = None,
        unknown: Pictures | None = None,
        unlabelled: Pictures | None = None,
        false_accept_rate: float | None = None,
        reset: bool = False,
        progress: Progress | None = None,
    ) -> Threshold:
        """Learn from real pictures that are not examples. Each kind given replaces the earlier ones of that kind.

        `unknown` pictures (of nothing enrolled) make the threshold firm, and `known` ones (labelled) tune the
        confidence. `unlabelled` ones adapt the gallery to their camera. `false_accept_rate` becomes its default.
        `reset` first forgets all earlier calibration.
        """
        model = self._filled_view().model
        if unlabelled is not None and model.head.kind != "adaptive":
            raise InputError(f'The model "{model.name}" has a fixed head, which cannot learn from unlabelled pictures.')
        rate = None if false_accept_rate is None else check_rate(false_accept_rate)
        given: dict[Role, list[tuple[str, ImageSource]] | None] = {
            "known": None if known is None else references.labelled(known),
            "unknown": None if unknown is None else references.unlabelled(unknown),
            "unlabelled": None if unlabelled is None else references.unlabelled(unlabelled),
        }
        embedded = {
            role: references.embed_references(model, role, pictures, progress)
            for role, pictures in given.items()
            if pictures is not None
        }
        if embedded or reset or rate:
            with self._store.transaction(write=True):
                for role in given if reset else embedded:
                    self._store.delete(self._store.pictures(role))
                for role, pictures in embedded.items():
                    self._store.insert(role, pictures, stamp(model))
                if reset or rate:
                    self._store.set_false_accept_rate(rate)
        return self.threshold()

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Gallery {self._store.name if self._store.identity else 'in memory'}>"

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

    def _current_view(self) -> View | None:
        """None while there are no examples."""
        with self._refreshing, self._store.transaction():
            state = self._store.state()
            if self._view is None or self._view.state != state:
                model = self._model_for(state)
                count = self._store.count_examples(up_to=LARGEST_EXACT + 1)
                if count > LARGEST_EXACT:
                    self._view = IndexedView(self._store, model, self._view)
                else:
                    self._view = ExactView(self._store, model) if count else None
            return self._view

    def _filled_view(self) -> View:
        if view := self._current_view():
            return view
        raise EmptyGalleryError(f"{self._store.name} is empty. Add examples first: lookalike add GALLERY FOLDER")


def _rate(asked: float | None, state: State) -> float:
    return (state.false_accept_rate or DEFAULT_FALSE_ACCEPT_RATE) if asked is None else check_rate(asked)


def _check_top(top: int) -> None:
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is {top!r}; it must be a whole number, at least 1.")


def _checked(changes: Changes, skip_errors: bool) -> Changes:
    if changes.errors and not skip_errors:
        stored = f"\nThe other pictures were added ({len(changes.added)} new)." if changes.added else ""
        raise PictureError("\n".join(changes.errors) + stored)
    return changes
