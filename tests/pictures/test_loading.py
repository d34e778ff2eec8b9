import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from picture_files import difference, encoded
from PIL import Image, ImageDraw

from lookalike import Region
from lookalike.errors import InputError, PictureError
from lookalike.images import find_pictures, load_boxes, load_picture, picture_size


def test_every_sample_format_is_read(data):
    files = list(find_pictures(data("formats")))
    assert len(files) == 220
    for file in files:
        picture = load_picture(file)
        assert picture.mode == "RGB"
        assert picture.size == picture_size(file), file


@pytest.mark.parametrize(
    ("name", "twin", "tolerance"),
    [
        *((f"exif/Landscape_{turn}.jpg", "exif/Landscape_1.jpg", 4) for turn in range(2, 9)),
        ("pnm/hopper_16bit.pgm", "pnm/hopper_8bit.pgm", 1),
        ("tiff/16bit.MM.cropped.tif", "tiff/16bit.cropped.tif", 0),
        ("tiff/g4_orientation_6.tif", "tiff/g4_orientation_1.tif", 1),
        ("tiff/hopper.Lab.tif", "tiff/hopper.tif", 8),
        ("webp/hopper_orientation_6.webp", "webp/hopper.webp", 10),
        ("avif/rot1mir0.avif", "avif/rot0mir0.avif", 10),
        ("gif/hopper.gif", "png/hopper.png", 8),
        ("dicom/MR_small_jp2klossless.dcm", "dicom/MR_small.dcm", 0),
    ],
)
def test_a_sample_looks_like_its_plain_twin(data, name, twin, tolerance):
    assert difference(data("formats") / name, data("formats") / twin) <= tolerance


@pytest.mark.parametrize(
    "name", ["tiff/16bit.cropped.tif", "tiff/12in16bit.tif", "tiff/10ct_32bit_128.tiff", "dicom/CT_small.dcm"]
)
def test_deep_samples_are_neither_clipped_nor_black(data, name):
    grey = np.asarray(load_picture(data("formats") / name))
    assert np.ptp(grey) > 80
    assert np.mean(grey == 255) < 0.1


@pytest.mark.parametrize("brightness", [1, 0.2])
@pytest.mark.parametrize("scale", [257, 256])
def test_16_bit_grey_equals_its_8_bit_twin(photo, scale, brightness):
    grey = (np.asarray(photo.convert("L")) * brightness).astype(np.uint8)
    assert difference(encoded(Image.fromarray(grey.astype(np.uint16) * scale)), grey) == 0


def test_12_bit_and_float_data_equal_their_twin(photo):
    grey = np.asarray(photo.convert("L"))
    assert difference(encoded(Image.fromarray(grey.astype(np.uint16) * 16 + 3), "TIFF"), grey) < 1
    assert difference(encoded(Image.fromarray(grey.astype(np.float32) / 255), "TIFF"), grey) == 0
    assert difference(np.asarray(photo, float), photo) == 0
    assert difference(np.where(grey == grey.min(), np.nan, grey / 255), grey) < 1


def test_cmyk_and_opaque_alpha_equal_their_twin(photo):
    assert difference(encoded(photo.convert("CMYK"), "JPEG", quality=98), photo) < 3
    assert difference(encoded(photo.convert("RGBA")), photo) == 0


@pytest.mark.parametrize(("ink", "ground"), [("black", "white"), ("white", "black")])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_ink_on_a_transparent_ground_stays_visible(ink, ground, mode):
    clear, plain = Image.new("RGBA", (40, 40), ink), Image.new("RGB", (40, 40), ground)
    clear.putalpha(0)
    for picture in (clear, plain):
        ImageDraw.Draw(picture).line([(5, 5), (30, 35)], ink, 3)
    assert difference(encoded(clear.convert(mode)), plain) < 1


def test_dicom_monochrome1_is_inverted(data):
    import pydicom

    file = data("formats") / "dicom/CR1_6154_monochrome1.dcm"
    stored, shown = pydicom.dcmread(file).pixel_array.ravel(), np.asarray(load_picture(file))[..., 0].ravel()
    assert np.corrcoef(stored, shown)[0, 1] < -0.9


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "WEBP", "PNG"])
def test_the_first_frame_is_taken(kind):
    frames = [Image.new("RGB", (16, 16), colour) for colour in ("red", "blue")]
    assert difference(encoded(frames[0], kind, save_all=True, append_images=frames[1:]), frames[0]) < 3


def test_path_bytes_pil_and_array_give_one_vector(model, data):
    file = data("formats") / "jpeg/flower.jpg"
    with Image.open(file) as opened:
        vectors = model.embed([file, str(file), file.read_bytes(), opened, np.asarray(opened)])
    assert (vectors == vectors[0]).all()


def test_a_jpeg_decoded_at_reduced_size_gives_nearly_the_same_vector(model, data):
    file = data("formats") / "exif/Landscape_6.jpg"
    assert load_picture(file, at_least=336).size == (900, 600)
    with Image.open(file) as opened:
        reduced, whole = model.embed([file, opened])
    assert reduced @ whole > 0.99


def test_a_reused_camera_buffer_does_not_change_earlier_frames(model, photo):
    frames = [np.asarray(photo.rotate(angle)) for angle in (0, 90, 180)]
    buffer = np.empty_like(frames[0])

    def camera():
        for frame in frames:
            buffer[:] = frame
            yield buffer

    assert (model.embed(camera()) == model.embed(frames)).all()


def test_a_region_is_cut_from_the_upright_picture(data):
    box, folder = (100, 700, 600, 1100), data("formats") / "exif"
    assert difference(Region(folder / "Landscape_6.jpg", box), load_picture(folder / "Landscape_1.jpg").crop(box)) < 6
    with pytest.raises(PictureError, match="reaches outside"):
        load_picture(Region(folder / "Landscape_1.jpg", (0, 0, 5000, 10)))
    with pytest.raises(InputError, match="left < right"):
        Region(b"", (5, 5, 5, 9))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_region_equals_a_crop_in_every_orientation(photo, kind, orientation):
    exif, box = Image.Exif(), (8, 16, 56, 80)
    exif[0x0112] = orientation
    file = encoded(photo, kind, exif=exif)
    assert difference(Region(file, box), load_picture(file).crop(box)) == 0
    assert load_picture(Region(file, box), at_least=20).size == ((24, 32) if kind == "JPEG" else (48, 64))


@pytest.mark.parametrize("size", [(1, 1), (20_000, 10), (10, 20_000)])
def test_odd_sizes_are_embedded(model, size):
    assert np.linalg.norm(model.embed([encoded(Image.new("RGB", size, "teal"))])) == pytest.approx(1, abs=1e-4)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_200_megapixel_photo_needs_little_memory(tmp_path):
    Image.new("L", (16_320, 12_240), 90).save(tmp_path / "phone.jpg")
    script = (
        "import re, sys; from lookalike.images import load_picture; load_picture(sys.argv[1], at_least=336);"
        r"print(re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1])"
    )
    kilobytes = int(subprocess.check_output([sys.executable, "-c", script, tmp_path / "phone.jpg"]))
    assert kilobytes < 190_000  # less than its pixels alone would take


@pytest.mark.parametrize("side", [17_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    small = encoded(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    with pytest.raises(PictureError, match="256 megapixels"):
        load_picture(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"just some notes", "not a picture"), (None, "does not exist")]
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(PictureError, match=f"bad.jpg.*{cause}"):
        load_picture(tmp_path / "bad.jpg")


@given(kind=st.sampled_from(["JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM"]), share=st.floats(0, 0.9))
def test_a_truncated_file_is_an_error_and_never_half_a_picture(photo, kind, share):
    whole = encoded(photo, kind)
    with pytest.raises(PictureError):
        load_picture(whole[: int(share * len(whole))])


@pytest.mark.parametrize("source", [None, 3, np.zeros((5, 8, 8)), np.zeros((0, 0, 3)), np.array([["a"]])])
def test_what_is_not_a_picture_is_refused(source):
    with pytest.raises(PictureError):
        load_picture(source)


def test_a_missing_extra_names_its_install_command(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(PictureError, match=r'pip install "\.\[heic\]"') as raised:
        load_picture(data("formats") / "heic/zPug_3.heic")
    assert raised.value.code == "missing_extra"


@pytest.mark.parametrize("name", ["exif/Landscape_6.jpg", "heic/zPug_3.heic", "png/transparent.png"])
@pytest.mark.parametrize("at_least", [None, 8, 50])
def test_many_boxes_have_the_pixels_of_lone_regions(data, name, at_least):
    file = data("formats") / name
    width, height = picture_size(file)
    boxes = [(1, 2, 1 + width // share, 2 + height // share) for share in (2, 30, 5, 9, 2)]
    lone = [load_picture(source, at_least=at_least) for source in (file, *(Region(file, box) for box in boxes))]
    together = load_boxes(file, [None, *boxes], at_least=at_least)
    assert [(cut.size, cut.tobytes()) for cut in together] == [(cut.size, cut.tobytes()) for cut in lone]
