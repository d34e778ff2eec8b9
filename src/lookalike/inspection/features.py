"""A picture as patches at one or two scales: an overview of the whole part, and fine detail where that is needed."""

import functools
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import PictureError
from lookalike.images import Box, ImageSource, Region, load_picture, path_of, picture_size
from lookalike.inspection.settings import Settings
from lookalike.models import Model
from lookalike.models.tiling import Shape, encode_tiled
from lookalike.tasks.inspection.parts import Grid, Part, Scale, chroma, describe

MOST_PATCHES = 100_000  # of one picture
RIM = 4  # pixels round an ignored area, whose colour fills it
_PATCH_PER_DEFECT = 1.4  # a defect must be 10 pixels wide at the model's 14 a patch
_FINEST_PATCH = 7  # pixels; enlarging a picture more than twice shows nothing new
_ACROSS_A_STRIP = 16  # patches
_WORTH_DETAIL = 1.3  # times finer than the overview


class PartEncoder:
    """Raises `ModelError` if the model has no patch features."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._profile, self._cache, self._settings = model.profile.patches, model.cache, settings
        self._encoder = model.patch_encoder(self._profile.blocks)

    def encode(self, image: ImageSource, *, angle: int = 0, digest: str | None = None) -> Part:
        """Raises `PictureError` if the picture cannot be read, or cannot be inspected with these settings.

        Args:
            image: Any picture that can be read more than once.
            angle: Turn it by so many degrees first, and give only the overview.
            digest: Names a picture that will come again, whose patches are then cached.
        """
        area, name = area_of(image), path_of(image) or "The picture"
        shapes, boxes = self._shapes(area, name)[: 1 if angle else None], self._ignored_shares(area)
        # The overview alone is decoded at twice its size, since JPEG's own shrinking is coarser than Pillow's.
        at_least = min(shapes[-1]) * self._encoder.stride * (2 if len(shapes) == 1 else 1)
        picture = functools.cache(lambda: _prepared(load_picture(image, at_least=at_least), boxes, angle % 90))
        scales = []
        for shape in shapes:
            if (ignored := _covered(shape, boxes)).all():
                raise PictureError(f"{name} lies wholly in the areas to ignore. Make them smaller.")

            def encode(shape: Shape = shape) -> Grid:
                return self._grid(np.rot90(self._encoder.resize(picture(), shape), angle // 90))

            key = "patches", self._profile.blocks, digest, at_least, shape, boxes.tobytes(), angle
            grid = self._cache.remember(key, np.ndarray, encode) if digest else encode()
            smallest = (self._settings.smallest_defect or 0) / _patch_side(area, shape)
            scales.append(Scale(grid, np.rot90(ignored, angle // 90), smallest))
        return tuple(scales)

    def _grid(self, pixels: NDArray[np.uint8]) -> Grid:
        described = encode_tiled(self._encoder, pixels, lambda grid: describe(grid, len(self._profile.blocks)))
        colours = np.asarray(Image.fromarray(pixels).reduce(self._encoder.stride), np.float32)
        return np.dstack([described, chroma(colours).astype(np.float16)])

    def _shapes(self, area: Box, name: str) -> list[Shape]:
        width, height = area[2] - area[0], area[3] - area[1]
        overview = self._encoder.grid_for((width, height), self._profile.patches)
        side = max(min(width, height) / _ACROSS_A_STRIP, self._encoder.stride)  # only a long strip gains from this
        if smallest := self._settings.smallest_defect:
            side = max(_PATCH_PER_DEFECT * smallest, _FINEST_PATCH)
        if side * _WORTH_DETAIL > _patch_side(area, overview):
            return [overview]
        if width * height / side**2 > MOST_PATCHES:
            side = math.sqrt(width * height / MOST_PATCHES)
            if smallest:
                raise PictureError(
                    f"{name} is too large to search for a defect of {smallest:g} pixels. "
                    f"Ask for one of at least {math.ceil(side / _PATCH_PER_DEFECT)}, or cut the picture into pieces."
                )
        return [overview, (max(1, round(height / side)), max(1, round(width / side)))]

    def _ignored_shares(self, area: Box) -> NDArray[np.float64]:
        """`[boxes, 4]`, from 0 to 1 within the area."""
        corner, size = np.tile(area[:2], 2), np.tile(np.subtract(area[2:], area[:2]), 2)
        boxes = [np.array(box) if max(box) <= 1 else (box - corner) / size for box in self._settings.ignore]
        return np.reshape(boxes, (-1, 4)).clip(0, 1)


def area_of(image: ImageSource) -> Box:
    """What is inspected, in pixels of the upright picture."""
    width, height = picture_size(image.image if isinstance(image, Region) else image)
    left, top, right, bottom = image.box if isinstance(image, Region) else (0, 0, width, height)
    return left, top, max(left + 1, min(right, width)), max(top + 1, min(bottom, height))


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
        around = np.s_[max(0, top - RIM) : bottom + RIM, max(0, left - RIM) : right + RIM]
        rim = pixels[around][~hidden[around]]
        pixels[top:bottom, left:right] = np.median(rim, axis=0) if len(rim) else 128
    return pixels
