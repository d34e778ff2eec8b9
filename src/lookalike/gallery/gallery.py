"""The `Gallery` that users hold. It checks arguments and delegates; it has no maths and no SQL."""

import functools
import logging
import os
import weakref
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral

import numpy as np

from lookalike.collection.collection import Collection
from lookalike.collection.refitting import Refitting
from lookalike.collection.stores import Role, State
from lookalike.core.calibration import DEFAULT_RATE, check_rate
from lookalike.core.progress import Progress
from lookalike.core.text import clean_label
from lookalike.datasets import given
from lookalike.datasets.given import LabelledPictures, Pictures
from lookalike.errors import EmptyGalleryError, InputError, ModelError, NotFoundError, PictureError
from lookalike.finding import Scene
from lookalike.gallery import advice, calibrating, names
from lookalike.gallery.indexed import LARGEST_EXACT, IndexedView
from lookalike.gallery.people import suggesting_faces
from lookalike.gallery.queries import Query, kept_pictures, queries_of, vectors_of
from lookalike.gallery.scenes import Scenes
from lookalike.gallery.sheet import candidate_card, recognition_card
from lookalike.gallery.view import ExactView, View
from lookalike.images import ImageSource
from lookalike.models import Model
from lookalike.reports.sheet import example_uris
from lookalike.results import Candidate, Changes, Example, Recognition, Threshold, Verification
from lookalike.tasks.recognition import Rule, claims
from lookalike.tasks.recognition.calibration import LabelsAre
from lookalike.tasks.recognition.task import adapted

logger = logging.getLogger(__name__)


class Gallery(Collection):
    """Labelled examples to recognise against: in memory, in a file, or at a PostgreSQL URL.

    Threads and processes may share one, and each call sees all earlier changes.

    Args:
        location: A file, which the first write makes; a postgresql:// URL; or None to keep it in memory.
        model: A `Model`, a catalogue name or a model folder, for a new gallery. A stored one remembers its own.
        create: False makes it an error if the gallery does not exist.
    """

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        model: Model | str | os.PathLike[str] | None = None,
        create: bool = True,
    ) -> None:
        super().__init__(location, model=model, create=create)
        # By a proxy, since a cycle would keep the store open after the last reference to the gallery has gone.
        self._views: Refitting[View | None] = Refitting(
            self._store, functools.partial(Gallery._new_view, weakref.proxy(self))
        )
        self._scenes = Scenes(self, self._store)

    def recognize(
        self, image: ImageSource, *, top: int = 3, false_accept_rate: float | None = None, closed_set: bool = False
    ) -> Recognition:
        """Name a picture's label, or None if it is unknown.

        Args:
            image: A path, bytes, a PIL image, an RGB array, a `Region`, or a vector from the gallery's model.
            top: How many candidates to give.
            false_accept_rate: The share of unknown pictures that may get a label: the gallery's own setting, or 0.05.
            closed_set: Always name the best label.
        """
        return self.recognize_many([image], top=top, false_accept_rate=false_accept_rate, closed_set=closed_set)[0]

    def recognize_many(
        self,
        images: Iterable[ImageSource],
        *,
        top: int = 3,
        false_accept_rate: float | None = None,
        closed_set: bool = False,
        adapt: bool = False,
    ) -> list[Recognition]:
        """Recognise each picture. Raises `PictureError` at the first unreadable one; `recognize_each` goes on.

        Args:
            images: Pictures, or vectors as `[N, D]`.
            top: As for `recognize`.
            false_accept_rate: As for `recognize`.
            closed_set: As for `recognize`.
            adapt: First learn what is usual among them, if there are 10 or more. That can only turn an unknown into
                a match, and nothing is stored. Without it, no answer depends on the other pictures.
        """
        results = []
        for outcome in self.recognize_each(
            images, top=top, false_accept_rate=false_accept_rate, closed_set=closed_set, adapt=adapt
        ):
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
        adapt: bool = False,
    ) -> Iterator[Recognition | PictureError]:
        """Yield a result or an error for each picture, in order and in constant memory.

        Args:
            images: As for `recognize_many`.
            top: As for `recognize`.
            false_accept_rate: As for `recognize`.
            closed_set: As for `recognize`.
            adapt: As for `recognize_many`. Every vector is then held, and the first result waits for the last picture.
        """
        _check_top(top)
        view = self.view()
        rate = None if closed_set else _rate(false_accept_rate, view.stored)
        queries: Iterable[Query | PictureError] = queries_of(view.model, images)
        state, near_misses, total = view.state, 0, 0
        if adapt:
            queries = list(queries)
            vectors = np.array([query.vector for query in queries if isinstance(query, Query)])
            state = adapted(view.rule, state, np.unique(vectors, axis=0))  # sorted, so that their order does not matter
        card = functools.partial(recognition_card, example_uri=example_uris(self.picture))
        for query in queries:
            if isinstance(query, PictureError):
                yield query
                continue
            result = view.recognize(state, query.vector, query.path, top, rate)
            near_misses, total = near_misses + (result.perhaps is not None), total + (query.picture is not None)
            yield result.showing(*filter(None, [query.picture]), card=card)
        if total and (step := advice.after_batch(view.rule, state, near_misses, total)):
            logger.warning("%s", step)

    def verify(
        self, first: ImageSource, second: ImageSource, *, false_accept_rate: float | None = None
    ) -> Verification:
        """Say whether two pictures are of one kind. The gallery's labels and calibration count, if it has any.

        Args:
            first: A picture.
            second: Another. Their order does not matter.
            false_accept_rate: The share of different pairs that may pass as the same.
        """
        view, model = self._views.current(), self.model
        rate, vectors = _rate(false_accept_rate, self._store.state()), vectors_of(model, first, second)
        if view is None:
            margin, is_undecided = claims.lone_pair_margin(rule := Rule.of(model), vectors, rate)
            note = advice.CANNOT_TELL if is_undecided else advice.NO_GALLERY
            result = advice.verification(margin, claims.pair_score(rule, vectors), note, undecided=is_undecided)
        else:
            result = view.verify_pair(vectors, rate)
        return result.showing(*kept_pictures(first, second))

    def verify_label(self, label: str, image: ImageSource, *, false_accept_rate: float | None = None) -> Verification:
        """Say whether a picture is of the label that it claims.

        Args:
            label: One that has examples.
            image: A picture.
            false_accept_rate: The share of false claims that may pass: by forgers, if the gallery was calibrated on
                forgeries, and otherwise by strangers.
        """
        view, label = self.view(), clean_label(label)
        if not self._store.newest([label], 1):
            self._of_label(label)
        rate = _rate(false_accept_rate, view.stored)
        return view.verify_label(vectors_of(view.model, image)[0], label, rate).showing(*kept_pictures(image))

    def search(self, image: ImageSource, *, top: int = 10) -> list[Candidate]:
        """Return the most similar examples, best first.

        Args:
            image: A picture.
            top: How many.
        """
        _check_top(top)
        view = self.view()
        card = functools.partial(candidate_card, example_uri=example_uris(self.picture))
        return [match.showing(card=card) for match in view.search(vectors_of(view.model, image)[0], top)]

    def threshold(self, false_accept_rate: float | None = None) -> Threshold:
        """Return the threshold that a rate gives here, how firm it is, and the step that would help next.

        Args:
            false_accept_rate: As for `recognize`.
        """
        view = self.view()
        return view.threshold(_rate(false_accept_rate, view.stored))

    def calibrate(
        self,
        *,
        known: LabelledPictures | None = None,
        unknown: Pictures | None = None,
        unlabelled: Pictures | None = None,
        forged: LabelledPictures | None = None,
        labels_are: LabelsAre | None = None,
        use_names: bool | None = None,
        false_accept_rate: float | None = None,
        add: bool = False,
        reset: bool = False,
        progress: Progress | None = None,
    ) -> Threshold:
        """Learn from real pictures that are not examples, and return the new threshold.

        Args:
            known: Labelled pictures of enrolled things. They tune the confidence.
            unknown: Pictures of nothing enrolled. They make the threshold firm.
            unlabelled: Any pictures from the queries' camera, 10 or more.
            forged: Forgeries, under the labels that they imitate. They set the threshold of `verify_label`.
            labels_are: "individuals" (this face) or "kinds" (any scratch).
            use_names: False makes it go by the pictures alone, and True by the labels' names too, as at first.
            false_accept_rate: Becomes the gallery's default.
            add: Keep the earlier pictures of each kind that is given. Otherwise they are replaced, with a warning.
            reset: First forget all earlier calibration.
            progress: As for `add`.
        """
        model, store = self.view().model, self._store
        rate = None if false_accept_rate is None else check_rate(false_accept_rate)
        calibrating.check_labels_are(labels_are)
        listed: dict[Role, calibrating.Listed | None] = {
            "known": None if known is None else given.labelled(known),
            "forged": None if forged is None else calibrating.listed_forgeries(store, forged),
            "unknown": None if unknown is None else given.unlabelled(unknown),
            "unlabelled": None if unlabelled is None else given.unlabelled(unlabelled),
        }
        embedded = {
            role: calibrating.embed_role(model, role, pictures, progress)
            for role, pictures in listed.items()
            if pictures is not None
        }
        if embedded or reset or rate or labels_are or use_names is not None:
            with self.editing("calibrate"), store.transaction(write=True):
                if reset:
                    calibrating.forget(store)
                calibrating.keep(store, model, embedded, add)
                if rate:
                    store.set_setting("false_accept_rate", rate)
                if labels_are:
                    store.set_setting(calibrating.LABELS_ARE, labels_are)
                if use_names is not None:
                    store.set_setting(names.USE_NAMES, bool(use_names))
        threshold = self.threshold()
        if unknown is not None and threshold.advice == "check_unknown":
            logger.warning("Many of these unknown pictures look enrolled. Check that they are of other things.")
        return threshold

    def find(
        self, image: ImageSource, *, min_confidence: float | None = None, false_accept_rate: float | None = None
    ) -> Scene:
        """Return every thing in a photo that is like an example, with its box and label, and their counts.

        Args:
            image: The photo. With a `Region`, only that part is searched; boxes are still in the whole photo's pixels.
            min_confidence: From 0 to 1; by default 0.3. Lower finds more, and more of it wrongly.
            false_accept_rate: As for `recognize`.
        """
        return self._scenes.find(image, min_confidence, false_accept_rate)

    def find_each(
        self,
        images: Iterable[ImageSource],
        *,
        min_confidence: float | None = None,
        false_accept_rate: float | None = None,
    ) -> Iterator[Scene | PictureError]:
        """Yield a scene or an error for each photo, in order and in constant memory, using every core.

        Args:
            images: As for `find`.
            min_confidence: As for `find`.
            false_accept_rate: As for `recognize`.
        """
        return self._scenes.find_each(images, min_confidence, false_accept_rate)

    def add_counterexample(self, *images: ImageSource) -> Changes:
        """Teach "not this": `find` leaves out what looks more like one of these than like an example.

        Args:
            images: Usually a `Region` round a box that was found wrongly.
        """
        if not images:
            raise InputError("There is no picture to add as a counterexample. Give at least one.")
        return self._add("counterexample", [("", image) for image in images], False, None)

    def counterexamples(self) -> list[Example]:
        """Return the counterexamples, oldest first. Their label is empty."""
        return [picture.example for picture in self._store.pictures("counterexample")]

    def remove_counterexample(self, counterexample_id: int) -> None:
        """Remove one counterexample.

        Args:
            counterexample_id: As `counterexamples` gives it.
        """
        if not (pictures := [p for p in self._store.pictures("counterexample") if p.id == counterexample_id]):
            name = self._store.name
            raise NotFoundError(f"{name} has no counterexample {counterexample_id}. `lookalike exclude` lists them.")
        with self.editing("remove"):
            self._store.delete(pictures)

    def _add(
        self, role: Role, pictures: Sequence[tuple[str, ImageSource]], skip_errors: bool, progress: Progress | None
    ) -> Changes:
        with self.editing("add"):
            return suggesting_faces(self._store, self.model, super()._add(role, pictures, skip_errors, progress))

    def view(self) -> View:
        """Return the gallery as it stands, fitted and ready to answer. It is for the package's own use."""
        if view := self._views.current():
            return view
        raise EmptyGalleryError(f"{self._store.name} is empty. Add examples first: lookalike add GALLERY FOLDER")

    def _new_view(self, _: State, previous: View | None) -> View | None:
        with self._store.transaction():
            model, count = self.model, self._store.count_examples(up_to=LARGEST_EXACT + 1)
            kind = IndexedView if count > LARGEST_EXACT else ExactView
            return kind(self._store, model, previous) if count else None

    def _after_edit(self) -> None:
        if self._store.state().model:
            try:
                names.embed_new_names(self._store, self.model)
            except ModelError as error:  # the edit is stored, and the next one tries again
                logger.warning("The labels' names could not be read. %s", error)

    def _texts(self) -> Iterable[str]:
        return names.all_texts(self._store).values()


def _rate(asked: float | None, state: State) -> float:
    return (state.false_accept_rate or DEFAULT_RATE) if asked is None else check_rate(asked)


def _check_top(top: int) -> None:
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is {top!r}; it must be a whole number, at least 1.")
