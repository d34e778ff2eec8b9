"""Whoever deletes the listed copies loses nothing. The lesser file is always the older, and often the larger."""

import io
import os
import shutil

import numpy as np
import pillow_heif
import pytest
from picture_files import dicom, dng, encoded, page
from PIL import Image, ImageDraw, ImageOps, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from lookalike.duplicates.records import HOLDS_MORE, WATERMARKED
from lookalike.images import load_picture


@pytest.fixture(scope="module")
def photo(photos):
    return Image.open(photos[5]).resize((256, 192), Image.LANCZOS)


@pytest.fixture
def write(tmp_path):
    """`write(name=content, ...)`: each file is older than the one before it."""

    def write(**files):
        for age, (name, content) in enumerate(files.items()):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else encoded(content))
            os.utime(tmp_path / name, (1.7e9 - age,) * 2)

    return write


def jpeg(picture, quality=90, **options):
    return encoded(picture, "JPEG", quality=quality, **options)


def zoomed(picture, factor):
    return picture.resize((round(picture.width * factor), round(picture.height * factor)), Image.LANCZOS)


def drawn(picture, shape, *arguments, **options):
    picture = picture.copy()
    getattr(ImageDraw.Draw(picture), shape)(*arguments, **options)
    return picture


def heic(picture):
    buffer = io.BytesIO()
    pillow_heif.from_pillow(picture).save(buffer, quality=50, enc_params={"preset": "ultrafast"})
    return buffer.getvalue()


def tagged(picture, **tags):
    exif = Image.Exif()
    exif.update({Base[name]: value for name, value in tags.items()})
    return jpeg(picture, exif=exif)


def located(picture):
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {GPS.GPSLatitude: (52.0, 31.0, 0.0), GPS.GPSLongitude: (13.0, 24.0, 0.0)}
    return jpeg(picture, exif=exif)


def frames(picture, kind, later):
    return encoded(picture, kind, save_all=True, append_images=[picture.rotate(later)])


def cut_out(picture):
    mask = drawn(Image.new("L", picture.size), "ellipse", (10, 10, picture.width - 10, picture.height - 10), 255)
    clear = Image.new("RGBA", picture.size)
    clear.paste(picture, mask=mask)
    return clear


def deep_grey(picture, noise=0):
    samples = np.asarray(picture.convert("L")).astype(np.uint16) * 256
    return encoded(Image.fromarray(samples + np.random.default_rng(noise).integers(0, 99, samples.shape, np.uint16)))


def text_chunk(text):
    info = PngImagePlugin.PngInfo()
    info.add_text("Description", text)
    return info


def keywords(word):
    return f"<dc:subject><rdf:Bag><rdf:li>{word}</rdf:li></rdf:Bag></dc:subject>".encode()


VIDEO = b"\0\0\0\x18ftypmp42" + bytes(range(256)) * 9
BETTER_AND_LESSER = {
    "raw, web copy": lambda p: (dng(p), jpeg(zoomed(p, 0.5))),
    "raw, its JPEG": lambda p: (dng(p), jpeg(load_picture(dng(p)), 98)),
    "HEIC, its JPEG": lambda p: (file := heic(p), jpeg(load_picture(file), 96)),
    "WebP, its JPEG": lambda p: (file := encoded(p, "WEBP"), jpeg(load_picture(file), 96)),
    "JPEG, its PNG": lambda p: (jpeg(p), load_picture(jpeg(p))),
    "PNG, its JPEG": lambda p: (p, jpeg(p, 97)),
    "enlarged and squeezed": lambda p: (jpeg(p), jpeg(zoomed(load_picture(jpeg(p)), 2), 30)),
    "enlarged a little": lambda p: (jpeg(p), jpeg(zoomed(load_picture(jpeg(p)), 1.25), 95)),
    "enlarged as PNG": lambda p: (p, zoomed(p, 1.5)),
    "enlarged crop": lambda p: (jpeg(p), jpeg(zoomed(p.crop((40, 30, 220, 170)), 2), 60)),
    "thumbnail, enlarged": lambda p: (jpeg(p), jpeg(zoomed(zoomed(p, 0.4), 4), 80)),
    "a little smaller": lambda p: (p, zoomed(p, 0.95)),
    "squeezed, then saved well": lambda p: (jpeg(p, 85), jpeg(load_picture(jpeg(p, 25)), 100)),
    "squeezed, shrunk well": lambda p: (jpeg(p, 40), zoomed(load_picture(jpeg(p, 40)), 0.7)),
    "bordered": lambda p: (jpeg(p), jpeg(ImageOps.expand(p, 24, "white"))),
    "grey": lambda p: (jpeg(p, 80), p.convert("L")),
    "watermarked": lambda p: (jpeg(p), jpeg(drawn(p, "text", (60, 150), "SAMPLE", "white", font_size=26), 95)),
    "stripped of its place": lambda p: (located(p), jpeg(p)),
    "stripped of its camera": lambda p: (tagged(p, Model="X100"), jpeg(p)),
    "motion photo, its still": lambda p: (jpeg(p) + VIDEO, jpeg(p)),
    "animation, its first frame": lambda p: (frames(p, "PNG", 90), p),
    "16 bits, 8 bits": lambda p: (deep_grey(p), load_picture(deep_grey(p))),
    "DICOM, its export": lambda p: (dicom(np.asarray(p)), p),
    "transparent, flattened": lambda p: (cut_out(p), load_picture(cut_out(p))),
    "transparent, shrunk": lambda p: (cut_out(p), zoomed(cut_out(p), 0.6)),
    "page, its JPEG": lambda p: (page(0), jpeg(page(0), 30)),
    "page, shrunk": lambda p: (page(0), jpeg(zoomed(page(0), 0.6), 70)),
}


@pytest.mark.parametrize("case", BETTER_AND_LESSER)
def test_the_file_that_holds_the_most_is_kept(photo, write, listed, case):
    better, lesser = BETTER_AND_LESSER[case](photo)
    write(better=better, lesser=lesser)
    assert listed() == {"better": ["lesser"]}


def captioned(picture, caption):
    return drawn(ImageOps.expand(picture, 24, "white"), "text", (30, picture.height + 28), caption, "black")


def with_patch(picture):
    picture = picture.copy()
    picture.paste(picture.crop((20, 20, 44, 44)), (150, 100))
    return picture


EACH_HOLDS_SOMETHING = {
    "other words": lambda p: (page(0), page(1)),
    "one figure": lambda p: (jpeg(page(0), 75), jpeg(page(0, "1,230.00"), 75)),
    "one figure, on a dark screen": lambda p: [page(0, n, ink="#ccc", paper="#222") for n in ("18.00", "16.00")],
    "one more line": lambda p: (page(0), page(0, lines=13)),
    "signed": lambda p: (page(0), drawn(page(0), "text", (60, 800), "A. Berg", "blue", font_size=20)),
    "highlighted": lambda p: (page(0), drawn(page(0), "rectangle", (300, 700, 400, 720), "yellow")),
    "a thing added": lambda p: (p, with_patch(p)),
    "circled": lambda p: (p, drawn(p, "ellipse", (100, 60, 140, 100), outline="red", width=2)),
    "two captions": lambda p: [drawn(p, "text", (40, 150), t, "white", font_size=24) for t in ("Monday", "Friday")],
    "two captions in the border": lambda p: (captioned(p, "Ana, 1998"), captioned(p, "Ole, 2004")),
    "a caption on the small one": lambda p: (p, zoomed(captioned(p, "Ana, 1998"), 0.7)),
    "the small one shows more": lambda p: (p.crop((30, 0, 256, 170)), zoomed(p, 0.5)),
    "the sharp one is grey": lambda p: (p.convert("L"), zoomed(zoomed(p, 0.4), 3)),
    "the small one has colour": lambda p: (p.convert("L"), zoomed(p, 0.5)),
    "the small one has a place": lambda p: (p, located(zoomed(p, 0.5))),
    "the small one has a video": lambda p: (p, jpeg(zoomed(p, 0.5)) + VIDEO),
    "other dates": lambda p: [tagged(p, DateTimeOriginal=f"2024:05:0{day} 10:00:00") for day in (1, 2)],
    "other keywords": lambda p: [jpeg(p, xmp=keywords(word)) for word in ("Ana", "Ole")],
    "other descriptions": lambda p: [encoded(p, pnginfo=text_chunk(text)) for text in ("before", "after")],
    "other videos": lambda p: (jpeg(p) + VIDEO, jpeg(p) + VIDEO[::-1]),
    "other later pages": lambda p: (frames(p, "TIFF", 90), frames(p, "TIFF", 180)),
    "other later frames": lambda p: (frames(p, "GIF", 90), frames(p, "GIF", 180)),
    "other low bits": lambda p: (deep_grey(p, 1), deep_grey(p, 2)),
    "other patients": lambda p: [dicom(np.asarray(p), PatientID=patient) for patient in "12"],
    "white on the transparent part": lambda p: [drawn(cut_out(p), "text", (2, 2), t, "white") for t in ("v1", "v2")],
}


@pytest.mark.parametrize("case", EACH_HOLDS_SOMETHING)
def test_a_file_that_holds_something_of_its_own_is_no_copy(photo, write, listed, case):
    write(**dict(zip("ab", EACH_HOLDS_SOMETHING[case](photo), strict=True)))
    assert listed() == {}


def test_one_product_in_other_colours(pictures, write, listed):
    (file,) = pictures("grocery", "iconic")["Red-Bell-Pepper"]
    red = load_picture(file)
    r, g, b = red.split()
    dull = Image.blend(Image.merge("RGB", (g, r, b)), Image.merge("RGB", (g, g, g)), 0.6)
    write(red=red, blue=Image.merge("RGB", (b, g, r)), dull=dull, small=zoomed(red, 0.6))
    assert listed() == {"red": ["small"]}


def test_a_thumbnail_that_fits_two_pages_does_not_make_them_one(write, listed):
    write(a=page(0), b=page(0, "1,230.00"), thumbnail=zoomed(page(0), 0.2))
    assert list(listed().values()) == [["thumbnail"]]


def test_a_live_photo_stays_beside_its_video(photo, write, listed):
    write(**{"IMG_1.jpg": jpeg(photo), "IMG_1.MOV": VIDEO, "a.jpg": jpeg(photo)})
    assert listed() == {"IMG_1.jpg": ["a.jpg"]}


def test_bins_are_not_searched_and_never_hold_the_file_to_keep(photo, write, listed, tmp_path):
    write(live=jpeg(photo), a=jpeg(photo))
    for name in ("$RECYCLE.BIN", ".Trash-1000", "Trash", "Recycle Bin", "Recently Deleted", "@Recently-Snapshot"):
        (tmp_path / name).mkdir()
        shutil.copy2(tmp_path / "a", tmp_path / name)
    (tmp_path / "a").unlink()
    (tmp_path / "link").symlink_to(tmp_path / "$RECYCLE.BIN" / "a")
    assert listed() == {}
    (tmp_path / "link").unlink()
    assert listed(tmp_path, tmp_path / "$RECYCLE.BIN") == {"live": ["$RECYCLE.BIN/a"]}


def test_notes_say_which_copies_to_look_at(photo, write, search, tmp_path):
    write(plain=zoomed(photo, 0.7), marked=drawn(zoomed(photo, 0.7), "text", (30, 100), "SAMPLE", font_size=20))
    assert [member.note for member in search().groups[0].members] == [None, WATERMARKED]
    write(large=photo)
    (group,) = search(tmp_path / "large", against=tmp_path / "plain").groups
    assert [member.note for member in group.members] == [None, HOLDS_MORE]
