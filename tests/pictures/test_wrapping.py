"""A file whose pixels are all there is read, whatever its wrapping lacks or adds."""

import logging
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from picture_files import difference, dng, encoded
from PIL import Image

from lookalike import Region
from lookalike.errors import PictureError
from lookalike.images import find_pictures, load_picture, picture_size

XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'


def chunk(kind, data, checksum=None):
    return struct.pack(">I4s", len(data), kind) + data + (checksum or zlib.crc32(kind + data).to_bytes(4))


def early(png, *chunks):
    return png[:33] + b"".join(chunks) + png[33:]


def late(png, *chunks):
    return png[:-12] + b"".join(chunks) + png[-12:]


def segment(jpeg, marker, data):
    return jpeg[:2] + marker + (len(data) + 2).to_bytes(2) + data + jpeg[2:]


def raw_profile(name, content):
    return chunk(b"tEXt", f"Raw profile type {name}\0\n{name}\n{len(content):8}\n{content.hex()}\n".encode())


def exif_turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif.tobytes()


HUGE = zlib.compress(bytes(3_000_000))
WRAPPINGS = {
    "a large profile": ("PNG", lambda f: early(f, chunk(b"iCCP", b"scanner\0\0" + HUGE))),
    "large text": ("PNG", lambda f: early(f, chunk(b"zTXt", b"history\0\0" + HUGE))),
    "large text at the end": ("PNG", lambda f: late(f, chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + HUGE))),
    "a wrong checksum": ("PNG", lambda f: early(f, chunk(b"tEXt", b"a\0b", b"1234"))),
    "a short chunk": ("PNG", lambda f: early(f, chunk(b"pHYs", b"\0"), chunk(b"gAMA", b""))),
    "damaged EXIF in a PNG": ("PNG", lambda f: early(f, chunk(b"eXIf", b"nonsense"))),
    "no end chunk": ("PNG", lambda f: f[:-12]),
    "cut in late text": ("PNG", lambda f: f[:-12] + chunk(b"tEXt", b"a\0" + bytes(99))[:50]),
    "a byte-order mark": ("PNG", lambda f: b"\xef\xbb\xbf" + f),
    "no end marker": ("JPEG", lambda f: f[:-2]),
    "a video after it": ("JPEG", lambda f: f + b"\0\0\0\x18ftypmp42" + bytes(999)),
    "a download's headers": ("JPEG", lambda f: b"Content-Type: image/jpeg\r\n\r\n" + f),
    "damaged EXIF": ("JPEG", lambda f: segment(f, b"\xff\xe1", b"Exif\0\0II*\0\xff\xff\xff\x7f")),
    "a short JFIF segment": ("JPEG", lambda f: segment(f, b"\xff\xe0", b"JFIF\0")),
    "a short profile": ("JPEG", lambda f: segment(f, b"\xff\xe2", b"ICC_PROFILE\0")),
    "a damaged index of pictures": ("JPEG", lambda f: segment(f, b"\xff\xe2", b"MPF\0II*\0\x08\0\0\0\xff")),
    "a wrong size": ("WEBP", lambda f: f[:4] + (len(f) + 500).to_bytes(4, "little") + f[8:]),
    "bytes after a WebP": ("WEBP", lambda f: f + b"more"),
    **{f"a line before {kind}": (kind, lambda f: b"\r\n" + f) for kind in ("GIF", "BMP", "TIFF", "WEBP", "AVIF")},
    "no trailer": ("GIF", lambda f: f[:-1]),
    "bytes after a TIFF": ("TIFF", lambda f: f + b"more"),
    "no file size": ("BMP", lambda f: f[:2] + bytes(4) + f[6:]),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WRAPPINGS)
def test_whole_pixels_are_read(photo, name):
    kind, change = WRAPPINGS[name]
    plain = encoded(photo, kind)
    assert difference(change(plain), plain) == 0
    assert picture_size(change(plain)) == photo.size


@given(missing=st.integers(4, 2000), options=st.sampled_from([{}, {"progressive": True}, {"restart_marker_rows": 1}]))
def test_a_jpeg_that_lacks_more_than_its_end_marker_is_damaged(photo, missing, options):
    whole = encoded(photo, "JPEG", **options)
    assert difference(whole[:-2], whole) == 0
    with pytest.raises(PictureError, match="damaged"):
        load_picture(whole[:-missing])


@pytest.mark.parametrize("place", [early, late])
@pytest.mark.parametrize(
    "metadata",
    [
        chunk(b"eXIf", exif_turned()[6:]),
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP),
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(b" " * 2_000_000 + XMP)),
        chunk(b"tEXt", b"XML:com.adobe.xmp\0<tiff:Orientation>6</tiff:Orientation>"),
        raw_profile("exif", exif_turned()),
        raw_profile("APP1", exif_turned()),
        raw_profile("xmp", XMP),
    ],
    ids=range(7),
)
def test_a_png_is_upright_wherever_it_keeps_its_orientation(photo, place, metadata):
    file, box = place(encoded(photo.rotate(90, expand=True)), metadata), (70, 5, 120, 40)
    assert picture_size(file) == photo.size
    assert difference(file, photo) == difference(Region(file, box), photo.crop(box)) == 0


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("name", ["a.dng", "a.tif"])
def test_a_raw_file_is_developed_from_its_sensor(photo, tmp_path, name, orientation):
    file = tmp_path / name
    file.write_bytes(dng(photo if orientation == 1 else photo.rotate(90, expand=True), orientation))
    assert picture_size(file) == load_picture(file).size == photo.size
    assert difference(file, photo) < 20
    assert load_picture(file, at_least=40).size == (64, 48)
    assert difference(Region(file, (8, 8, 40, 30)), load_picture(file).crop((8, 8, 40, 30))) == 0


def test_a_raw_file_is_never_read_as_its_thumbnail(photo, monkeypatch):
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(PictureError, match=r'pip install "\.\[raw\]"'):
        load_picture(dng(photo))


def test_a_walk_names_what_it_cannot_read_and_passes_over_bins(photo, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("lookalike"), "propagate", True)
    for name in ("$Recycle.Bin/a.png", "#snapshot/a.png", "@eaDir/a.png", "trash/a.png", "recycle bin/a.png", "b.NEF"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        photo.save(tmp_path / name, "PNG")
    for name in ("clip.MOV", "layers.psd", "notes.txt"):
        (tmp_path / name).write_bytes(b"other")
    found = [file.relative_to(tmp_path).as_posix() for file in find_pictures(tmp_path)]
    assert found == ["b.NEF", "recycle bin/a.png", "trash/a.png"]
    assert "clip.MOV" in caplog.text and "layers.psd" in caplog.text and "notes" not in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_pillow_keeps_its_settings_and_too_little_memory_is_named(tmp_path):
    grey = Image.new("L", (6000, 6000), 90)
    for name, options in {"a.png": {"compress_level": 1}, "b.jpg": {"progressive": True}}.items():
        grey.save(tmp_path / name, **options)
    script = r"""
import re, resource, sys, warnings
from PIL import Image, ImageFile
Image.MAX_IMAGE_PIXELS = 1000
from lookalike.images import load_picture
load_picture(sys.argv[1])
assert Image.MAX_IMAGE_PIXELS == 1000 and not ImageFile.LOAD_TRUNCATED_IMAGES and "PIL" not in str(warnings.filters)
used = 1024 * int(re.search(r"VmSize:\s*(\d+)", open("/proc/self/status").read())[1])
resource.setrlimit(resource.RLIMIT_AS, (used + 60_000_000,) * 2)
for file in sys.argv[1:]:
    try:
        load_picture(file)
    except ValueError as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, *sorted(tmp_path.iterdir())], text=True)
    assert printed.count("Not enough memory") == 2


def test_a_vector_is_not_taken_for_a_picture():
    vectors = np.random.default_rng(0).standard_normal((5, 384))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    for array in (vectors, vectors[:1], vectors[0]):
        with pytest.raises(PictureError, match="vectors, not pixels"):
            load_picture(array)
