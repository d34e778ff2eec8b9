"""What can be asked about the things within a photo. It checks arguments and delegates."""

import os
import threading
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import TYPE_CHECKING

from lookalike.errors import InputError, NotFoundError, PictureError
from lookalike.finding import DEFAULT_MIN_CONFIDENCE, Scene
from lookalike.gallery.questions import Questions
from lookalike.gallery.threads import one_blas_thread
from lookalike.images import ImageSource
from lookalike.models import Model
from lookalike.models.catalogue import DEFAULT
from lookalike.results import Changes, Example

if TYPE_CHECKING:
    from lookalike.finding.finder import Finder
    from lookalike.finding.search import Searcher


class Scenes(Questions):
    """The part of a gallery that finds and counts."""

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        model: Model | str | os.PathLike[str] | None = None,
        create: bool = True,
    ) -> None:
        super().__init__(location, model=model, create=create)
        self._preparing = threading.Lock()
        self._searcher: Searcher | None = None
        self._finder: tuple[str, Finder] | None = None

    def find(self, image: ImageSource, *, min_confidence: float | None = None) -> Scene:
        """Return every thing in a photo that is like an example, with its box and label, and their counts.

        Args:
            image: The photo. With a `Region`, only that part is searched; boxes are still in the whole photo's pixels.
            min_confidence: From 0 to 1; by default 0.3. Lower finds more, and more of it wrongly.
        """
        least = _checked(min_confidence)
        with one_blas_thread():
            return self._current_finder().find(image, least)

    def find_each(
        self, images: Iterable[ImageSource], *, min_confidence: float | None = None
    ) -> Iterator[Scene | PictureError]:
        """Yield a scene or an error for each photo, in order and in constant memory, using every core.

        Args:
            images: As for `find`.
            min_confidence: As for `find`.
        """
        least, finder = _checked(min_confidence), self._current_finder()

        @one_blas_thread()
        def outcome(image: ImageSource) -> Scene | PictureError:
            try:
                return finder.find(image, least)
            except PictureError as error:
                return error

        return self.model.map(outcome, images)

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
        if not (pictures := self._store.with_ids([counterexample_id], ["counterexample"])):
            name = self._store.name
            raise NotFoundError(f"{name} has no counterexample {counterexample_id}. `lookalike exclude` lists them.")
        self._store.delete(pictures)

    def _current_finder(self) -> "Finder":
        # Late, since OpenCV is slow to import.
        from lookalike.finding.finder import Finder
        from lookalike.finding.search import Searcher
        from lookalike.finding.stored import read_matcher

        with self._preparing:
            revision = self._store.state().revision
            if self._finder is None or self._finder[0] != revision:
                if not self._store.count_examples(up_to=1):
                    self._filled_view()
                if self._searcher is None:  # the proposer was trained on the default model's patches
                    self._searcher = Searcher(self.model if self.model.reference == DEFAULT else Model.load())
                matcher = read_matcher(self._store, self._searcher.model)
                if matcher is None:
                    raise InputError("Finding needs pictures of the labels, and at most 2,000 labels.")
                self._finder = revision, Finder(self._searcher, matcher)
            return self._finder[1]


def _checked(min_confidence: float | None) -> float:
    if min_confidence is None:
        return DEFAULT_MIN_CONFIDENCE
    if not isinstance(min_confidence, Real) or not 0 <= min_confidence <= 1:
        raise InputError(f"The least confidence is {min_confidence!r}; it must be from 0 to 1, such as 0.5.")
    return min_confidence
