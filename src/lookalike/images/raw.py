"""Camera raw files, developed from the sensor's data. Pillow would take most of them for a TIFF of their thumbnail."""

import contextlib
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageFile

from lookalike.errors import PictureError, require
from lookalike.images import formats
from lookalike.images.tiff import directory

_SENSOR_LAYOUTS = (32803, 34892)  # photometric interpretations: a colour filter array, and linear raw


class RawPicture(ImageFile.ImageFile):
    """Upright, with the camera's white balance. Nothing is developed before `load`."""

    format = "RAW"

    def _open(self) -> None:
        self._rawpy = require("rawpy", "raw", "Reading a camera raw file")
        try:
            self._raw = self._rawpy.imread(self.fp)
        except self._rawpy.LibRawFileUnsupportedError:
            raise PictureError("is a raw file that is damaged, or of an unknown camera. Convert it to DNG.") from None
        sizes, self._is_halved, self._mode = self._raw.sizes, False, "RGB"
        self._size = (sizes.height, sizes.width) if sizes.flip & 4 else (sizes.width, sizes.height)

    def draft(self, mode: str | None, size: tuple[int, int] | None) -> None:
        self._is_halved = size is not None and self.width >= 2 * size[0] and self.height >= 2 * size[1]

    def load(self) -> Any:
        if self._raw is not None:
            with self._raw as raw:
                developed = Image.fromarray(raw.postprocess(use_camera_wb=True, half_size=self._is_halved))
            self.im, self._size, self._mode, self._raw = developed.im, developed.size, developed.mode, None
        return Image.Image.load(self)


def is_raw(stream: IO[bytes], header: bytes, name: str) -> bool:
    if formats.RAW.match(header):
        return True
    if not header.startswith((b"II*\0", b"MM\0*")):
        return False
    with contextlib.suppress(Exception):  # a damaged TIFF is for its own reader to report
        first = directory(stream)
        below = np.atleast_1d(first.get(ExifTags.Base.SubIFDs, ())).tolist()
        parts = [first, *(directory(stream, offset) for offset in below[:8])]
        if any(part.get(ExifTags.Base.PhotometricInterpretation) in _SENSOR_LAYOUTS for part in parts):
            return True
        return bool(formats.RAW_SUFFIX.search(name) and (below or ExifTags.Base.Make in first))
    return False
