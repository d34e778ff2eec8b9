"""Open any accepted source as a PIL image, and name the cause when that fails."""

import contextlib
import io
import os
import re
import threading
from collections.abc import Callable, Iterator
from typing import IO, TypeVar

import numpy as np
from PIL import Image

from lookalike.errors import MissingExtraError, PictureError, require
from lookalike.images import formats
from lookalike.images.dicom import read_dicom
from lookalike.images.mending import mended
from lookalike.images.raw import RawPicture, is_raw
from lookalike.images.sources import ImageSource, WholePicture, checked_file, in_memory, path_of, pixels_of
from lookalike.images.tiff import open_tiff
from lookalike.images.tones import to_bytes

T = TypeVar("T")

HUGE_PIXELS = 32_000_000
_one_huge_picture = threading.Lock()  # so that peak memory does not grow with the number of cores
_OUT_OF_MEMORY = re.compile(r"out of memory|sufficient ?memory|memory alloc|bad_alloc", re.I)
_DECODER_BYTES_A_PIXEL = 8


class _UnreadError(Exception):
    """No reader takes the file as it is. Its message is the one to show, unless mending helps."""


def with_picture(source: WholePicture, work: Callable[[Image.Image], T]) -> T:
    """Call `work` with the picture as it is stored. Its size is within the limit; its pixels may not be read yet."""
    with naming(source):
        source = in_memory(source)
        if isinstance(source, np.ndarray):
            pixels = pixels_of(source)
            formats.check_size((pixels.shape[1], pixels.shape[0]))
            source = Image.fromarray(to_bytes(pixels))
        if isinstance(source, Image.Image):
            return _guarded(source, work)
        if not isinstance(source, bytes | str | os.PathLike):
            raise PictureError(f"is a {type(source).__name__}. Give a path, a file, bytes, a PIL image or an array.")
        name = path_of(source) or ""
        with io.BytesIO(source) if isinstance(source, bytes) else checked_file(name).open("rb") as stream:
            try:
                return _guarded(_open(stream, name), work)
            except (PictureError, MissingExtraError, MemoryError):
                raise
            except Exception:
                stream.seek(0)
                if (content := mended(stream.read())) is None:
                    raise
            return _guarded(_open(io.BytesIO(content), name), work)


@contextlib.contextmanager
def naming(source: ImageSource) -> Iterator[None]:
    """Turn whatever a decoder raises into one error that names the picture."""
    name = path_of(source) or "The picture"
    try:
        yield
    except (PictureError, _UnreadError) as error:
        raise PictureError(f"{name} {error}", code=getattr(error, "code", None)) from None
    except MissingExtraError as error:
        raise PictureError(f"{name} cannot be read. {error}", code=error.code) from None
    except FileNotFoundError:
        raise PictureError(f"{name} does not exist. Check the path.") from None
    except PermissionError:
        raise PictureError(f"{name} may not be read. Check its permissions.") from None
    except Image.DecompressionBombError:
        limit = formats.MAX_PIXELS // 10**6
        raise PictureError(f"{name} is past the limit of {limit} megapixels. Save a smaller copy.") from None
    except Exception as error:  # decoders raise many kinds on damaged data
        if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"):
            advice = "Close other programs, or save a smaller copy."
            raise PictureError(f"{name} could not be read. Not enough memory is free. {advice}") from None
        cause = str(error) or type(error).__name__
        raise PictureError(f"{name} is damaged or truncated ({cause}). Save or copy it again.") from error


def _guarded(picture: Image.Image, work: Callable[[Image.Image], T]) -> T:
    formats.check_size(picture.size)
    pixels = picture.width * picture.height
    with _blaming_memory(pixels):
        if pixels <= min(HUGE_PIXELS, Image.MAX_IMAGE_PIXELS or HUGE_PIXELS):
            return work(picture)
        # Pillow's own limit is process-wide, and lower than ours. It is the caller's, so it is only borrowed.
        with _one_huge_picture:
            theirs = Image.MAX_IMAGE_PIXELS
            Image.MAX_IMAGE_PIXELS = theirs and max(theirs, pixels)
            try:
                return work(picture)
            finally:
                Image.MAX_IMAGE_PIXELS = theirs


@contextlib.contextmanager
def _blaming_memory(pixels: int) -> Iterator[None]:
    """libjpeg, libwebp and OpenJPEG report a failed allocation as they report damage. So try one of that size."""
    try:
        yield
    except OSError:
        np.empty(pixels * _DECODER_BYTES_A_PIXEL, np.uint8)
        raise


def _open(stream: IO[bytes], name: str) -> Image.Image:
    header = stream.read(formats.HEADER_BYTES)
    if not header:
        raise PictureError("is empty. Save or copy it again.")
    if reader := _reader_for(stream, header, name):
        stream.seek(0)
        # Some readers take memory for the pixels as they open a file.
        with contextlib.suppress(SyntaxError), _blaming_memory(HUGE_PIXELS):
            return reader(stream)
    if formats.VIDEO.match(header):
        raise PictureError("is a video, and a picture is needed here. Save a frame of it as PNG or JPEG.")
    if formats.begins_like_picture(header):
        raise _UnreadError("is damaged, truncated, or a rare variant of its format. Save it again as PNG or JPEG.")
    raise _UnreadError(f"is not a picture in a known format. Save it as {formats.FORMAT_NAMES}.")


def _reader_for(stream: IO[bytes], header: bytes, name: str) -> Callable[..., Image.Image] | None:
    """`Image.open` is not used, since it applies Pillow's own limit on pixels."""
    if formats.DICOM.match(header):
        return read_dicom
    if is_raw(stream, header, name):
        return RawPicture
    Image.preinit()
    for kind in formats.PILLOW_FORMATS:
        if kind not in Image.OPEN:
            Image.init()
        reader, accepts = Image.OPEN.get(kind, (None, None))
        if accepts and accepts(header[:16]) is True:
            return open_tiff if kind == "TIFF" else reader
    return require("pillow_heif", "heic", "Reading HEIC").HeifImageFile if formats.HEIC.match(header) else None
