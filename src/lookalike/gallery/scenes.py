"""What can be asked about the things within a photo. It checks arguments and delegates."""

import os
import threading
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import TYPE_CHECKING

from lookalike.core.threads import one_blas_thread
from lookalike.errors import InputError, NotFoundError, PictureError
from lookalike.finding import DEFAULT_MIN_CONFIDENCE, Scene
from lookalike.gallery.questions import Questions
from lookalike.images import ImageSource, path_of
from lookalike.models import Model
from lookalike.results import Changes, Example

if TYPE_CHECKING:
    from lookalike.finding.finder import Finder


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
        self._finding_model: Model | None = None
        self._finder: tuple[str, Finder] | None = None

    def find(self, image: ImageSource, *, min_confidence: float | None = None) -> Scene:
        """Return every thing in a photo that is like an example, with its box and label, and their counts.

        Args:
            image: The photo. With a `Region`, only that part is searched; boxes are still in the whole photo's pixels.
            min_confidence: From 0 to 1; by default 0.3. Lower finds more, and more of it wrongly.
        """
        least = _checked(min_confidence)
        return _scene(self._current_finder(), image, least)

    def find_each(
        self, images: Iterable[ImageSource], *, min_confidence: float | None = None
    ) -> Iterator[Scene | PictureError]:
        """Yield a scene or an error for each photo, in order and in constant memory, using every core.

        Args:
            images: As for `find`.
            min_confidence: As for `find`.
        """
        least, finder = _checked(min_confidence), self._current_finder()

        def outcome(image: ImageSource) -> Scene | PictureError:
            try:
                return _scene(finder, image, least)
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
        if not (pictures := [p for p in self._store.pictures("counterexample") if p.id == counterexample_id]):
            name = self._store.name
            raise NotFoundError(f"{name} has no counterexample {counterexample_id}. `lookalike exclude` lists them.")
        self._store.delete(pictures)

    def _current_finder(self) -> "Finder":
        from lookalike.finding.stored import MODEL, read_finder  # late, since OpenCV is slow to import

        with self._preparing:
            revision = self._store.state().revision
            if self._finder is None or self._finder[0] != revision:
                if not self._store.count_examples(up_to=1):
                    self._filled_view()  # which says that it is empty
                own = self.model
                self._finding_model = self._finding_model or (
                    own if own.reference == MODEL else Model.load(MODEL, device=own.device, threads=own.threads)
                )
                with one_blas_thread():
                    self._finder = revision, read_finder(self._store, self._finding_model, self.recognize)
            return self._finder[1]


@one_blas_thread()
def _scene(finder: "Finder", image: ImageSource, min_confidence: float) -> Scene:
    from lookalike.finding.search import Target

    target = Target.of(image)
    return Scene(path_of(image), target.width, target.height, tuple(finder.things(target, min_confidence)))


def _checked(min_confidence: float | None) -> float:
    if min_confidence is None:
        return DEFAULT_MIN_CONFIDENCE
    if not isinstance(min_confidence, Real) or not 0 <= min_confidence <= 1:
        raise InputError(f"The least confidence is {min_confidence!r}; it must be from 0 to 1, such as 0.5.")
    return min_confidence
