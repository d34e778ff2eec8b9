"""An inspector at one moment, ready to answer."""

import hashlib
import logging
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lookalike.collection.stores import Store, StoredPicture
from lookalike.core.arrays import Scores
from lookalike.core.threads import one_blas_thread
from lookalike.errors import GalleryError, PictureError
from lookalike.images import Box, ImageSource, NamedBytes, Region, path_of
from lookalike.inspection.features import RECIPE, Part, PartEncoder
from lookalike.inspection.folders import GOOD
from lookalike.inspection.records import Defect, Inspection, Limit, Suspect
from lookalike.inspection.settings import Settings
from lookalike.inspection.sheet import SIDE
from lookalike.inspection.standard import Standard
from lookalike.models import Model
from lookalike.reports.kept import KeptPicture
from lookalike.reports.sheet import Card
from lookalike.tasks.patches.heat import regions

logger = logging.getLogger(__name__)

MOST_GOOD_PATCHES = 350_000  # about 500 good pictures, or 13 that are searched in 25,000 patches each
_MOST_HELD_OUT = 250
_TURNED_VIEWS, _MOST_TURNS = 44, 11  # in all, and of one picture


class StaleError(Exception):
    """A picture was removed while the view was being built."""


class View:
    """Fitted to these pictures of a store. It reads the store only while it is built."""

    def __init__(self, store: Store, model: Model, pictures: Sequence[StoredPicture], settings: Settings) -> None:
        self._model, self._encoder = model, PartEncoder(model, settings)
        with one_blas_thread():
            self._good, parts = self._encode_good(store, [p for p in reversed(pictures) if p.label == GOOD])
            turned = list(self._turned(store)) if settings.any_angle else []
            self._standard = Standard([*enumerate(parts), *turned])
            defects = [picture for picture in pictures if picture.label != GOOD]
            self._teach(store, defects)
            self._suspects: list[Suspect] = []
            if len(parts) > 1:
                inputs = [RECIPE, settings, *(p.digest for p in self._good), None, *(p.digest for p in defects)]
                self._calibrate(parts[:_MOST_HELD_OUT], hashlib.sha256(repr(inputs).encode()).hexdigest())

    def limit(self, rate: float) -> Limit:
        return self._standard.calibration.limit(rate)

    def suspects(self) -> list[Suspect]:
        return list(self._suspects)

    def inspect_each(
        self, images: Iterator[ImageSource], limit: Limit, card: Callable[..., Card]
    ) -> Iterator[Inspection | PictureError]:
        return self._model.map(lambda image: self._inspect(image, limit, card), images)

    def _inspect(self, image: ImageSource, limit: Limit, card: Callable[..., Card]) -> Inspection | PictureError:
        try:
            part = self._encoder.encode(image)
        except PictureError as error:
            return PictureError(str(error))  # a fresh one, whose traceback holds no pixels
        left, top, right, bottom = part.area
        defects = []
        with one_blas_thread():
            reading = self._standard.read(part)
            for region in regions(reading.heat, limit.score):
                box = region.outline((right - left, bottom - top))[0]
                label = self._standard.kinds.name(region, reading.layers, reading.comparisons)
                defects.append(Defect((box[0] + left, box[1] + top, box[2] + left, box[3] + top), label, region.peak))
        return Inspection(
            path_of(image),
            passed=not defects,
            score=float(reading.heat.max()),
            threshold=limit.score,
            rough=limit.rough,
            defects=tuple(defects),
            nearest_good=self._good[reading.comparisons[0].nearest].example,
            area=part.area,
            heat=reading.heat,
        ).showing(KeptPicture(image, SIDE), card=card)

    def _encode_good(self, store: Store, pictures: list[StoredPicture]) -> tuple[list[StoredPicture], list[Part]]:
        """The first pictures, up to the limit."""
        parts: list[Part] = []
        patches = 0
        for part in self._model.map(lambda p: self._encoder.encode(_source(store, p), digest=p.digest), pictures):
            patches += sum(scale.ignored.size for scale in part.scales)
            if patches > MOST_GOOD_PATCHES:
                logger.warning("Only the newest %d of %d good pictures fit in memory.", len(parts), len(pictures))
                break
            parts.append(part)
        return pictures[: len(parts)], parts

    def _turned(self, store: Store) -> Iterator[tuple[int, Part]]:
        """Views at other angles. With many pictures, each needs few."""
        count = min(len(self._good), _TURNED_VIEWS)
        turns = min(_MOST_TURNS, _TURNED_VIEWS // count)

        def view(job: tuple[int, int]) -> tuple[int, Part]:
            picture = self._good[job[0]]
            # From its digest, so that a picture keeps its cached views when others arrive.
            angle = 360 * (job[1] + 0.5 + int(picture.digest[:4], 16) / 2**16) / (turns + 1)
            source = _source(store, picture)
            return job[0], self._encoder.encode(source, angle=angle, digest=picture.digest, detail=False)

        return self._model.map(view, [(number, turn) for number in range(count) for turn in range(turns)])

    def _teach(self, store: Store, defects: list[StoredPicture]) -> None:
        parts = self._model.map(lambda p: self._encoder.encode(_photo(store, p), digest=p.photo), defects)
        for picture, part in zip(defects, parts, strict=True):
            self._standard.teach(
                picture.label, part, picture.box and np.divide(picture.box, part.area[2:] * 2).tolist()
            )

    def _calibrate(self, parts: list[Part], key: str) -> None:
        held_out: Scores | None = self._model.cache.get(key, np.ndarray)
        if held_out is None:
            held_out = self._standard.held_out(list(enumerate(parts)), self._model.map)
            self._model.cache.put({key: held_out.ravel()})
        boxes, calibration = self._standard.calibrate(held_out), self._standard.calibration
        self._suspects = [
            Suspect(self._good[n].example, float(calibration.scores[n]), _in_pixels(boxes[n], parts[n].area))
            for n in calibration.outliers()
        ]


def _photo(store: Store, picture: StoredPicture) -> bytes:
    with store.transaction():
        if photo := store.photo(picture.photo or ""):
            return NamedBytes(photo.content, picture.path or f"Example {picture.id}")
        if store.with_ids([picture.id]):
            raise GalleryError(f"{store.name} has lost the picture of example {picture.id}. Remove that example.")
    raise StaleError


def _source(store: Store, picture: StoredPicture) -> ImageSource:
    return Region(_photo(store, picture), picture.box) if picture.box else _photo(store, picture)


def _in_pixels(shares: Scores, area: Box) -> Box:
    size = np.subtract(area[2:], area[:2])
    left, top, right, bottom = (np.tile(area[:2], 2) + shares * np.tile(size, 2)).tolist()
    return int(left), int(top), math.ceil(right), math.ceil(bottom)
