"""The forms in which a picture can be given, and its identity by content."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import InputError, PictureError
from lookalike.images.tones import WHITE_IS_ZERO, is_negative

MAX_FILE_BYTES = 2**31
VECTOR_ADVICE = (
    "is an array of shape {shape} that holds vectors, not pixels. Give the picture that a vector was made from."
)

Box: TypeAlias = tuple[int, int, int, int]
WholePicture: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]


@dataclass(frozen=True)
class Region:
    """The part of a picture that matters, usable wherever a picture is.

    `box` is (left, top, right, bottom) in pixels of the upright picture.
    """

    image: WholePicture
    box: Box

    def __post_init__(self) -> None:
        object.__setattr__(self, "box", tuple(round(float(edge)) for edge in self.box))  # detectors give floats
        if len(self.box) != 4 or not (0 <= self.box[0] < self.box[2] and 0 <= self.box[1] < self.box[3]):
            raise InputError(f"The box {self.box} is not left,top,right,bottom with left < right and top < bottom.")


ImageSource: TypeAlias = WholePicture | Region


class NamedBytes(bytes):
    """A file's content, which keeps the file's name for messages and results."""

    name: str

    def __new__(cls, content: bytes, name: str = "") -> "NamedBytes":
        named = super().__new__(cls, content)
        named.name = name
        return named


def as_many(images: Iterable[ImageSource]) -> Iterator[ImageSource]:
    """Iterate over pictures, refusing a lone one: a path would be read letter by letter, an array row by row."""
    if isinstance(images, np.ndarray) and is_vector(images):
        raise InputError("This takes a list of pictures, and it " + VECTOR_ADVICE.format(shape=images.shape))
    is_lone_array = (
        isinstance(images, np.ndarray)
        and images.dtype.kind in "biuf"
        and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4)))
    )
    if is_lone_array or isinstance(images, str | os.PathLike | bytes | Image.Image | Region):
        raise InputError("This takes a list of pictures. For one picture, put it in a list: [picture].")
    return iter(images)


def is_vector(array: NDArray[Any]) -> bool:
    """Whether an array is what a model gives: one row of floats, or rows of length 1 with both signs."""
    if array.dtype.kind != "f" or not array.size or array.ndim not in (1, 2):
        return False
    if array.ndim == 1 or (min(array.shape) == 1 < max(array.shape)):
        return True
    lengths = np.linalg.norm(array[:16].astype(np.float64), axis=1)
    return bool(array[:16].min() < 0 and np.allclose(lengths, 1, atol=0.01))


def snapshot(source: ImageSource) -> ImageSource:
    """Detach a picture in memory from its owner, who may change it or close it while it waits."""
    if isinstance(source, Region):
        return Region(cast(WholePicture, snapshot(source.image)), source.box)
    if isinstance(source, bytearray | memoryview):
        return bytes(source)
    if isinstance(source, Image.Image):
        with contextlib.suppress(Exception):  # the loader meets the same fault again, and reports it
            copy = source.copy()
            copy.info[WHITE_IS_ZERO] = is_negative(source)  # a copy has no TIFF tags
            return copy
    return source.copy() if isinstance(source, np.ndarray) else source


def path_of(source: ImageSource) -> str | None:
    """The file that a picture comes from, if it comes from one."""
    whole = source.image if isinstance(source, Region) else source
    if isinstance(whole, NamedBytes):
        return whole.name
    return os.fspath(whole) if isinstance(whole, str | os.PathLike) else None


def checked_file(path: str) -> Path:
    """Refuse what is not an ordinary file of a sane size, before anything reads it. The caller names it."""
    file = Path(path)
    if not file.is_file():
        reason = "is not a picture file" if file.exists() else "does not exist"
        raise PictureError(f"{reason}. Check the path.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise PictureError(f"is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. Save a smaller copy.")
    return file


def file_digest(path: str) -> str:
    with checked_file(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
