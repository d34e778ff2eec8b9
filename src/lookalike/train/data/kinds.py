"""Telling signatures, drawings and photos apart, which decides the default encoder and preprocessing."""

import contextlib
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image, ImageOps

from lookalike.errors import PictureError
from lookalike.images import load_picture
from lookalike.models.preprocessing import Preprocessing
from lookalike.train.data.sources import Classes
from lookalike.train.settings import Kind

SAMPLE = 64
WIDE = 1.5
_THUMBNAIL = Preprocessing(96, 3, "box")
_WRITING_SIDE = 256


def detect_kind(classes: Classes, *, own_encoder: bool = False) -> Kind:
    """Writing is taken for signatures if it is wide or comes with forgeries, unless the encoder is the user's own."""
    votes = [(is_drawing(_THUMBNAIL.apply(p)), is_writing(p), p.width >= WIDE * p.height) for p in _sample(classes)]
    drawings, writing, wide = np.mean(votes or [(False, False, False)], axis=0)
    if not own_encoder and (writing > 0.5 if classes.has_forgeries else writing > 0.8 and wide > 0.5):
        return "signatures"
    return "drawings" if drawings > 0.8 else "photos"


def is_drawing(pixels: np.ndarray) -> bool:
    """Thin marks of one colour on a plain ground, where a photo of a part on a plain ground has a solid body."""
    colours = pixels.astype(np.float32)
    departure = np.abs(colours - np.median(colours, axis=(0, 1))).max(axis=2)
    if departure.max() < 64 or (departure < 0.15 * departure.max()).mean() < 0.65:
        return False
    marked = departure > 0.4 * departure.max()
    hues = colours[marked] - colours[marked].mean(axis=1, keepdims=True)
    solid = cv2.erode(marked.astype(np.uint8), np.ones((15, 15), np.uint8), borderValue=(0,))
    return bool(hues.std(axis=0).max() < 20 and not solid.any())


def is_writing(picture: Image.Image) -> bool:
    """A drawing whose pen may be faint, fine or coloured."""
    grey = picture.convert("L")
    grey.thumbnail((_WRITING_SIDE, _WRITING_SIDE))
    return is_drawing(np.asarray(ImageOps.autocontrast(grey))[:, :, None])


def _sample(classes: Classes) -> Iterator[Image.Image]:
    for picture in classes.pictures[:: max(1, len(classes.pictures) // SAMPLE)]:
        with contextlib.suppress(PictureError):  # the dataset reports all of these together
            yield load_picture(picture.image, at_least=_WRITING_SIDE)
