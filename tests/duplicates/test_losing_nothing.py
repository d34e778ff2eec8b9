"""Whoever deletes the listed copies loses nothing. The lesser file is always the older, and often the larger."""

import io
import os
import shutil

import numpy as np
import pillow_heif
import pytest
from picture_files import dicom, dng, encoded, page
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from lookalike.duplicates.records import CONFLICT, EDITED, HOLDS_MORE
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
    return xmp(f"<dc:subject><rdf:Bag><rdf:li>{word}</rdf:li></rdf:Bag></dc:subject>")


def xmp(elements="", attributes=""):
    return f"""<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="XMP Core 6">
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:dc="http://purl.org/dc/elements/1.1/">
        <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" {attributes}>{elements}</rdf:Description>
        </rdf:RDF></x:xmpmeta><?xpacket end="w"?>""".encode()


VIDEO = b"\0\0\0\x18ftypmp42" + bytes(range(256)) * 9
BETTER_AND_LESSER = {
    "raw, its JPEG": lambda p: (dng(p), jpeg(load_picture(dng(p)), 98)),
    "HEIC, its JPEG": lambda p: (file := heic(p), jpeg(load_picture(file), 96)),
    "WebP, its JPEG": lambda p: (file := encoded(p, "WEBP"), jpeg(load_picture(file), 96)),
    "JPEG, its PNG": lambda p: (jpeg(p), load_picture(jpeg(p))),
    "PNG, its JPEG": lambda p: (p, jpeg(p, 97)),
    "enlarged and squeezed": lambda p: (jpeg(p), jpeg(zoomed(load_picture(jpeg(p)), 2), 30)),
    "enlarged a little": lambda p: (jpeg(p), jpeg(zoomed(load_picture(jpeg(p)), 1.25), 95)),
    "enlarged as PNG": lambda p: (p, zoomed(p, 1.5)),
    "a little smaller": lambda p: (p, zoomed(p, 0.95)),
    "squeezed, then saved well": lambda p: (file := jpeg(p, 85), jpeg(load_picture(jpeg(load_picture(file), 25)), 95)),
    "shrunk, squeezed, saved well": lambda p: (p, jpeg(load_picture(jpeg(zoomed(p, 0.6), 40)))),
    "two exports of one photo": lambda p: (jpeg(p), jpeg(p, 30)),
    "squeezed, shrunk well": lambda p: (jpeg(p, 40), zoomed(load_picture(jpeg(p, 40)), 0.7)),
    "stripped of its place": lambda p: (located(p), jpeg(p)),
    "stripped of its camera": lambda p: (tagged(p, Model="X100"), jpeg(p)),
    "signed by a program": lambda p: (p, jpeg(p, xmp=xmp(attributes='xmp:CreatorTool="Shrinker"'))),
    "one rating in both spellings": lambda p: (
        jpeg(p, xmp=xmp("<xmp:Rating>5</xmp:Rating>")),
        jpeg(zoomed(p, 0.5), xmp=xmp(attributes='xmp:Rating="5"')),
    ),
    "turned by EXIF, squeezed": lambda p: (
        file := tagged(p.crop((0, 0, 250, 187)), Orientation=6),
        jpeg(stored := Image.open(io.BytesIO(file)), 50, exif=stored.getexif()),
    ),
    "motion photo, its still": lambda p: (jpeg(p) + VIDEO, jpeg(p)),
    "animation, its first frame": lambda p: (frames(p, "PNG", 90), p),
    "16 bits, 8 bits": lambda p: (deep_grey(p), load_picture(deep_grey(p))),
    "DICOM, its export": lambda p: (dicom(np.asarray(p)), p),
    "transparent, flattened": lambda p: (cut_out(p), load_picture(cut_out(p))),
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
    "the small one names its camera": lambda p: (p, tagged(zoomed(p, 0.5), Model="X100")),
    "the small one has a video": lambda p: (p, jpeg(zoomed(p, 0.5)) + VIDEO),
    "other dates": lambda p: [tagged(p, DateTimeOriginal=f"2024:05:0{day} 10:00:00") for day in (1, 2)],
    "other keywords": lambda p: [jpeg(p, xmp=keywords(word)) for word in ("Ana", "Ole")],
    "the small one has a rating": lambda p: (p, jpeg(zoomed(p, 0.5), xmp=xmp(attributes='xmp:Rating="5"'))),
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


def in_a_box(picture, edit):
    picture = picture.copy()
    picture.paste(edit(picture.crop(box := (110, 80, 140, 110))), box)
    return picture


EDITS = {
    "a small caption": lambda p: drawn(p, "text", (20, 170), "May 1962", "white", font_size=10),
    "watermarked": lambda p: drawn(p, "text", (60, 150), "SAMPLE", "white", font_size=26),
    "a corner blacked out": lambda p: drawn(p, "rectangle", (0, 150, 60, 192), "black"),
    "a face blurred": lambda p: in_a_box(p, lambda part: part.filter(ImageFilter.GaussianBlur(4))),
    "a spot lightened": lambda p: in_a_box(p, lambda part: part.point(lambda level: level + 12)),
    "a little brighter": lambda p: ImageEnhance.Brightness(p).enhance(1.05),
    "a little warmer": lambda p: p.point([min(255, level + more) for more in (8, 0, 0) for level in range(256)]),
    "sharpened": lambda p: p.filter(ImageFilter.UnsharpMask(2, 100, 0)),
    "grey": lambda p: p.convert("L"),
    "turned": lambda p: p.rotate(90, expand=True),
    "straightened": lambda p: p.rotate(2, Image.BICUBIC).crop((8, 6, 248, 186)),
    "cropped": lambda p: p.crop((20, 15, 236, 177)),
    "bordered": lambda p: ImageOps.expand(p, 24, "white"),
}


@pytest.mark.parametrize("zoom", [1, 0.7])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_version_is_listed_apart_and_neither_file_is_a_copy(photo, write, search, edit, zoom):
    write(original=(original := jpeg(photo)), edit=jpeg(zoomed(EDITS[edit](load_picture(original)), zoom)))
    (group,) = search().groups
    assert (group.copies, len(group.versions), group.members[1].note) == ((), 1, EDITED)


def test_an_edit_has_copies_of_its_own(photo, write, listed):
    edit = EDITS["watermarked"](photo)
    write(edit=edit, original=photo, small=zoomed(photo, 0.5), small_edit=zoomed(edit, 0.5))
    assert listed() == {"original": ["small"], "edit": ["small_edit"]}


def test_a_soft_original_is_not_taken_for_an_enlargement(photo, write, listed):
    soft = jpeg(photo.filter(ImageFilter.GaussianBlur(3)), 80)
    write(original=soft, small=jpeg(zoomed(load_picture(soft), 0.8), 95, comment="the small one holds more"))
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


@pytest.mark.parametrize("ending", [".xmp", ".jpg.json", ".txt", ".jpg.pp3", ".dng"])
def test_a_copy_with_a_sidecar_of_its_own_is_kept_or_stays(photo, write, listed, ending):
    write(**{"b.jpg": jpeg(photo), "a.jpg": jpeg(photo), "b" + ending: b"5 stars"})
    assert listed() == {"b.jpg": ["a.jpg"]}
    write(**{"a" + ending: b"4 stars"})
    assert listed() == {}
    write(**{"a" + ending: b"5 stars"})
    assert listed() == {"a.jpg": ["b.jpg"]}


def test_one_picture_under_two_labels_is_a_conflict_and_stays(photo, write, search, listed, tmp_path):
    for name in ("train/cat", "train/dog", "test/dog"):
        (tmp_path / name).mkdir(parents=True)
    write(**dict.fromkeys(["train/cat/b", "train/dog/a", "train/cat/a"], photo))
    assert listed() == {"train/cat/a": ["train/cat/b"]}
    assert [member.note for member in search().groups[0].members] == [None, None, CONFLICT]
    assert listed(*(tmp_path / "train").iterdir()) == {"train/cat/a": ["train/cat/b", "train/dog/a"]}
    (tmp_path / "train/dog/a").rename(tmp_path / "test/dog/a")
    assert listed(tmp_path / "train", tmp_path / "test") == {"train/cat/a": ["train/cat/b"]}
    write(**{"train/cat/b": photo.rotate(90), "loose": photo})
    os.utime(tmp_path / "loose", (1, 1))
    assert listed() == {}


def test_nothing_is_a_copy_in_a_library_or_behind_a_link(photo, write, listed, tmp_path):
    (library := tmp_path / "My.photoslibrary").mkdir()
    write(**dict.fromkeys(["My.photoslibrary/a", "My.photoslibrary/b", "linked", "loose"], photo))
    (tmp_path / "link").symlink_to("linked")
    assert listed() == {"linked": ["loose"]}
    assert list(listed(library, tmp_path / "loose").values()) == [["loose"]]


@pytest.mark.parametrize("annotations", ["labels/train/a.txt", "masks/a", "images/train/_annotations.coco.json"])
def test_the_pictures_of_an_annotated_set_are_listed_and_stay(photo, write, search, tmp_path, annotations):
    for name in ("images/train/a", annotations):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    write(**{"images/train/a": photo, "images/train/b": photo, annotations: b"boxes"})
    (group,) = search().groups
    assert not group.copies and "annotated data set" in group.members[1].note


def test_a_file_that_is_better_than_its_reference_has_a_note(photo, write, search, tmp_path):
    write(plain=zoomed(photo, 0.7), large=photo)
    (group,) = search(tmp_path / "large", against=tmp_path / "plain").groups
    assert [member.note for member in group.members] == [None, HOLDS_MORE]
