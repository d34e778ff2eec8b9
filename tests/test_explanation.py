"""Heat maps must be hot where the match is, and cold where there is none."""

import numpy as np
import pytest
from PIL import Image

from lookalike import Gallery, LookalikeError, Region
from lookalike.datasets.synthetic import draw_part, write_demo_pictures
from lookalike.explanation import explain


def side_by_side(left, right):
    both = Image.new("RGB", (640, 320))
    both.paste(left.convert("RGB").resize((320, 320)), (0, 0))
    both.paste(right.convert("RGB").resize((320, 320)), (320, 0))
    return both


def halves(heat):
    return [half.mean() for half in np.array_split(heat, 2, axis=1)]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo_pictures(folder)
    return folder


def test_the_heat_follows_the_example_in_real_photographs(model, pictures):
    objects = list(pictures("objects").values())
    for left, right in zip(objects[:4], objects[10:], strict=False):
        both = side_by_side(Image.open(left[1]), Image.open(right[1]))
        assert np.argmax(halves(explain(both, left[0], model=model).heat)) == 0
        assert np.argmax(halves(explain(both, right[0], model=model).heat)) == 1


def test_a_shared_background_and_a_stranger_stay_cold(model):
    gear = draw_part("gear", 0)
    same, stranger = (explain(draw_part(kind, 1), gear, model=model).heat for kind in ("gear", "leaf"))
    assert (same > 0.7).mean() > 0.2
    assert same[[0, 0, -1, -1], [0, -1, 0, -1]].max() < 0.3
    assert stranger.max() < 0.7


def test_swapping_the_pictures_swaps_the_maps(model):
    first, second = draw_part("key", 0), draw_part("screw", 1)
    forward, backward = explain(first, second, model=model), explain(second, first, model=model)
    np.testing.assert_allclose(forward.heat, backward.other_heat, atol=1e-4)


def test_a_box_is_explained_as_its_crop(model):
    key = draw_part("key", 1)
    boxed = Region(side_by_side(draw_part("gear", 1), key), (320, 0, 640, 320))
    np.testing.assert_array_equal(*(explain(image, draw_part("key", 0), model=model).heat for image in (boxed, key)))


@pytest.mark.parametrize("size", [(1, 1), (20_000, 10)])
def test_blank_pictures_of_any_shape_can_be_drawn(model, size):
    result = explain(Image.new("RGB", size), Image.new("RGB", size), model=model)
    assert ((result.heat >= 0) & (result.heat <= 1)).all()
    assert result.render().size == (1032, 1032)


def test_a_gallery_lends_the_closest_example_of_the_best_or_the_chosen_label(model, demo):
    gallery = Gallery(model=model)
    gallery.add_folder(demo / "examples")
    mixed = gallery.add("mixed", draw_part("leaf", 0), draw_part("pencil", 0)).added
    assert explain(demo / "new/key.jpg", gallery).example.label == "key"
    assert explain(demo / "new/key.jpg", gallery, label="nut").example.label == "nut"
    assert explain(demo / "new/pencil.jpg", gallery, label="mixed").example == mixed[1]


def test_an_example_without_a_picture_is_named(model, demo):
    gallery = Gallery(model=model)
    gallery.add_vectors(["key"], model.embed([demo / "examples/key/1.jpg"]))
    with pytest.raises(LookalikeError, match="added as a vector"):
        explain(demo / "new/key.jpg", gallery)


def test_the_command_writes_a_picture_and_replaces_only_its_own(run, demo, tmp_path):
    out, arguments = (
        tmp_path / "why.png",
        ("explain", demo / "examples", demo / "new/key.jpg", "--model", "dinov2-small", "--out"),
    )
    (row,) = run(*arguments, out, "--json").rows
    assert row["example"]["label"] == "key"
    assert np.max(row["heat"]) > 0.7
    first = out.read_bytes()
    run(*arguments, out, "--box", "0,0,160,320")
    assert Image.open(out).size == (1032, 1032)
    assert out.read_bytes() != first

    draw_part("nut", 0).save(out)
    assert "did not write it" in run(*arguments, out, status=2).stderr
    assert Image.open(out).size == (320, 320)
