"""DICOM files, windowed as a viewer shows them (DICOM PS3.3, C.11)."""

import contextlib
import functools
import threading
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import PictureError, require
from lookalike.images.formats import check_size
from lookalike.images.tones import extremes, to_bytes

_JPEG_EXTENDED = "1.2.840.10008.1.2.4.51"
_JPEG_LOSSLESS = ("1.2.840.10008.1.2.4.57", "1.2.840.10008.1.2.4.70")
_JPEG_LS = ("1.2.840.10008.1.2.4.80", "1.2.840.10008.1.2.4.81")
_PLUGIN = "lookalike"
_adding_plugin = threading.Lock()


def read_dicom(stream: IO[bytes]) -> Image.Image:
    """Decode the first frame. Its `info` has the identifier of the instance."""
    pydicom = require("pydicom", "dicom", "Reading DICOM")
    header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
    if (rows := header.get_item("Rows")) is None or not header.Rows:
        raise PictureError("is a DICOM file that holds no picture, such as a report or a plan.")
    check_size((header.Columns, header.Rows))
    samples = _first_frame(pydicom, stream, header, rows.is_implicit_VR)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        samples = pydicom.pixels.apply_color_lut(samples, header)
    picture = Image.fromarray(to_bytes(samples) if samples.ndim == 3 else _shown(pydicom, samples, header))
    picture.info["dicom"] = str(header.get("SOPInstanceUID", ""))
    return picture


def _first_frame(pydicom: Any, stream: IO[bytes], header: Any, is_implicit: bool) -> NDArray[Any]:
    uid, plugin = pydicom.uid, ""
    unstated = uid.ExplicitVRLittleEndian if header.original_encoding[1] else uid.ExplicitVRBigEndian
    syntax = header.file_meta.get("TransferSyntaxUID") or unstated
    if syntax in (*_JPEG_LOSSLESS, *_JPEG_LS) or (syntax == _JPEG_EXTENDED and header.BitsStored > 8):
        require("imagecodecs", "dicom", "Reading this kind of compressed DICOM")
        with _adding_plugin:
            plugin = _add_plugin(pydicom, syntax)
    try:
        is_decoded = pydicom.pixels.get_decoder(syntax).is_available
    except NotImplementedError:
        is_decoded = False
    if not is_decoded:
        raise PictureError(f"is DICOM in a compression that is not read ({syntax.name}). Export it uncompressed.")
    # pydicom can read one frame of a long series alone, but then it believes what the file says of its own encoding.
    if header.preamble and not syntax.is_deflated and is_implicit == syntax.is_implicit_VR:
        with contextlib.suppress(ValueError, AttributeError, RuntimeError):
            return pydicom.pixels.pixel_array(stream, index=0, decoding_plugin=plugin)
    stream.seek(0)
    whole = pydicom.dcmread(stream, force=True)
    whole.file_meta.TransferSyntaxUID = syntax
    return pydicom.pixels.pixel_array(whole, index=0, decoding_plugin=plugin)


def _shown(pydicom: Any, samples: NDArray[Any], header: Any) -> NDArray[np.uint8]:
    rescale, voi = _for_first_frame(header, "PixelValueTransformation"), _for_first_frame(header, "FrameVOILUT")
    if rescale.get("ModalityLUTSequence"):
        levels = pydicom.pixels.apply_modality_lut(samples, header).astype(np.float32)
    else:
        levels = samples.astype(np.float32) * (_number(rescale, "RescaleSlope", 1) or 1)
        levels += _number(rescale, "RescaleIntercept", 0)
    centre, width = _number(voi, "WindowCenter", np.nan), _number(voi, "WindowWidth", 0)
    if voi.get("VOILUTSequence"):
        header.VOILUTSequence = voi.VOILUTSequence
        table = pydicom.pixels.apply_voi(levels.round().astype(np.int32), header)
        shares = table / (2 ** voi.VOILUTSequence[0].LUTDescriptor[2] - 1)
    elif width > 0 and np.isfinite(centre):
        shares = _windowed(levels, centre, width, voi.get("VOILUTFunction"))
    else:
        low, high = extremes(levels)
        shares = (levels - low) / (high - low or 1)
    grey = (np.nan_to_num(shares).clip(0, 1) * 255).round().astype(np.uint8)
    is_inverted = header.PhotometricInterpretation == "MONOCHROME1" or header.get("PresentationLUTShape") == "INVERSE"
    return 255 - grey if is_inverted else grey


def _windowed(levels: NDArray[np.float32], centre: float, width: float, function: str | None) -> NDArray[Any]:
    """From 0 to 1 across the window. pydicom's own scales to the stored range, and refuses widths below 1."""
    if function == "SIGMOID":
        return 0.5 + 0.5 * np.tanh(2 * (levels - centre) / width)
    if function != "LINEAR_EXACT" and width > 1:
        centre, width = centre - 0.5, width - 1
    return (levels - centre) / width + 0.5


def _for_first_frame(header: Any, group: str) -> Any:
    """An enhanced multi-frame file keeps its settings in functional groups, and any other in the header itself."""
    for place in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        if header.get(place) and header.get(place)[0].get(f"{group}Sequence"):
            return header.get(place)[0].get(f"{group}Sequence")[0]
    return header


def _number(dataset: Any, keyword: str, default: float) -> float:
    """An element's first value, or the default if it is absent, empty or no number."""
    try:
        element = dataset[keyword]
        return float(element.value[0] if element.VM > 1 else element.value)
    except (KeyError, TypeError, ValueError):
        return default


# The rest is a decoder plug-in for pydicom, whose own plug-in for 12-bit JPEG is under the GPL.


@functools.cache
def _add_plugin(pydicom: Any, syntax: str) -> str:
    pydicom.pixels.get_decoder(syntax).add_plugin(_PLUGIN, (__name__, "decode_frame"))
    return _PLUGIN


def is_available(syntax: str) -> bool:
    return True


def decode_frame(frame: bytes, runner: Any) -> bytes:
    import imagecodecs

    if runner.transfer_syntax in _JPEG_LS:
        samples = imagecodecs.jpegls_decode(frame)
    else:  # the header, not the JPEG, says what the colours mean
        space = "RGB" if runner.samples_per_pixel == 3 else None
        samples = imagecodecs.jpeg8_decode(frame, colorspace=space, outcolorspace=space)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", int(samples.shape[-1] != runner.samples_per_pixel))
    runner.set_option("bits_allocated", 8 * samples.itemsize)
    return samples.tobytes()
