"""What can be asked about a whole picture. It checks arguments and delegates; it has no maths and no SQL."""

import itertools
import logging
import os
import threading
from collections.abc import Iterable, Iterator
from numbers import Integral

from lookalike.errors import EmptyGalleryError, InputError, PictureError
from lookalike.gallery import references
from lookalike.gallery.advice import describe_threshold, explain_rejections
from lookalike.gallery.collection import Collection
from lookalike.gallery.enrolment import Progress, stamp
from lookalike.gallery.indexed import LARGEST_EXACT, IndexedView
from lookalike.gallery.references import LabelledPictures, Pictures
from lookalike.gallery.view import ExactView, View
from lookalike.images import ImageSource, as_many, path_of
from lookalike.models import Model
from lookalike.recognition import Verifier
from lookalike.recognition.calibration import DEFAULT_FALSE_ACCEPT_RATE, check_rate
from lookalike.results import Candidate, Recognition, Threshold, Verification
from lookalike.stores import Role, State

logger = logging.getLogger(__name__)


class Questions(Collection):
    """The part of a gallery that names, verifies and calibrates."""

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        model: Model | str | os.PathLike[str] | None = None,
        create: bool = True,
    ) -> None:
        super().__init__(location, model=model, create=create)
        self._view: View | None = None
        self._refreshing = threading.RLock()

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
