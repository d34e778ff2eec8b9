"""Between the upright picture that a person sees and the pixels as they are stored, without decoding them."""

from PIL import ExifTags, Image

from lookalike.errors import PictureError
from lookalike.images.sources import Box

# EXIF orientations whose stored pixels, against the upright picture, have their axes swapped or reversed.
_SWAPPED, _X_REVERSED, _Y_REVERSED = (5, 6, 7, 8), (2, 3, 7, 8), (3, 4, 6, 7)


def upright_size(picture: Image.Image) -> tuple[int, int]:
    return (picture.height, picture.width) if _orientation(picture) in _SWAPPED else picture.size


def stored_box(picture: Image.Image, box: Box) -> Box:
    """Where a box on the upright picture lies, so that it can be cut out before anything is copied."""
    (left, top, right, bottom), (width, height), orientation = box, upright_size(picture), _orientation(picture)
    if right > width or bottom > height:
        raise PictureError(f"has {width} × {height} pixels, and the box {box} reaches outside it.")
    if orientation in _SWAPPED:
        left, top, right, bottom = top, left, bottom, right
    if orientation in _X_REVERSED:
        left, right = picture.width - right, picture.width - left
    if orientation in _Y_REVERSED:
        top, bottom = picture.height - bottom, picture.height - top
    return left, top, right, bottom


def _orientation(picture: Image.Image) -> int:
    # TIFF's reader turns the picture itself. A PNG would be decoded in search of late metadata.
    if picture.format == "TIFF" or (picture.format == "PNG" and "exif" not in picture.info):
        return 1
    return picture.getexif().get(ExifTags.Base.Orientation, 1)
