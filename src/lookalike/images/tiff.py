"""The TIFF layouts of cameras and scientific programs that Pillow refuses or misreads."""

import io
import struct
from typing import IO, Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from lookalike.images.formats import check_size
from lookalike.images.tones import WHITE_IS_ZERO, to_bytes

_FLOAT, _SEPARATE_PLANES = 3, 2  # a sample format, and a planar configuration


def open_tiff(stream: IO[bytes]) -> Image.Image:
    try:
        picture: Any = TiffImageFile(stream)
    except SyntaxError:
        tags = directory(stream)
        if tags.get(Base.PhotometricInterpretation) == 0:
            return _open_negative(stream, "<" if tags.prefix == b"II" else ">", tags.offset)
        is_float = _FLOAT in tags.get(Base.SampleFormat, ()) and tags[Base.BitsPerSample][0] >= 32
        if is_float and tags.get(Base.PlanarConfiguration) != _SEPARATE_PLANES:  # OpenCV would misread those
            check_size((tags[Base.ImageWidth], tags[Base.ImageLength]))
            return _decode_floats(stream)
        raise
    if 16 in picture.tag_v2.get(Base.BitsPerSample, ()) and picture.tile[0].args[0] == "R":
        depth = ";16L" if picture.tag_v2.prefix == b"II" else ";16B"  # Pillow takes separate planes for 8 bits deep
        picture.tile = [tile._replace(args=(tile.args[0] + depth, *tile.args[1:])) for tile in picture.tile]
    return picture


def directory(stream: IO[bytes], offset: int | None = None) -> ImageFileDirectory_v2:
    """The tags at an offset, or else those of the first page."""
    stream.seek(0)
    header = stream.read(16)
    tags = ImageFileDirectory_v2(header if header[2] == 43 else header[:8])  # BigTIFF's is longer
    stream.seek(offset or tags.next)
    tags.load(stream)
    return tags


def _open_negative(stream: IO[bytes], order: str, tags_offset: int | None) -> Image.Image:
    """Pillow knows most deep layouts only with black as zero. So the tag is changed, and the truth kept in `info`."""
    white, black = (struct.pack(f"{order}HHIH", Base.PhotometricInterpretation, 3, 1, zero) for zero in (0, 1))
    stream.seek(0)
    picture = TiffImageFile(io.BytesIO(stream.read(tags_offset or 0) + stream.read().replace(white, black, 1)))
    picture.info[WHITE_IS_ZERO] = True
    return picture


def _decode_floats(stream: IO[bytes]) -> Image.Image:
    import cv2

    stream.seek(0)
    if (samples := cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise SyntaxError("its samples cannot be decoded")
    picture = Image.fromarray(
        to_bytes(samples if samples.ndim == 2 else samples[..., [2, 1, 0, 3][: samples.shape[2]]])
    )
    picture.info["bit_depth"] = 8 * samples.itemsize
    return picture
