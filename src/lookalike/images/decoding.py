"""Decode any accepted picture into upright 8-bit RGB."""

import contextlib
import hashlib
import io
import os
import threading
import warnings
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from lookalike.errors import MissingExtraError, PictureError, require
from lookalike.images import formats
from lookalike.images.dicom import read_dicom
from lookalike.images.sources import ImageSource, NamedBytes, Region, checked_file, file_digest, path_of
from lookalike.images.tones import to_bytes, to_rgb

_LARGEST_READ_ONCE = 2**25
_HUGE_PIXELS = 32_000_000
_one_huge_picture = threading.Lock()  # so that peak memory does not grow with the number of cores

# Damaged metadata is common and harmless here, and the size warning is followed by our own refusal.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def load_picture(source: ImageSource, *, at_least: int | None = None) -> Image.Image:
    """Return a picture (its first frame) as a person sees it: upright, 8-bit RGB, on an opaque ground.

    With `at_least`, a large picture may come back smaller, but keeps that many pixels on its shorter side.
    """
    with _naming(source):
        if isinstance(source, Region):
            return _crop(_decode(source.image, None), source.box)
        return _decode(source, at_least)


def picture_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """A file's upright width and height, from its header."""
    with _naming(path), checked_file(os.fspath(path)).open("rb") as stream:
        picture = _open(stream)
        # TIFF's reader reports the upright size itself. A PNG would be decoded in search of late metadata.
        has_exif = picture.format != "TIFF" and "exif" in picture.info
        is_turned = has_exif and picture.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (picture.height, picture.width) if is_turned else picture.size


def read_once(source: ImageSource) -> ImageSource:
    """Take a file into memory, so that its digest and its pixels agree even if it is overwritten meanwhile."""
    if not isinstance(source, str | os.PathLike):
        return source
    with _naming(source):
        file = checked_file(os.fspath(source))
        return NamedBytes(file.read_bytes(), os.fspath(source)) if file.stat().st_size <= _LARGEST_READ_ONCE else source


def digest_of(source: ImageSource) -> str:
    """Identify a picture by its content: a file's bytes, or the pixels of one that is in memory."""
    if isinstance(source, Region):
        return hashlib.sha256(f"{digest_of(source.image)}{[int(edge) for edge in source.box]}".encode()).hexdigest()
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    if (path := path_of(source)) is not None:
        with _naming(source):
            return file_digest(path)
    picture = load_picture(source)
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()


@contextlib.contextmanager
def _naming(source: ImageSource) -> Iterator[None]:
    """Turn whatever a decoder raises into one error that names the picture."""
    name = path_of(source) or "The picture"
    try:
        yield
    except PictureError as error:
        raise PictureError(f"{name} {error}") from None
    except MissingExtraError as error:
        raise PictureError(f"{name} cannot be read. {error}") from None
    except PermissionError:
        raise PictureError(f"{name} may not be read. Check its permissions.") from None
    except Image.DecompressionBombError:
        limit = formats.MAX_PIXELS // 10**6
        raise PictureError(f"{name} is past the limit of {limit} megapixels. Save a smaller copy.") from None
    except Exception as error:  # decoders raise many kinds on damaged data
        raise PictureError(f"{name} is damaged or truncated ({error}). Save or copy it again.") from error


def _decode(source: ImageSource, at_least: int | None) -> Image.Image:
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if isinstance(source, Image.Image):
        return _render(source, at_least)
    if isinstance(source, bytes):
        stream: IO[bytes] = io.BytesIO(source)
    elif (path := path_of(source)) is not None:
        stream = checked_file(path).open("rb")
    else:
        raise PictureError(f"is a {type(source).__name__}. Give a path, bytes, a PIL image or an RGB array.")
    with stream:
        picture = _open(stream)
        formats.check_size(picture.size)
        if at_least:
            picture.draft(None, (at_least, at_least))
        return _render(picture, at_least)


def _open(stream: IO[bytes]) -> Image.Image:
    header = stream.read(formats.HEADER_BYTES)
    stream.seek(0)
    if not header:
        raise PictureError("is empty. Save or copy it again.")
    if formats.DICOM.match(header):
        return read_dicom(stream)
    with contextlib.suppress(UnidentifiedImageError):
        return Image.open(stream, formats=formats.PILLOW_FORMATS)
    if formats.HEIC.match(header):
        require("pillow_heif", "heic", "Reading HEIC").register_heif_opener()
        return Image.open(stream, formats=["HEIF"])
    if formats.begins_like_picture(header):
        raise PictureError("is damaged, truncated, or a rare variant of its format. Save it again as PNG or JPEG.")
    raise PictureError(f"is not a picture in a known format. Save it as {formats.FORMAT_NAMES}.")


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "biuf" or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise PictureError(f"is a {array.dtype} array of shape {array.shape}. Give numbers as [height, width, 3].")
    formats.check_size((array.shape[1], array.shape[0]))
    return Image.fromarray(to_bytes(array))


def _render(picture: Image.Image, at_least: int | None) -> Image.Image:
    formats.check_size(picture.size)
    is_huge = picture.width * picture.height > _HUGE_PIXELS
    with _one_huge_picture if is_huge else contextlib.nullcontext():
        picture.load()
        if is_huge and at_least and (factor := min(picture.size) // (2 * at_least)) > 1:
            picture = _shrink(picture, factor)
        return to_rgb(ImageOps.exif_transpose(picture))


def _shrink(picture: Image.Image, factor: int) -> Image.Image:
    """Shrink before the steps that copy pixels. `reduce` cannot average some modes, and copies those with alpha."""
    if picture.mode in ("RGB", "L", "CMYK"):
        return picture.reduce(factor)
    step = (factor + 3) // 4
    return picture.resize((picture.width // step, picture.height // step), Image.Resampling.NEAREST)


def _crop(picture: Image.Image, box: tuple[int, int, int, int]) -> Image.Image:
    if box[2] > picture.width or box[3] > picture.height:
        raise PictureError(f"has {picture.width} × {picture.height} pixels, and the box {box} reaches outside it.")
    return picture.crop(box)
