"""Decode any accepted picture into upright 8-bit RGB."""

import functools
import hashlib
import os
from collections.abc import Sequence

from PIL import Image

from lookalike.images.opening import HUGE_PIXELS, naming, with_picture
from lookalike.images.orientation import orientation_of, stored_box, upright, upright_size
from lookalike.images.sources import Box, ImageSource, NamedBytes, Region, WholePicture, checked_file, in_memory
from lookalike.images.tiff import open_tiff
from lookalike.images.tones import at_own_depth, black_and_white, has_deep_colour, to_rgb

_LARGEST_READ_ONCE = 2**25


def load_picture(source: ImageSource, *, at_least: int | None = None) -> Image.Image:
    """Return a picture (its first frame) as a person sees it: upright, 8-bit RGB, on an opaque ground.

    Args:
        source: A path, an open file, bytes, a PIL image, an array, a tensor, or a `Region` of one.
        at_least: A large picture may then come back smaller, but keeps this many pixels on its shorter side.
    """
    whole, box = (source.image, source.box) if isinstance(source, Region) else (source, None)
    return load_boxes(whole, [box], at_least=at_least)[0]


def load_boxes(source: WholePicture, boxes: Sequence[Box | None], *, at_least: int | None = None) -> list[Image.Image]:
    """Cut many boxes from one decoding. Each has exactly the pixels that `load_picture` gives its `Region`.

    With `at_least`, a JPEG is decoded once for each of the scales 1, 1/2, 1/4 and 1/8 that the boxes call for.

    Args:
        source: Any picture but a `Region`.
        boxes: Each is (left, top, right, bottom) in upright pixels, or None for the whole picture.
        at_least: A large box may then come back smaller, but keeps this many pixels on its shorter side.
    """
    cuts: dict[int, Image.Image] = {}
    while len(cuts) < len(boxes):
        waiting = {n: box for n, box in enumerate(boxes) if n not in cuts}
        cuts |= with_picture(source, functools.partial(_cut, boxes=waiting, at_least=at_least, source=source))
    return [cuts[n] for n in range(len(boxes))]


def picture_size(source: WholePicture) -> tuple[int, int]:
    """The upright width and height, from the header alone."""
    return with_picture(source, lambda picture: upright_size(picture.size, orientation_of(picture)))


def read_once(source: ImageSource) -> ImageSource:
    """Take a file into memory, so that its digest and its pixels agree even if it is overwritten meanwhile."""
    with naming(source):
        if not isinstance(source, str | os.PathLike):
            return in_memory(source)
        file = checked_file(os.fspath(source))
        return NamedBytes(file.read_bytes(), os.fspath(source)) if file.stat().st_size <= _LARGEST_READ_ONCE else source


def digest_of(source: ImageSource) -> str:
    """Identify a picture by its content: a file's bytes, or the pixels of one that is in memory."""
    if isinstance(source, Region):
        return box_digest(digest_of(source.image), source.box)
    with naming(source):
        if isinstance(source, str | os.PathLike):
            with checked_file(os.fspath(source)).open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
        if isinstance(content := in_memory(source), bytes):
            return hashlib.sha256(content).hexdigest()
    picture = load_picture(content)
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()


def box_digest(whole_digest: str, box: Box) -> str:
    """The digest of a `Region`, from that of its picture, so that many boxes need one reading."""
    return hashlib.sha256(f"{whole_digest}{list(box)}".encode()).hexdigest()


def _cut(
    picture: Image.Image, boxes: dict[int, Box | None], at_least: int | None, source: WholePicture
) -> dict[int, Image.Image]:
    """Render those of the boxes that one decoding serves, which are at least one."""
    orientation = orientation_of(picture)
    boxes = {n: box and stored_box(picture.size, orientation, box) for n, box in boxes.items()}
    if at_least and picture is not source:  # the caller's own PIL image is never changed
        boxes = _draft(picture, at_least, boxes)
    if picture is not source and has_deep_colour(picture):
        picture = at_own_depth(picture, open_tiff if picture.format == "TIFF" else type(picture))
    picture.load()
    levels, cuts = black_and_white(picture), {}
    for number, box in boxes.items():
        cut = picture.crop(box) if box else picture
        if picture.width * picture.height > HUGE_PIXELS and at_least:
            cut = _shrink(cut, min(cut.size) // (2 * at_least))
        cuts[number] = to_rgb(upright(cut, orientation), levels)
        cuts[number].info = {}  # or its orientation would be applied again
    return cuts


def _draft(picture: Image.Image, at_least: int, boxes: dict[int, Box | None]) -> dict[int, Box | None]:
    """Decode at the reduced size that suits the first box. Return the boxes it suits, at that size."""
    width, height = picture.size
    if picture.format not in ("JPEG", "MPO"):
        if not any(boxes.values()):
            picture.draft(None, (at_least, at_least))  # HEIC's preview, or a raw file at half size
            return boxes
        return {n: box for n, box in boxes.items() if box or picture.format not in ("HEIF", "RAW")}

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


def _shrink(picture: Image.Image, factor: int) -> Image.Image:
    """Shrink before the steps that copy pixels. `reduce` cannot average some modes, and copies those with alpha."""
    if factor <= 1:
        return picture
    if picture.mode in ("RGB", "L", "CMYK"):
        return picture.reduce(factor)
    step = (factor + 3) // 4
    return picture.resize((picture.width // step, picture.height // step), Image.Resampling.NEAREST)
