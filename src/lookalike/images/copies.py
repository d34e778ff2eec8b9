"""Encoding pictures, always without their metadata: small copies for galleries and pages, and whole files."""

import base64
import io
from typing import Any

from PIL import Image

COPY_SIDE = 512
LONGEST_JPEG = 65_500  # pixels a side
_LOSSLESS_PIXELS = 128 * 128


def encode(picture: Image.Image, *, quality: int | None = None, **options: Any) -> bytes:
    """Return a JPEG of that quality, or a PNG if there is none or the picture is too long. This clears its `info`."""
    picture.info, buffer = {}, io.BytesIO()
    if quality is None or max(picture.size) > LONGEST_JPEG:
        picture.save(buffer, "PNG", **options)
    else:
        picture.save(buffer, "JPEG", quality=quality, subsampling=0)
    return buffer.getvalue()


def encode_copy(picture: Image.Image, *, side: int = COPY_SIDE, quality: int = 92) -> bytes:
    """Encode a loaded picture at no more than `side` pixels a side, without its metadata.

    Args:
        picture: As `load_picture` gives it. It is never enlarged.
        side: The most pixels of the longer side.
        quality: Of the JPEG, from 1 to 95. A picture of up to 128 × 128 pixels becomes a PNG instead.
    """
    copy = picture.copy()
    copy.thumbnail((side, side))
    is_tiny = picture.width * picture.height <= _LOSSLESS_PIXELS  # JPEG's blocks would be a large part of so few pixels
    return encode(copy, quality=None if is_tiny else quality)


def media_type(copy: bytes) -> str:
    return "image/png" if copy.startswith(b"\x89PNG") else "image/jpeg"


def data_uri(copy: bytes) -> str:
    return f"data:{media_type(copy)};base64,{base64.b64encode(copy).decode()}"
