"""Pictures of more than 8 bits, and DICOM."""

import io
import struct
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from picture_files import deep, dicom, difference, encoded
from PIL import Image
from pydicom import uid

from lookalike import Region
from lookalike.errors import PictureError
from lookalike.images import load_picture


def shown(source):
    return np.asarray(load_picture(source), int)[..., 0]


@pytest.fixture(scope="module")
def grey(photo):
    return np.asarray(photo.convert("L")).astype(np.uint16)


@given(white=st.sampled_from([255, 1023, 4095, 16383]), stray=st.sampled_from([1, 100, 40_000]))
def test_one_pixel_changes_nothing_else(grey, white, stray):
    samples = (grey / 255 * white).round()
    samples[-1] = white
    changed = samples.copy()
    changed[0, 0] = white + stray
    assert np.array_equal(shown(deep(samples))[1:], shown(deep(changed))[1:])


@pytest.mark.parametrize("white", [255, 1023, 4095, 16383])
def test_brightness_never_jumps(grey, white):
    samples = (grey / 255 * white).round()
    samples[-1] = white
    assert difference(deep(samples), deep(samples + 1)) < 8


def test_a_box_has_the_tones_of_its_whole_picture(grey):
    samples, box = grey * 16 + 1, (0, 0, 30, 30)
    samples[:30, :30] //= 20
    assert difference(Region(deep(samples), box), load_picture(deep(samples)).crop(box)) == 0


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("scale", [4, 16, 257])
def test_deep_colour_equals_its_8_bit_twin(photo, suffix, scale):
    file = cv2.imencode(suffix, np.asarray(photo)[..., ::-1].astype(np.uint16) * scale)[1].tobytes()
    assert difference(file, photo) < 1


@pytest.mark.parametrize("scale", [16, 257])
@pytest.mark.parametrize("order", "<>")
def test_deep_colour_in_separate_planes_equals_its_twin(photo, scale, order):
    planes = np.ascontiguousarray(np.asarray(photo).transpose(2, 0, 1)).astype(np.uint16) * scale
    file = imagecodecs.tiff_encode(planes, photometric="rgb", planarconfig="separate", byteorder=order)
    assert difference(file, photo) < 1


@pytest.mark.parametrize(("mode", "kind"), [("RGB", np.float32), ("RGB", np.float64), ("L", np.float64)])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_tiff_of_floats_equals_its_twin_and_a_cut_one_is_damaged(photo, mode, kind):
    samples = (np.asarray(photo.convert(mode)) / 255).astype(kind)
    file = imagecodecs.tiff_encode(samples, photometric="rgb" if mode == "RGB" else "minisblack")
    assert difference(file, photo.convert(mode)) == 0
    with pytest.raises(PictureError, match="damaged"):
        load_picture(file[: len(file) // 2])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("compression", [None, "tiff_adobe_deflate"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_white_is_zero_equals_its_plain_twin(grey, order, compression, white):
    samples = (grey / 255 * white).round()
    file = encoded(Image.fromarray((white - samples).astype(f"{order}u2")), "TIFF", compression=compression)
    order = "<" if file.startswith(b"II") else ">"
    black_is_zero, white_is_zero = (struct.pack(f"{order}HHIH", 262, 3, 1, value) for value in (1, 0))
    assert difference(file.replace(black_is_zero, white_is_zero), deep(samples)) < 1


@pytest.mark.parametrize(
    ("syntax", "compress", "tolerance"),
    [
        (uid.JPEGLosslessSV1, lambda s: imagecodecs.jpeg8_encode(s, lossless=True, bitspersample=12), 0),
        (uid.JPEGLossless, lambda s: imagecodecs.jpeg8_encode(s, lossless=True, predictor=4, bitspersample=12), 0),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode, 0),
        (uid.JPEGLSNearLossless, lambda s: imagecodecs.jpegls_encode(s, level=2), 1),
        (uid.JPEGExtended12Bit, lambda s: imagecodecs.jpeg8_encode(s, level=95, bitspersample=12), 1),
        (uid.DeflatedExplicitVRLittleEndian, lambda s: None, 0),
        (uid.ImplicitVRLittleEndian, lambda s: None, 0),
    ],
)
def test_compressed_dicom_equals_its_plain_twin(grey, syntax, compress, tolerance):
    assert difference(dicom(grey * 16, syntax, compress(grey * 16)), dicom(grey * 16)) <= tolerance


def test_compressed_dicom_in_colour(photo):
    samples = np.asarray(photo)
    lossless = imagecodecs.jpeg8_encode(samples, lossless=True, colorspace="RGB", outcolorspace="RGB")
    for syntax, frame in [(uid.JPEGLosslessSV1, lossless), (uid.JPEGLSLossless, imagecodecs.jpegls_encode(samples))]:
        assert difference(dicom(samples, syntax, frame), photo) == 0


@pytest.mark.parametrize(
    "elements",
    [
        {"RescaleSlope": None, "RescaleIntercept": None},
        {"RescaleSlope": 0, "RescaleIntercept": 0},
        {"WindowCenter": 100, "WindowWidth": 0},
        {"WindowCenter": None, "WindowWidth": 400},
        {"VOILUTSequence": []},
    ],
)
def test_dicom_settings_that_say_nothing_are_passed_over(grey, elements):
    assert difference(dicom(grey * 16, **elements), dicom(grey * 16)) == 0


def test_a_dicom_window_is_applied_wherever_it_is_kept():
    samples = np.linspace(1000, 1060, 32 * 32).reshape(32, 32).astype(np.uint16)

    def item(**elements):
        dataset = pydicom.Dataset()
        dataset.update(elements)
        return [dataset]

    window = {"WindowCenter": 1000, "WindowWidth": 2000}
    rescale = item(RescaleSlope=2, RescaleIntercept=-1000)
    for file in (
        dicom(samples, **window),
        dicom(samples, WindowCenter=[1000, 40], WindowWidth=[2000, 80]),
        dicom(np.stack([samples] * 2), SharedFunctionalGroupsSequence=item(FrameVOILUTSequence=item(**window))),
        dicom(
            np.stack([samples // 2 + 500] * 2),
            SharedFunctionalGroupsSequence=item(PixelValueTransformationSequence=rescale),
            PerFrameFunctionalGroupsSequence=item(FrameVOILUTSequence=item(**window)) * 2,
        ),
    ):
        assert (shown(file).min(), shown(file).max()) == (128, 135)


def test_dicom_without_a_preamble_is_read_and_a_cut_one_is_not(grey):
    file = dicom(grey * 16)
    assert difference(file[132:], file) == 0
    with pytest.raises(PictureError, match="damaged"):
        load_picture(file[:-500])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.JPEGLSLossless])
def test_dicom_in_another_encoding_than_it_states_equals_its_twin(grey, syntax):
    honest = dicom(grey * 16, syntax, imagecodecs.jpegls_encode(grey * 16) if syntax.is_compressed else None)
    dataset, options = pydicom.dcmread(io.BytesIO(honest)), {"little_endian": True, "force_encoding": True}
    pydicom.dcmwrite(file := io.BytesIO(), dataset, implicit_vr=not syntax.is_implicit_VR, **options)
    assert difference(file.getvalue(), honest) == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_sample_that_pydicom_reads_is_read():
    count = 0
    for file in (Path(pydicom.__file__).parent / "data/test_files").glob("*.dcm"):
        try:
            dataset = pydicom.dcmread(file, force=True)
            pydicom.pixels.pixel_array(dataset, index=0)
        except Exception:
            continue
        assert load_picture(file).size == (dataset.Columns, dataset.Rows), file
        count += 1
    assert count > 40
