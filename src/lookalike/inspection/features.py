"""A picture as patches at one or two scales: the whole part at a glance, and fine detail where that is needed."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import PictureError
from lookalike.images import Box, ImageSource, Region, load_picture, path_of, picture_size, read_once
from lookalike.inspection.settings import Settings
from lookalike.models import Model
from lookalike.tasks.patches.grids import Grid, GridEncoder, Shape

# Chosen on the pictures of `benchmarks/inspection.py tuning`. Change RECIPE with any of them: it names cached results.
RECIPE = "inspection 2"
PATCHES = 676

MOST_PATCHES = 100_000  # of one picture
_PATCH_PER_DEFECT = 1.4  # a defect must be 10 pixels wide at the model's 14 a patch
_FINEST_PATCH = 7  # pixels; enlarging a picture more than twice shows nothing new
_ACROSS_A_STRIP = 16  # patches
_WORTH_DETAIL = 1.3  # times finer than the glance


@dataclass(frozen=True, eq=False)
class Scale:
    grid: Grid
    ignored: NDArray[np.bool_]
    """`[rows, columns]`."""
    smallest: float
    """The smallest defect that matters, in patches."""


@dataclass(frozen=True, eq=False)
class Part:
    area: Box
    scales: list[Scale]
    """The glance, and then the detail if there is any."""


class PartEncoder:
    """Raises `ModelError` if the model has no patch features."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._encoder, self._cache, self._settings = (
            GridEncoder(model, model.profile.patches.blocks),
            model.cache,
            settings,
        )

    def encode(self, image: ImageSource, *, angle: float = 0, digest: str | None = None, detail: bool = True) -> Part:
        """Raises `PictureError` if the picture cannot be read, or cannot be inspected with these settings.

        Args:
            image: Any picture.
            angle: Turn it by so many degrees first.
            digest: Names a picture that will come again, whose patches are then cached.
            detail: False leaves out the finer scale.
        """
        image, name = read_once(image), path_of(image) or "The picture"
        width, height = picture_size(image.image if isinstance(image, Region) else image)
        left, top, right, bottom = image.box if isinstance(image, Region) else (0, 0, width, height)
        area = left, top, max(left + 1, min(right, width)), max(top + 1, min(bottom, height))
        shapes, boxes = self._shapes(area, name)[: 1 + detail], self._ignored_shares(area)
        picture, scales = None, []
        for shape in shapes[::-1]:  # the finest first, since it decides how much of the picture is decoded
            ignored, key = _covered(shape, boxes), f"{RECIPE} {digest} {shapes} {shape} {boxes.tolist()} {angle}"
            if ignored.all():
                raise PictureError(f"{name} lies wholly in the areas to ignore. Make them smaller.")
            if digest and (kept := self._cache.get(key, np.ndarray)) is not None:
                grid = kept.view(np.float16).reshape(*shape, -1)
            else:
                at_least = round(min(shape) * self._encoder.stride * (2 if len(shapes) == 1 else 1))
                picture = picture or _prepared(load_picture(image, at_least=at_least), boxes, angle)
                grid = self._encoder.encode(picture, shape)
                if digest and grid.size % 2 == 0:
                    self._cache.put({key: grid.ravel().view(np.float32)})  # the cache keeps the bytes as they are
            scales.append(Scale(grid, ignored, (self._settings.smallest_defect or 0) / _patch_side(area, shape)))
        return Part(area, scales[::-1])

    def _shapes(self, area: Box, name: str) -> list[Shape]:
        width, height = area[2] - area[0], area[3] - area[1]
        glance = self._encoder.shape_for((width, height), PATCHES)
        side = max(min(width, height) / _ACROSS_A_STRIP, self._encoder.stride)  # only a long strip gains from this
        if smallest := self._settings.smallest_defect:
            side = max(_PATCH_PER_DEFECT * smallest, _FINEST_PATCH)
        if side * _WORTH_DETAIL > _patch_side(area, glance):
            return [glance]
        if width * height / side**2 > MOST_PATCHES:
            side = math.sqrt(width * height / MOST_PATCHES)
            if smallest:
                raise PictureError(
                    f"{name} is too large to search for a defect of {smallest:g} pixels. "
                    f"Ask for one of at least {math.ceil(side / _PATCH_PER_DEFECT)}, or cut the picture into pieces."
                )
        return [glance, (max(1, round(height / side)), max(1, round(width / side)))]

    def _ignored_shares(self, area: Box) -> NDArray[np.float64]:
        """`[boxes, 4]`, from 0 to 1 within the area."""
        corner, size = np.tile(area[:2], 2), np.tile(np.subtract(area[2:], area[:2]), 2)
        boxes = [np.array(box) if max(box) <= 1 else (box - corner) / size for box in self._settings.ignore]
        return np.reshape(boxes, (-1, 4)).clip(0, 1)


def _patch_side(area: Box, shape: Shape) -> float:
    return max((area[2] - area[0]) / shape[1], (area[3] - area[1]) / shape[0])


def _covered(shape: Shape, boxes: NDArray[np.float64]) -> NDArray[np.bool_]:
    rows, columns = (np.indices(shape) + 0.5) / np.reshape(shape, (2, 1, 1))
    covered = np.zeros(shape, bool)
    for left, top, right, bottom in boxes:
        covered |= (left < columns) & (columns < right) & (top < rows) & (rows < bottom)
    return covered


def _prepared(picture: Image.Image, boxes: NDArray[np.float64], angle: float) -> Image.Image:
    """Ignored areas are painted over, since every patch sees the whole picture."""
    if not (len(boxes) or angle):
        return picture
    import cv2

    pixels = _painted(np.array(picture), boxes)
    if angle:
        turn = cv2.getRotationMatrix2D(((picture.width - 1) / 2, (picture.height - 1) / 2), angle, 1)
        turned = cv2.warpAffine(pixels, turn, picture.size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        pixels = _painted(np.asarray(turned, np.uint8), boxes)
    return Image.fromarray(pixels)


def _painted(pixels: NDArray[np.uint8], boxes: NDArray[np.float64]) -> NDArray[np.uint8]:
    """Fill each box with the colour round it, which draws no edge on a plain ground."""
    height, width = pixels.shape[:2]
    hidden, edges = np.zeros((height, width), bool), np.rint(boxes * (width, height, width, height)).astype(int)
    for left, top, right, bottom in edges:
        hidden[top:bottom, left:right] = True
    for left, top, right, bottom in edges:
        around = np.s_[max(0, top - 4) : bottom + 4, max(0, left - 4) : right + 4]
        rim = pixels[around][~hidden[around]]
        pixels[top:bottom, left:right] = np.median(rim, axis=0) if len(rim) else 128
    return pixels
