"""The comparison of one pair, which uses no model."""

import io
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from lookalike.duplicates.matching import match
from lookalike.duplicates.sketches import Candidate, sketch
from lookalike.images import digest_of, load_picture


@pytest.fixture(scope="module")
def candidate(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("pairs"), itertools.count()

    def save(picture):
        path = str(folder / f"{next(numbers)}.jpg")
        picture.save(path, quality=90)
        return Candidate(path, digest_of(path), sketch(path))

    return save


@pytest.fixture(scope="module")
def sources(pictures, candidate):
    files = [pictures("grocery", "train")["Asparagus"][3], pictures("faces")["s2"][0], pictures("steel")["patches"][0]]
    return [(load_picture(file), candidate(load_picture(file))) for file in files]


def squeezed(picture):
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=30)
    return Image.open(buffer)


def marked(picture, rows=(0.5,), opacity=220):
    layer = Image.new("RGBA", picture.size)
    for row in rows:
        place, colour = (picture.width / 2, row * picture.height), (255, 255, 255, opacity)
        ImageDraw.Draw(layer).text(place, "SAMPLE", colour, anchor="mm", font_size=picture.width / 7)
    return Image.alpha_composite(picture.convert("RGBA"), layer).convert("RGB")


EDITS = {
    "resized": lambda p: p.resize((p.width // 2, p.height * 2 // 3)),
    "recompressed": squeezed,
    "cropped": lambda p: p.crop((p.width // 4, p.height // 8, p.width, p.height * 7 // 8)),
    "recoloured": lambda p: ImageEnhance.Brightness(Image.merge("RGB", p.split()[::-1])).enhance(1.3),
    "softened": lambda p: p.filter(ImageFilter.GaussianBlur(1.5)),
    "watermarked": marked,
    "watermarked all over": lambda p: marked(p, (0.15, 0.4, 0.65, 0.9), 100),
    "tilted": lambda p: p.rotate(12, Image.BICUBIC),
    "bordered": lambda p: ImageOps.expand(p, p.width // 10, "white"),
    **{turn.name: lambda p, turn=turn: p.transpose(turn) for turn in Image.Transpose},
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_a_copy_of_its_own_source_only(sources, candidate, edit):
    for number, (picture, _) in enumerate(sources):
        copy = candidate(EDITS[edit](picture))
        assert [bool(match((source, copy))) for _, source in sources] == [n == number for n in range(len(sources))]


@settings(max_examples=15)
@given(st.floats(0.6, 0.9), st.floats(0, 1), st.floats(0, 1), st.floats(0.5, 1.5), st.sampled_from(Image.Transpose))
def test_any_crop_lies_within_its_source_whichever_comes_first(sources, candidate, share, across, down, zoom, turn):
    picture, source = sources[0]
    size = np.multiply(picture.size, share)
    corner = (picture.size - size) * (across, down)
    crop = picture.crop((*corner, *corner + size)).resize((size * zoom).astype(int).tolist())
    copy = candidate(crop.transpose(turn))
    assert [framing.is_within for framing in match((source, copy)).framings] == [False, True]
    assert [framing.is_within for framing in match((copy, source)).framings] == [True, False]


def test_a_shared_watermark_does_not_make_copies(pictures, candidate):
    plain = [candidate(marked(load_picture(file))) for file in pictures("steel")["inclusion"][3:9]]
    assert not any(match(pair) for pair in itertools.combinations(plain, 2))


PADDINGS = {
    "tilt": lambda p: p.rotate(15, Image.BICUBIC, expand=True),
    "cut tilt": lambda p: p.rotate(15, Image.BICUBIC),
    "border": lambda p: ImageOps.expand(p, p.width // 6, "black"),
    "bars": lambda p: ImageOps.pad(p, (p.width * 3 // 2, p.height), color="black"),
}


@pytest.mark.parametrize("padding", PADDINGS)
def test_shared_padding_makes_no_copies_and_hides_none(pictures, candidate, padding):
    letters = pictures("omniglot", "images_background", "Latin")
    files = [letters[f"character{n:02}"][0] for n in (5, 6, 9, 12)] + pictures("steel")["inclusion"][3:7]
    padded = [PADDINGS[padding](load_picture(file).resize((160, 160))) for file in files]
    assert not any(match(pair) for pair in itertools.combinations(map(candidate, padded), 2))
    for picture in padded:
        assert match((candidate(picture), candidate(picture.resize(np.multiply(picture.size, 3) // 4))))


def test_parts_that_moved_a_little_are_another_photo(sources, candidate):
    picture, source = sources[0]
    pixels = np.array(picture)
    pixels[: len(pixels) // 3] = np.roll(pixels[: len(pixels) // 3], 2, axis=1)
    assert match((source, candidate(picture))) and not match((source, candidate(Image.fromarray(pixels))))


def test_pages_with_one_heading_and_other_text_are_not_copies(candidate):
    def page(seed):
        picture, rng = Image.new("RGB", (600, 800), "white"), np.random.default_rng(seed)
        ImageDraw.Draw(picture).text((40, 30), "Delivery note\nWarehouse 7", "black", font_size=56)
        for line in range(20):
            words = "".join(rng.choice(list("etaoinshrdlu  "), 48))
            ImageDraw.Draw(picture).text((40, 200 + 28 * line), words, "black", font_size=22)
        return picture

    assert match((candidate(page(0)), candidate(page(0).resize((300, 400)))))
    assert not any(match(pair) for pair in itertools.combinations([candidate(page(seed)) for seed in range(4)], 2))
