"""Between the upright picture that a person sees and the pixels as they are stored."""

import contextlib

from PIL import ExifTags, Image, PngImagePlugin

from lookalike.errors import PictureError
from lookalike.images.formats import XMP_ORIENTATION
from lookalike.images.mending import png_chunks
from lookalike.images.sources import Box

# EXIF orientations whose stored pixels, against the upright picture, have their axes swapped or reversed.
_SWAPPED, _X_REVERSED, _Y_REVERSED = (5, 6, 7, 8), (2, 3, 7, 8), (3, 4, 6, 7)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def orientation_of(picture: Image.Image) -> int:
    """The EXIF orientation, from 1 to 8, wherever the file keeps it. Damaged metadata counts as none."""
    if picture.format in ("TIFF", "RAW"):  # their readers turn the picture themselves
        return 1
    if isinstance(picture, PngImagePlugin.PngImageFile) and _has_late_metadata(picture):
        picture.load()
    with contextlib.suppress(Exception):
        exif = Image.Image.getexif(picture)  # a PNG's own method would decode it in any case
        if ExifTags.Base.Orientation not in exif and (profile := _raw_profile(picture, "APP1")):
            exif = Image.Exif()
            exif.load(profile)
        orientation = exif.get(ExifTags.Base.Orientation)
        if orientation is None and (found := XMP_ORIENTATION.search(xmp_of(picture))):
            orientation = int(found[1])
        return orientation if orientation in _TURNS else 1
    return 1


def xmp_of(picture: Image.Image) -> bytes:
    xmp = picture.info.get("xmp") or picture.info.get("XML:com.adobe.xmp") or _raw_profile(picture, "xmp")
    return xmp if isinstance(xmp, bytes) else str(xmp).encode()


def upright(picture: Image.Image, orientation: int) -> Image.Image:
    """Always a new picture."""
    return picture.transpose(_TURNS[orientation]) if orientation in _TURNS else picture.copy()


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation in _SWAPPED else size


def stored_box(size: tuple[int, int], orientation: int, box: Box) -> Box:
    """Where a box on the upright picture lies, so that it can be cut out before anything is copied."""
    (left, top, right, bottom), (width, height) = box, upright_size(size, orientation)
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise PictureError(f"has {width} × {height} pixels, and the box {box} reaches outside it.")
    if orientation in _SWAPPED:
        left, top, right, bottom = top, left, bottom, right
    if orientation in _X_REVERSED:
        left, right = size[0] - right, size[0] - left
    if orientation in _Y_REVERSED:
        top, bottom = size[1] - bottom, size[1] - top
    return left, top, right, bottom


def _has_late_metadata(png: PngImagePlugin.PngImageFile) -> bool:
    """Pillow reads what follows the pixels only as it decodes them."""
    if not (png.tile and (stream := png.fp)):
        return False
    return any(
        kind == b"eXIf" or (kind.endswith(b"Xt") and stream.read(3) in (b"XML", b"Raw"))
        for kind, _ in png_chunks(stream)
        if stream.tell() > png.tile[0].offset
    )


def _raw_profile(picture: Image.Image, name: str) -> bytes:
    """Metadata as ImageMagick and GIMP put it into a PNG: a name, a length, then lines of hexadecimal."""
    with contextlib.suppress(ValueError):
        return bytes.fromhex("".join(picture.info.get(f"Raw profile type {name}", "").split("\n")[3:]))
    return b""
