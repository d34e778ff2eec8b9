"""What can be asked about the things within a photo. It checks arguments and delegates."""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING

from lookalike.collection.stores import Store
from lookalike.core.threads import one_blas_thread
from lookalike.errors import InputError, PictureError
from lookalike.finding import DEFAULT_MIN_CONFIDENCE, Scene, Thing
from lookalike.finding.sheet import scene_card
from lookalike.gallery.people import find_people
from lookalike.images import ImageSource, Region, path_of, snapshot
from lookalike.models import Model
from lookalike.reports.kept import KeptPicture

if TYPE_CHECKING:
    from lookalike.finding.finder import Finder
    from lookalike.gallery.gallery import Gallery


class Scenes:
    """Keeps a finder up to date with a gallery."""

    def __init__(self, gallery: "Gallery", store: Store) -> None:
        self._gallery, self._store = weakref.proxy(gallery), store
        self._preparing = threading.Lock()
        self._finding_model: Model | None = None
        self._finder: tuple[str, Finder] | None = None

    def find(self, image: ImageSource, min_confidence: float | None, rate: float | None) -> Scene:
        return self._finding(_checked(min_confidence), rate)(image)

    def find_each(
        self, images: Iterable[ImageSource], min_confidence: float | None, rate: float | None
    ) -> Iterator[Scene | PictureError]:
        find = self._finding(_checked(min_confidence), rate)

        def outcome(image: ImageSource) -> Scene | PictureError:
            try:
                return find(image)
            except PictureError as error:
                return error

        return self._gallery.model.map(outcome, images)

    def _finding(self, least: float, rate: float | None) -> Callable[[ImageSource], Scene]:
        if self._gallery.model.profile.detector:
            self._gallery.threshold(rate)  # which refuses an empty gallery, and a rate that is out of range
            return partial(_scene, partial(find_people, self._gallery, min_confidence=least, rate=rate))
        return partial(_scene, partial(self._current_finder().things, min_confidence=least))

    def _current_finder(self) -> "Finder":
        from lookalike.finding.stored import MODEL, read_finder  # late, since OpenCV is slow to import

        with self._preparing:
            revision = self._store.state().revision
            if self._finder is None or self._finder[0] != revision:
                if not self._store.count_examples(up_to=1):
                    self._gallery.threshold()  # which says that it is empty
                own = self._gallery.model
                self._finding_model = self._finding_model or (
                    own if own.reference == MODEL else Model.load(MODEL, device=own.device, threads=own.threads)
                )
                with one_blas_thread():
                    self._finder = revision, read_finder(self._store, self._finding_model, self._gallery.recognize)
            return self._finder[1]


@one_blas_thread()
def _scene(things_in: Callable[..., list[Thing]], image: ImageSource) -> Scene:
    from lookalike.finding.search import Target

    target = Target.of(image)
    scene = Scene(path_of(image), target.width, target.height, tuple(things_in(target)))
    photo = KeptPicture(snapshot(image.image if isinstance(image, Region) else image), side=640)
    return scene.showing(photo, card=partial(scene_card, labels=list(scene.counts)))


def _checked(min_confidence: float | None) -> float:
    if min_confidence is None:
        return DEFAULT_MIN_CONFIDENCE
    if not isinstance(min_confidence, Real) or not 0 <= min_confidence <= 1:
        raise InputError(f"The least confidence is {min_confidence!r}; it must be from 0 to 1, such as 0.5.")
    return min_confidence
