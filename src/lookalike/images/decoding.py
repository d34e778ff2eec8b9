"""Decode any accepted picture into upright 8-bit RGB."""

import contextlib
import hashlib
import io
import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from lookalike.errors import MissingExtraError, PictureError, require
from lookalike.images import formats
from lookalike.images.dicom import read_dicom
from lookalike.images.orientation import stored_box, upright_size
from lookalike.images.sources import (
    Box,
    ImageSource,
    NamedBytes,
    Region,
    WholePicture,
    checked_file,
    file_digest,
    path_of,
)
from lookalike.images.tones import to_bytes, to_rgb

_LARGEST_READ_ONCE = 2**25
_HUGE_PIXELS = 32_000_000
_one_huge_picture = threading.Lock()  # so that peak memory does not grow with the number of cores

# Damaged metadata is common and harmless here, and the size warning is followed by our own refusal.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def load_picture(source: ImageSource, *, at_least: int | None = None) -> Image.Image:
    """Return a picture (its first frame) as a person sees it: upright, 8-bit RGB, on an opaque ground.

    Args:
        source: A path, bytes, a PIL image, an array, or a `Region` of one.
        at_least: A large picture may then come back smaller, but keeps this many pixels on its shorter side.
    """
    whole, box = (source.image, source.box) if isinstance(source, Region) else (source, None)
    return load_boxes(whole, [box], at_least=at_least)[0]


def load_boxes(source: WholePicture, boxes: Sequence[Box | None], *, at_least: int | None = None) -> list[Image.Image]:
    """Cut many boxes from one decoding. Each has exactly the pixels that `load_picture` gives its `Region`.

    With `at_least`, a JPEG is decoded once for each of the scales 1, 1/2, 1/4 and 1/8 that the boxes call for.

    Args:
        source: A path, bytes, a PIL image or an array.
        boxes: Each is (left, top, right, bottom) in upright pixels, or None for the whole picture.
        at_least: A large box may then come back smaller, but keeps this many pixels on its shorter side.
    """
    cuts: dict[int, Image.Image] = {}
    while len(cuts) < len(boxes):
        with _naming(source), _opened(source) as picture:
            waiting = {n: box and stored_box(picture, box) for n, box in enumerate(boxes) if n not in cuts}
            if at_least and picture is not source:  # the caller's own PIL image is never changed
                waiting = _draft(picture, at_least, waiting)
            cuts.update(zip(waiting, _render(picture, at_least, waiting.values()), strict=True))
    return [cuts[n] for n in range(len(boxes))]


def picture_size(source: WholePicture) -> tuple[int, int]:
    """The upright width and height, from the header alone."""
    with _naming(source), _opened(source) as picture:
        return upright_size(picture)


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
        return box_digest(digest_of(source.image), source.box)
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    if (path := path_of(source)) is not None:
        with _naming(source):
            return file_digest(path)
    picture = load_picture(source)
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()


def box_digest(whole_digest: str, box: Box) -> str:
    """The digest of a `Region`, from that of its picture, so that many boxes need one reading."""
    return hashlib.sha256(f"{whole_digest}{list(box)}".encode()).hexdigest()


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


@contextlib.contextmanager
def _opened(source: WholePicture) -> Iterator[Image.Image]:
    """Yield a picture whose size is within the limit, and whose pixels may not have been read yet."""
    with contextlib.ExitStack() as stack:
        if isinstance(source, Image.Image):
            picture = source
        elif isinstance(source, np.ndarray):
            picture = _from_array(source)
        elif isinstance(source, bytes):
            picture = _open(io.BytesIO(source))
        elif isinstance(source, str | os.PathLike):
            picture = _open(stack.enter_context(checked_file(os.fspath(source)).open("rb")))
        else:
            raise PictureError(f"is a {type(source).__name__}. Give a path, bytes, a PIL image or an RGB array.")
        formats.check_size(picture.size)
        yield picture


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
    if formats.VIDEO.match(header):
        raise PictureError("is a video, and a picture is needed here. Save a frame of it as PNG or JPEG.")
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


def _draft(picture: Image.Image, at_least: int, boxes: dict[int, Box | None]) -> dict[int, Box | None]:
    """Decode at the reduced size that suits the first box. Return the boxes it suits, at that size."""
    width, height = picture.size
    if picture.format not in ("JPEG", "MPO"):
        if not any(boxes.values()):
            picture.draft(None, (at_least, at_least))  # HEIC's preview, if it is large enough
            return boxes
        return {n: box for n, box in boxes.items() if box or picture.format != "HEIF"}

    def step_for(box: Box | None) -> int:
        left, top, right, bottom = box or (0, 0, width, height)
        most = min(width // (at_least * width // (right - left)), height // (at_least * height // (bottom - top)))
        return next((step for step in (8, 4, 2) if step <= most), 1)

    step = step_for(next(iter(boxes.values())))
    picture.draft(None, (width // step, height // step))
    return {
        n: box and (box[0] // step, box[1] // step, box[2] // step, box[3] // step)
        for n, box in boxes.items()
        if step_for(box) == step
    }


def _render(picture: Image.Image, at_least: int | None, boxes: Iterable[Box | None]) -> Iterator[Image.Image]:
    is_huge = picture.width * picture.height > _HUGE_PIXELS
    with _one_huge_picture if is_huge else contextlib.nullcontext():
        picture.load()
        for box in boxes:
            cut = picture.crop(box) if box else picture
            if is_huge and at_least and (factor := min(cut.size) // (2 * at_least)) > 1:
                cut = _shrink(cut, factor)
            yield to_rgb(ImageOps.exif_transpose(cut))


def _shrink(picture: Image.Image, factor: int) -> Image.Image:
    """Shrink before the steps that copy pixels. `reduce` cannot average some modes, and copies those with alpha."""
    if picture.mode in ("RGB", "L", "CMYK"):
        return picture.reduce(factor)
    step = (factor + 3) // 4
    return picture.resize((picture.width // step, picture.height // step), Image.Resampling.NEAREST)
