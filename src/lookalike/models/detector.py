"""A step before the network, for an encoder that takes one kind of subject in a fixed pose, such as a face."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image


class Detection(NamedTuple):
    box: NDArray[np.float64]
    """Left, top, right and bottom, within the picture."""
    score: float
    """From 0 to 1: how sure it is that this is a subject."""
    pixels: NDArray[np.uint8]
    """Aligned, as the network takes it."""


class Subject(NamedTuple):
    """What a whole picture stands for."""

    pixels: NDArray[np.uint8]
    picture: Image.Image
    """The part that a gallery keeps."""
    warning: str | None = None
    """Like the message of a `PictureError` from `Detector.subject`, it continues the picture's name."""


class Detector(Protocol):
    @property
    def decode_side(self) -> int:
        """How small a picture may be decoded for `subject`."""

    def detect(self, picture: Image.Image) -> list[Detection]:
        """Return every subject, from left to right."""

    def subject(self, picture: Image.Image) -> Subject:
        """Return the one that the picture is of. Raises `PictureError` if there is none, or no telling which."""
