"""Telling drawings from photos, which decides the default encoder and preprocessing."""

import contextlib
from collections.abc import Sequence

import numpy as np

from lookalike.datasets.labelled import LabelledPicture
from lookalike.errors import PictureError
from lookalike.images import load_picture
from lookalike.models.preprocessing import Preprocessing
from lookalike.train.settings import Kind

SAMPLE = 64
_GLANCE = Preprocessing(96, 3, "box")


def detect_kind(pictures: Sequence[LabelledPicture]) -> Kind:
    votes = []
    for picture in pictures[:: max(1, len(pictures) // SAMPLE)]:
        with contextlib.suppress(PictureError):  # the bank reports all of these together
            votes.append(is_drawing(_GLANCE.apply(load_picture(picture.path, at_least=_GLANCE.size))))
    return "drawings" if sum(votes) > 0.8 * len(votes) else "photos"


def is_drawing(pixels: np.ndarray) -> bool:
    """Thin marks of one colour on a plain ground, where a photo of a part on a plain ground has a solid body."""
    colours = pixels.astype(np.float32)
    departure = np.abs(colours - np.median(colours, axis=(0, 1))).max(axis=2)
    if departure.max() < 64 or (departure < 0.15 * departure.max()).mean() < 0.65:
        return False
    marked = departure > 0.4 * departure.max()
    hues = colours[marked] - colours[marked].mean(axis=1, keepdims=True)
    solid = np.lib.stride_tricks.sliding_window_view(marked, (15, 15)).all(axis=(2, 3))
    return bool(hues.std(axis=0).max() < 20 and not solid.any())
