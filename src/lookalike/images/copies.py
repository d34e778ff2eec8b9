"""Small copies of pictures, for galleries to keep and for pages to show."""

import io

from PIL import Image

COPY_SIDE = 512
_LOSSLESS_PIXELS = 128 * 128


def encode_copy(picture: Image.Image, *, side: int = COPY_SIDE, quality: int = 92) -> bytes:
    """Encode a loaded picture at no more than `side` pixels a side, without its metadata.

    Args:
        picture: As `load_picture` gives it. It is never enlarged.
        side: The most pixels of the longer side.
        quality: Of the JPEG, from 1 to 95. A picture of up to 128 × 128 pixels becomes a PNG instead.
    """
    copy = picture.copy()
    copy.info = {}
    copy.thumbnail((side, side))
    buffer = io.BytesIO()
    if picture.width * picture.height <= _LOSSLESS_PIXELS:  # JPEG's blocks would be a large part of so few pixels
        copy.save(buffer, "PNG")
    else:
        copy.save(buffer, "JPEG", quality=quality, subsampling=0)
    return buffer.getvalue()


def media_type(copy: bytes) -> str:
    return "image/png" if copy.startswith(b"\x89PNG") else "image/jpeg"
