"""DICOM files, windowed as a viewer shows them."""

from typing import IO

import numpy as np
from PIL import Image

from lookalike.errors import require
from lookalike.images.formats import check_size
from lookalike.images.tones import to_bytes


def read_dicom(stream: IO[bytes]) -> Image.Image:
    """Decode the first frame."""
    pydicom = require("pydicom", "dicom", "Reading DICOM")
    header = pydicom.dcmread(stream, stop_before_pixels=True)
    check_size((header.Columns, header.Rows))
    stream.seek(0)
    samples = pydicom.pixels.pixel_array(stream, index=0)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        samples = pydicom.pixels.apply_color_lut(samples, header)
    if samples.ndim == 3:
        return Image.fromarray(to_bytes(samples))
    levels = pydicom.pixels.apply_voi_lut(pydicom.pixels.apply_modality_lut(samples, header), header).astype(np.float32)
    grey = to_bytes((levels - levels.min()) / (np.ptp(levels) or 1))
    return Image.fromarray(255 - grey if header.PhotometricInterpretation == "MONOCHROME1" else grey)
