"""An inspector at one moment: its pictures read from the store, and its state fitted or taken from the cache."""

import hashlib
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.collection.refitting import StaleError
from lookalike.collection.stores import Store, StoredPicture
from lookalike.core.calibration import needed_for
from lookalike.core.text import counted
from lookalike.core.threads import one_blas_thread
from lookalike.errors import EmptyGalleryError, GalleryError, PictureError
from lookalike.images import ImageSource, NamedBytes, Region, path_of, read_once
from lookalike.inspection.features import PartEncoder, area_of
from lookalike.inspection.folders import GOOD
from lookalike.inspection.records import Defect, Inspection, Limit, Suspect
from lookalike.inspection.settings import Settings
from lookalike.inspection.sheet import SIDE
from lookalike.models import Model
from lookalike.reports.kept import KeptPicture
from lookalike.reports.sheet import Card
from lookalike.tasks import inspection
from lookalike.tasks.inspection.parts import Grid, Part
from lookalike.tasks.inspection.threshold import outliers, threshold

logger = logging.getLogger(__name__)

MOST_GOOD_PATCHES = 200_000  # about 290 good pictures, or 7 that are searched in 25,000 patches each
_ANGLES = range(45, 360, 45)
_MOST_TURNED = 4  # good pictures
_METHOD = 5  # part of the cache's key: raise it with any change to the task
_MIXED = (
    "The threshold is rough: the good pictures are so unlike each other that even another thing may pass. "
    "Take them with one camera and light, and add a second picture of each variant."
)


@dataclass(frozen=True)
class _Cached:
    inputs: NDArray[np.uint8]
    """A hash of all that the state depends on."""
    state: inspection.State


class Fitted:
    """It reads the store only while it is built. Threads may share it."""

    def __init__(self, store: Store, model: Model, settings: Settings) -> None:
        pictures = store.pictures("example")
        good, defects = ([p for p in pictures if (p.label == GOOD) == side] for side in (True, False))
        if not good:
            raise EmptyGalleryError(
                f"{store.name} has no good picture. Add some first: lookalike add INSPECTOR FOLDER --good"
            )
        self._store, self._model, self._encoder = store, model, PartEncoder(model, settings)
        self.kinds = list(dict.fromkeys(picture.label for picture in defects))
        """The labels that the state's numbers stand for."""
        taught = [(self.kinds.index(picture.label), picture.digest) for picture in defects]
        inputs = _METHOD, model.profile.patches, settings, [picture.digest for picture in good], taught
        digest, slot = hashlib.sha256(repr(inputs).encode()).digest(), ("inspector", store.identity)
        # A state is large, so each replaces its inspector's last one.
        if (cached := model.cache.get(slot, _Cached)) is None or cached.inputs.tobytes() != digest:
            with one_blas_thread():
                examples = self._examples(good[::-1], defects, settings.any_angle)
                cached = _Cached(
                    np.frombuffer(digest, np.uint8), inspection.fit(examples, model.profile.patches, model.map)
                )
            model.cache.put({slot: cached})
        self.state = cached.state
        self._good = good[::-1][: max(1, len(self.state.held_out))]
        if len(self._good) < len(good):
            logger.warning("Only the newest %d of %d good pictures fit in memory.", len(self._good), len(good))
        self.suspects = [self._suspect(n) for n in outliers(self.state.held_out, self.state.profile.spread)]

    def limit(self, rate: float) -> Limit:
        profile, count, wanted = self.state.profile, len(self._good), needed_for(rate)
        is_mixed = self.state.scales[0].typical[0] > 1.15 * profile.lone_typical[1]
        score = threshold(self.state.held_out, profile.spread, rate)
        return Limit(rate, score, count < wanted or is_mixed, count, _MIXED if is_mixed else _note(rate, count, wanted))

    def inspect_each(
        self, images: Iterator[ImageSource], limit: Limit, card: Callable[..., Card]
    ) -> Iterator[Inspection | PictureError]:
        return self._model.map(lambda image: self._inspect(image, limit, card), images)

    def _inspect(self, image: ImageSource, limit: Limit, card: Callable[..., Card]) -> Inspection | PictureError:
        try:
            readable = read_once(image)
            part, (left, top, right, bottom) = self._encoder.encode(readable), area_of(readable)
        except PictureError as error:
            return PictureError(str(error), code=error.code)  # a fresh one, whose traceback holds no pixels
        with one_blas_thread():
            prediction = inspection.predict(self.state, part, limit.score)
        defects = []
        for region, kind, is_certain in prediction.defects:
            box, name = region.outline((right - left, bottom - top))[0], None if kind is None else self.kinds[kind]
            label, perhaps = (name, None) if is_certain else (None, name)
            defects.append(
                Defect((box[0] + left, box[1] + top, box[2] + left, box[3] + top), label, region.peak, perhaps)
            )
        return Inspection(
            path_of(image),
            passed=not defects,
            score=float(prediction.scores.max()),
            threshold=limit.score,
            rough=limit.rough,
            defects=tuple(defects),
            nearest_good=self._good[prediction.nearest].example,
            area=(left, top, right, bottom),
            heat=prediction.scores,
        ).showing(KeptPicture(image, SIDE), card=card)

    def _examples(
        self, good: list[StoredPicture], defects: list[StoredPicture], any_angle: bool | None
    ) -> inspection.Examples:
        """Of the good pictures, the first up to the limit."""
        parts: list[Part] = []
        patches = 0
        for part in self._model.map(lambda p: self._encoder.encode(self._source(p), digest=p.digest), good):
            if (patches := patches + sum(scale.ignored.size for scale in part)) > MOST_GOOD_PATCHES:
                break
            parts.append(part)
        oldest = range(len(parts))[::-1]  # their turned views stay cached when pictures are added
        turned = [] if any_angle is False else self._turned(good, oldest[:1])
        if any_angle is None and len(parts) > 1:
            first, *others = (parts[number][0].grid for number in oldest[:6])
            any_angle = inspection.lie_at_any_angle(
                first, [grid for _, grid in turned], others, self._model.profile.patches
            )
        turned = [] if any_angle is False else turned + self._turned(good, oldest[1:_MOST_TURNED])
        return inspection.Examples(parts, turned, list(self._model.map(self._taught, defects)))

    def _turned(self, good: list[StoredPicture], numbers: Sequence[int]) -> list[tuple[int, Grid]]:
        def view(job: tuple[int, int]) -> tuple[int, Grid]:
            picture = good[job[0]]
            return job[0], self._encoder.encode(self._source(picture), angle=job[1], digest=picture.digest)[0].grid

        return list(self._model.map(view, [(number, angle) for number in numbers for angle in _ANGLES]))

    def _taught(self, picture: StoredPicture) -> inspection.Taught:
        photo = self._photo(picture)
        box = picture.box and np.divide(picture.box, area_of(photo)[2:] * 2).tolist()
        return inspection.Taught(
            self.kinds.index(picture.label), self._encoder.encode(photo, digest=picture.photo), box
        )

    def _suspect(self, number: int) -> Suspect:
        picture = self._good[number]
        area = np.reshape(area_of(self._source(picture)), (2, 2))
        left, top, right, bottom = (
            area[0] + self.state.held_out_boxes[number].reshape(2, 2) * (area[1] - area[0])
        ).flat
        box = int(left), int(top), math.ceil(right), math.ceil(bottom)
        return Suspect(picture.example, float(self.state.held_out[number]), box)

    def _photo(self, picture: StoredPicture) -> bytes:
        with self._store.transaction():
            if photo := self._store.photo(picture.photo or ""):
                return NamedBytes(photo.content, picture.path or f"Example {picture.id}")
            if self._store.with_ids([picture.id]):
                raise GalleryError(
                    f"{self._store.name} has lost the picture of example {picture.id}. Remove that example."
                )
        raise StaleError

    def _source(self, picture: StoredPicture) -> ImageSource:
        return Region(self._photo(picture), picture.box) if picture.box else self._photo(picture)


def _note(rate: float, count: int, wanted: int) -> str:
    if count >= wanted:
        return f"The threshold rests on {counted(count, 'good picture')}, each scored against the others."
    basis = (
        "one good picture, it is a guess from other kinds of part"
        if count == 1
        else f"{count} good pictures, it is an estimate"
    )
    return (
        f"The threshold is rough: with {basis}, and false alarms may be far from {100 * rate:g}%. "
        f"It is firm from {wanted:,} good pictures of different parts."
    )
