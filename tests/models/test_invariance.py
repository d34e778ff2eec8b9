"""What every encoder promises. A new line in the catalogue is checked without a change here."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance
from torch import nn

from lookalike import Model, Region
from lookalike.errors import InputError, ModelError
from lookalike.importing import import_model
from lookalike.models import catalogue
from lookalike.models.publish import publish_model

ORIENTATION, TURNED_LEFT = 0x0112, 6


def imported(folder, drawings):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 64, 8, 8), nn.Tanh())
    pictures = {"a": drawings[:1] * 2, "b": drawings[1:] * 2}
    return import_model(network, folder, pictures=pictures, size=(64, 48), mean=0.9, deviation=0.2).reference


def tuned(folder, drawings):
    """Written as fine-tuning writes it, with a random last layer in place of a learned one."""
    origin = catalogue.PRETRAINED["dinov2-small-fast"]
    graph = origin.build(projection=np.random.default_rng(0).normal(size=(origin.manifest.dimension,) * 2))
    fields = {name: getattr(origin.manifest, name) for name in ("preprocessing", "head", "batch_size", "calibration")}
    notes = {"tuned_from": origin.reference}
    return publish_model(folder, name="tuned", licence="", encoder=graph, notes=notes, **fields).reference


FOLDERS = {"imported": imported, "tuned": tuned}


@pytest.fixture(scope="module")
def drawings(pictures):
    """Two letters: the one kind of picture that every encoder is meant for, but that for faces."""
    letters = list(pictures("omniglot", "images_background", "Greek").values())
    return [Image.open(letters[number][0]).convert("RGB") for number in (1, 8)]


@pytest.fixture(scope="module", params=[*(name for name in catalogue.names() if name != "faces"), *FOLDERS])
def each(request, drawings, tmp_path_factory):
    write = FOLDERS.get(request.param)
    name = write(tmp_path_factory.mktemp(request.param), drawings) if write else request.param
    return Model.load(name, cache=False, threads=2)


@pytest.fixture(scope="module")
def vectors(each, drawings):
    """Embedded together, on two threads."""
    dimmed = ImageEnhance.Brightness(drawings[0]).enhance(0.97)
    given = {"first": drawings[0], "second": drawings[1], "dimmed": dimmed, "blank strip": Image.new("L", (9000, 1))}
    return dict(zip(given, each.embed(given.values()), strict=True))


def test_any_picture_gives_finite_numbers_of_the_stated_length(each, vectors):
    for vector in vectors.values():
        assert (vector.shape, vector.dtype) == ((each.dimension,), np.float32)
        assert np.isfinite(vector).all()
    assert each.embed([]).shape == (0, each.dimension)


def test_a_vector_depends_only_on_the_pixels_that_are_meant(each, vectors, drawings, tmp_path):
    """Alone this time, and as a box in a file that is stored on its side."""
    page = Image.new("RGB", (300, 200), "grey")
    page.paste(drawings[1], (20, 30))
    (exif := Image.Exif())[ORIENTATION] = TURNED_LEFT
    page.rotate(90, expand=True).save(tmp_path / "page.png", exif=exif)
    (alone,) = each.embed([Region(tmp_path / "page.png", (20, 30, 125, 135))])
    np.testing.assert_allclose(alone, vectors["second"], rtol=0, atol=0 if each.manifest.batch_size == 1 else 1e-5)


def test_a_picture_is_closer_to_its_dimmed_copy_than_to_another(each, vectors):
    ((copy, other),) = each.head.compare(vectors["first"][None], np.stack([vectors["dimmed"], vectors["second"]]))
    assert copy > other


def test_its_reference_finds_it_again_and_its_fingerprint_is_its_own(each):
    again = Model.load(each.reference)
    assert (again.fingerprint, again.dimension, again.name) == (each.fingerprint, each.dimension, each.name)
    others = [name for name in catalogue.names() if name != each.reference]
    assert each.fingerprint not in [catalogue.find(name).fingerprint for name in others]


def test_patches_come_in_any_proportion_and_lie_where_their_pixels_do(each, drawings):
    if each.reference in catalogue.names() and each.reference not in catalogue.PRETRAINED:  # packaged: for ink
        with pytest.raises(ModelError, match="gives no patch features"):
            each.patch_encoder()
        return
    encoder = each.patch_encoder([1])
    for rows, columns in ((2, 7), (5, 3)):
        pixels = encoder.resize(drawings[0], (rows, columns))
        marked = pixels.copy()
        marked[encoder.stride : 2 * encoder.stride, 2 * encoder.stride : 3 * encoder.stride] = (200, 0, 0)
        plain, changed = (patches.grid for patches in each.map(encoder.encode, [pixels, marked]))
        assert plain.shape == (rows, columns, encoder.width)
        assert np.linalg.norm(changed - plain, axis=2).argmax() == columns + 2
        np.testing.assert_array_equal(plain, encoder.encode(pixels).grid)
    with pytest.raises(InputError, match=f"multiples of {encoder.stride}"):
        encoder.encode(pixels[1:])
