"""An inspector at one moment, ready to answer."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
from PIL import Image

from lookalike.errors import PictureError
from lookalike.images import ImageSource, Region, load_picture, path_of
from lookalike.inspection.folders import GOOD
from lookalike.inspection.records import Defect, Inspection, Limit, Suspect
from lookalike.inspection.settings import Settings
from lookalike.models import Model
from lookalike.patches.grids import GridEncoder
from lookalike.patches.heat import Heat, regions
from lookalike.stores import Store, StoredPicture, read_photos

_BLOCKS = (6, 9)
_PATCHES = 400


def encoder_of(model: Model) -> GridEncoder:
    return GridEncoder(model, _BLOCKS)


class View:
    def __init__(self, store: Store, model: Model, pictures: list[StoredPicture], settings: Settings) -> None:
        self._model, self._encoder = model, encoder_of(model)
        self._good = [picture for picture in pictures if picture.label == GOOD]
        photos = [photo.image for photo in read_photos(store, self._good) if photo]
        self._grids = [self._grid(photo, cached=True) for photo in photos]
        if len(photos) == 1:
            scores = [self._heat(self._grid(photos[0].rotate(180), cached=True), self._grids)[0].max()]
        else:
            scores = [self._heat(g, [o for o in self._grids if o is not g])[0].max() for g in self._grids]
        self._scores = np.log(np.maximum(scores, 1e-3))

    def limit(self, rate: float) -> Limit:
        score = np.exp(NormalDist().inv_cdf(1 - rate) * max(float(self._scores.std()), 0.1))
        count = len(self._good)
        return Limit(rate, float(score), count * rate < 1, count, f"The threshold rests on {count} good pictures.")

    def suspects(self) -> list[Suspect]:
        return []

    def inspect_each(self, images: Iterator[ImageSource], limit: Limit) -> Iterator[Inspection | PictureError]:
        return self._model.map(lambda image: self._inspect(image, limit), images)

    def _inspect(self, image: ImageSource, limit: Limit) -> Inspection | PictureError:
        try:
            picture = load_picture(image)
        except PictureError as error:
            return PictureError(str(error))
        area = image.box if isinstance(image, Region) else (0, 0, *picture.size)
        heat, nearest = self._heat(self._grid(picture), self._grids)
        heat = heat / np.float32(np.exp(self._scores.mean()))
        defects = []
        for region in regions(heat, limit.score):
            left, top, right, bottom = region.outline(picture.size)[0]
            defects.append(
                Defect((left + area[0], top + area[1], right + area[0], bottom + area[1]), None, region.peak)
            )
        example, score = self._good[nearest].example, float(heat.max())
        return Inspection(
            path_of(image), not defects, score, limit.score, limit.rough, tuple(defects), example, area, heat
        )

    def _grid(self, picture: Image.Image, cached: bool = False) -> Heat:
        shape = self._encoder.shape_for(picture.size, _PATCHES)
        grid = self._encoder.encode(picture, shape, cached=cached).astype(np.float32)
        return grid / np.linalg.norm(grid, axis=-1, keepdims=True)

    def _heat(self, grid: Heat, others: list[Heat]) -> tuple[Heat, int]:
        flat = grid.reshape(-1, grid.shape[2])
        distances = np.array([1 - (flat @ other.reshape(-1, grid.shape[2]).T).max(1) for other in others])
        return np.sqrt(distances.min(0).clip(0)).reshape(grid.shape[:2]), int(distances.mean(1).argmin())
