"""Find a gallery's things in photos: keep the task fitted to the store, and give it each photo's features."""

import functools
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lookalike.collection.refitting import Refitting
from lookalike.collection.stores import State, Store, StoredPicture
from lookalike.core.arrays import Vectors
from lookalike.core.threads import one_blas_thread
from lookalike.errors import InputError, PictureError
from lookalike.finding import DEFAULT_MIN_CONFIDENCE, Scene, Thing
from lookalike.finding.boxes import overlaps
from lookalike.finding.sheet import scene_card
from lookalike.gallery.people import find_people, is_of_individuals
from lookalike.gallery.queries import Recognizer
from lookalike.gallery.targets import Target
from lookalike.images import Box, ImageSource, Region, load_picture, path_of, snapshot, whole_of
from lookalike.models import Model
from lookalike.models.pretrained import FINDING, LIGHT
from lookalike.models.profile import FindingProfile
from lookalike.reports.kept import KeptPicture
from lookalike.tasks.recognition.calibration import log_odds_of

if TYPE_CHECKING:  # the task is imported late, since OpenCV is slow to import
    from lookalike.tasks import finding
    from lookalike.tasks.finding.naming import Answer
    from lookalike.tasks.finding.scanning import Scan

_SAME_BOX = 0.6  # intersection over union
_LABELS_WEIGHED = 10
_MOST_REMEMBERED = 3200  # patches, of 8 KB each


class _Fit(NamedTuple):
    state: "finding.State"
    model: Model
    """Gives the patches."""
    profile: FindingProfile
    unwanted: list[StoredPicture]


class Scenes:
    def __init__(self, gallery: Recognizer, store: Store) -> None:
        self._gallery, self._store = weakref.proxy(gallery), store
        self._fits = Refitting(store, functools.partial(_fitted, store))

    def find(self, image: ImageSource, min_confidence: float | None, rate: float | None) -> Scene:
        return _scene(self._finder(min_confidence, rate), image)

    def find_each(
        self, images: Iterable[ImageSource], min_confidence: float | None, rate: float | None
    ) -> Iterator[Scene | PictureError]:
        finder = self._finder(min_confidence, rate)

        def outcome(image: ImageSource) -> Scene | PictureError:
            try:
                return _scene(finder, image)
            except PictureError as error:
                return error

        return self._gallery.model.map(outcome, images)

    def _finder(self, min_confidence: float | None, rate: float | None) -> Callable[[Target], list[Thing]]:
        least = DEFAULT_MIN_CONFIDENCE if min_confidence is None else min_confidence
        if not isinstance(least, Real) or not 0 <= least <= 1:
            raise InputError(f"The least confidence is {least!r}; it must be from 0 to 1, such as 0.5.")
        self._gallery.threshold(rate)  # which refuses an empty gallery, and a rate that is out of range
        if (model := self._gallery.model).profile.detector:
            return functools.partial(find_people, self._gallery, min_confidence=least, rate=rate)
        return functools.partial(self._things, self._fits.current(model), least, rate)

    def _things(self, fit: _Fit, least: float, rate: float | None, target: Target) -> list[Thing]:
        from lookalike.tasks.finding import predict

        features = _Features(self._gallery, fit, target, rate)
        try:
            found = predict(fit.state, features, of_individuals=is_of_individuals(self._store.state()))
        except PictureError as error:
            if error.code != "too_small":
                raise
            raise PictureError(f"{path_of(target.photo) or 'The photo'} {error}", code=error.code) from None
        # A box that was itself taught as a counterexample goes, however like an example it is.
        taught = np.array([one.box for one in fit.unwanted if one.photo == target.digest and one.box]).reshape(-1, 4)
        kept = [t for t in found if t.confidence >= least and (overlaps(np.array([t.box]), taught) <= _SAME_BOX).all()]
        details = self._store.details(list({thing.label for thing in kept if thing.label}))
        return [replace(thing, details=dict(details.get(thing.label or "", {}))) for thing in kept]


@dataclass(frozen=True)
class _Features:
    gallery: Recognizer
    fit: _Fit
    target: Target
    rate: float | None

    @property
    def area(self) -> Box:
        return self.target.area

    @property
    def side(self) -> float:
        return (self.target.width * self.target.height) ** 0.5

    def scan(self, area: Box, patches: int) -> "Scan":
        scan = _remembered_scan if patches <= _MOST_REMEMBERED else _scan
        return scan(replace(self.target, area=area), patches, self.fit.model, self.fit.profile)

    def recognize(self, boxes: Sequence[Box]) -> list["Answer"]:
        return answers(self.gallery, self.gallery.model.embed(Region(self.target.photo, b) for b in boxes), self.rate)


def answers(gallery: Recognizer, crops: Vectors, rate: float | None) -> list["Answer"]:
    from lookalike.tasks.finding.naming import Answer

    threshold = gallery.threshold(rate)
    level = float(log_odds_of(threshold.score))
    return [
        Answer([c.label for c in r.candidates], log_odds_of([c.score for c in r.candidates]), level, threshold.rough)
        for r in gallery.recognize_many(crops, top=_LABELS_WEIGHED)
    ]


@one_blas_thread()
def _fitted(store: Store, _: State, previous: _Fit | None, own: Model) -> _Fit:
    from lookalike.gallery.exemplars import fit_finding

    model = own if own.profile.finding else previous.model if previous else None
    model = model or Model.load(LIGHT, device=own.device, threads=own.threads)
    profile = model.profile.finding or FINDING
    return _Fit(fit_finding(store, model, profile), model, profile, store.pictures("counterexample"))


def _scan(target: Target, patches: int, model: Model, profile: FindingProfile) -> "Scan":
    from lookalike.tasks.finding.scanning import Scan

    encoder = model.patch_encoder(profile.blocks)
    picture = load_picture(target.source, at_least=round(patches**0.5 * encoder.stride))
    return Scan.of(picture, target.area, patches, encoder, profile)


# A page asks about a photo again after each correction, and an evaluation asks about it for each gallery.
_remembered_scan = functools.lru_cache(4)(_scan)


@one_blas_thread()
def _scene(finder: Callable[[Target], list[Thing]], image: ImageSource) -> Scene:
    target = Target.of(image)
    scene = Scene(path_of(image), target.width, target.height, tuple(finder(target)))
    photo = KeptPicture(snapshot(whole_of(image)), side=640)
    return scene.showing(photo, card=functools.partial(scene_card, labels=list(scene.counts)))
