"""The forms in which a picture can be given."""

import contextlib
import io
import os
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import InputError, PictureError
from lookalike.images.tones import WHITE_IS_ZERO, is_negative

MAX_FILE_BYTES = 2**31
_CHANNELS = (1, 3, 4)
_TOO_LARGE = f"is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. Save a smaller copy."
_VECTORS = "is an array of shape {} that holds vectors, not pixels. Give the picture that a vector was made from."
_streamed: weakref.WeakKeyDictionary[Any, bytes] = weakref.WeakKeyDictionary()  # a pipe or a download is read only once


class Tensor(Protocol):
    """An array of NumPy, PyTorch or JAX."""

    def __dlpack__(self) -> Any: ...


Box: TypeAlias = tuple[int, int, int, int]
WholePicture: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | Tensor


@dataclass(frozen=True)
class Region:
    """The part of a picture that matters, usable wherever a picture is.

    `box` is (left, top, right, bottom) in pixels of the upright picture.
    """

    image: WholePicture
    box: Box

    def __post_init__(self) -> None:
        with contextlib.suppress(Exception):  # the loader meets the same fault again, and reports it
            object.__setattr__(self, "image", in_memory(self.image))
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


def whole_of(image: ImageSource) -> WholePicture:
    return image.image if isinstance(image, Region) else image


def as_many(images: Iterable[ImageSource]) -> Iterator[ImageSource]:
    """Iterate over pictures, refusing a lone one: a path would be read letter by letter, an array row by row."""
    advice = "This takes a list of pictures. For one picture, put it in a list: [picture]."
    if isinstance(images, str | os.PathLike | bytes | Image.Image | Region) or _is_file(images):
        raise InputError(advice)
    if hasattr(images, "columns") or hasattr(images, "column_names"):  # which would give its headings, or its rows
        raise InputError('This takes a list of pictures, not a table. Give its column of pictures: table["image"].')
    if hasattr(images, "__dlpack__") and (array := in_memory(images)).dtype.kind in "biuf":
        if _is_vector(array):
            raise InputError(f"This takes a list of pictures, and it {_VECTORS.format(array.shape)}")
        if array.ndim == 2 or (array.ndim == 3 and array.shape[2] in _CHANNELS):
            raise InputError(advice)
        if array.ndim == 3 and len(array) in (3, 4):
            cause = f"An array of shape {array.shape} may be one picture with its channels first, or several grey ones"
            raise InputError(f"{cause}. Give [array] or list(array).")
    return iter(images)


def in_memory(source: Any) -> Any:
    """An open file as its bytes, and a tensor as a NumPy array. Anything else comes back as it is."""
    if hasattr(source, "detach") and hasattr(source, "cpu"):  # PyTorch, whose bfloat16 NumPy lacks
        return (source.float() if source.is_floating_point() else source).detach().cpu().numpy()
    if hasattr(source, "__dlpack__"):
        return np.asarray(source)
    if isinstance(source, bytearray | memoryview):
        return bytes(source)
    if not _is_file(source):
        return source
    if isinstance(source, io.TextIOBase) or (getattr(source, "closed", False) and source not in _streamed):
        raise PictureError('is a file that is closed, or open as text. Open it with "rb".')
    if source in _streamed or not (hasattr(source, "seekable") and source.seekable()):
        content = _streamed[source] = _streamed.get(source) or source.read(MAX_FILE_BYTES + 1)
    else:  # all of it, as Pillow reads it, so that a buffer that was just written needs no rewinding
        position = source.tell()
        source.seek(0)
        content = source.read(MAX_FILE_BYTES + 1)
        source.seek(position)
    if len(content) > MAX_FILE_BYTES:
        raise PictureError(_TOO_LARGE)
    return content if (name := path_of(source)) is None else NamedBytes(content, name)


def _is_file(source: object) -> bool:
    return hasattr(source, "read") and hasattr(source, "close")  # web frameworks' uploads share no base class


def pixels_of(array: NDArray[Any]) -> NDArray[Any]:
    """An array of any layout as `[height, width]` or `[height, width, 3 or 4]`."""
    shape = array.shape
    if _is_vector(array):
        raise PictureError(_VECTORS.format(shape))
    if array.ndim == 4 and len(array) == 1:  # a batch of one
        array = array[0]
    if array.ndim == 3 and len(array) in _CHANNELS:
        if array.shape[2] not in _CHANNELS:
            array = array.transpose(1, 2, 0)
        elif array.shape[2] != 3 or len(array) == 3:
            raise PictureError(f"has the shape {shape}, so its channels may come first or last. Give a PIL image.")
    if array.dtype.kind not in "biuf" or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in _CHANNELS)):
        wanted = "[height, width, channels] or [channels, height, width], with 1, 3 or 4 channels"
        raise PictureError(f"is a {array.dtype} array of shape {shape}. Give one picture's numbers as {wanted}.")
    return array[..., 0] if array.shape[2:] == (1,) else array


def _is_vector(array: NDArray[Any]) -> bool:
    """Whether an array is what a model gives: one row of floats, or rows of length 1 with both signs."""
    if array.dtype.kind != "f" or not array.size or array.ndim not in (1, 2):
        return False
    if array.ndim == 1 or (min(array.shape) == 1 < max(array.shape)):
        return True
    lengths = np.linalg.norm(array[:16].astype(np.float64), axis=1)
    return bool(array[:16].min() < 0 and np.allclose(lengths, 1, atol=0.01))


def snapshot(source: Any) -> Any:
    """Detach a picture in memory from its owner, who may change it or close it while it waits."""
    if isinstance(source, Region):
        return Region(snapshot(source.image), source.box)
    with contextlib.suppress(Exception):  # the loader meets the same fault again, and reports it
        if isinstance(source, Image.Image):
            copy = source.copy()
            copy.info[WHITE_IS_ZERO] = is_negative(source)  # a copy has no TIFF tags
            return copy
        source = in_memory(source)
    return source.copy() if isinstance(source, np.ndarray) else source


def path_of(source: ImageSource) -> str | None:
    """The file that a picture comes from, if it comes from one."""
    if isinstance(whole := whole_of(source), str | os.PathLike):
        return os.fspath(whole)
    name = getattr(whole, "name", None) if isinstance(whole, NamedBytes) or _is_file(whole) else None
    return name if isinstance(name, str) else None


def checked_file(path: str) -> Path:
    """Refuse what is not an ordinary file of a sane size, before anything reads it. The caller names it."""
    file = Path(path)
    if not file.is_file():
        reason = "is not a picture file" if file.exists() else "does not exist"
        raise PictureError(f"{reason}. Check the path.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise PictureError(_TOO_LARGE)
    return file
