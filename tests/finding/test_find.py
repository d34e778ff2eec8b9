"""`Gallery.find`, with the real model."""

import json
import logging
import pickle

import numpy as np
import pytest
from PIL import Image, ImageDraw

from lookalike import Gallery, Model, Region
from lookalike.datasets.records import AnnotatedPhoto
from lookalike.datasets.synthetic import DEMO_TRAYS, ENROLLED, STRANGERS, draw_part, draw_tray
from lookalike.errors import EmptyGalleryError, InputError, NotFoundError, PictureError
from lookalike.evaluation.scenes import evaluate_finding
from lookalike.evaluation.scenes.scoring import match
from lookalike.finding import Scene
from lookalike.gallery import exemplars


def f1(scene, placed):
    right = match(scene, AnnotatedPhoto(None, list(placed))).taken[:, 0] >= 0
    return 2 * right.sum() / (len(scene.things) + len(placed))


def gallery_of(model, examples, location=None):
    gallery = Gallery(location, model=model)
    gallery.add_labelled(examples.items())
    return gallery


def annotated(folder):
    listed = sorted(json.loads((folder / "boxes.json").read_text()).items())
    return [
        AnnotatedPhoto(folder / "images" / name, [(thing["label"], tuple(thing["box"])) for thing in things])
        for name, things in listed
    ]


def test_every_thing_gets_its_box_and_its_label(parts, tray):
    scene = parts.find(tray[0])
    assert scene.counts == DEMO_TRAYS["trays/1.jpg"]
    assert f1(scene, tray[1]) == 1
    assert (scene.path, scene.width, scene.height) == (str(tray[0]), 800, 600)
    confidences = [thing.confidence for thing in scene.things]
    assert confidences == sorted(confidences, reverse=True)
    assert pickle.loads(pickle.dumps(scene)) == scene


def test_a_least_confidence_only_cuts_the_list(parts, tray):
    every = parts.find(tray[0], min_confidence=0).things
    assert len(every) > len(tray[1])
    for least in (0.3, every[3].confidence, 1):
        assert parts.find(tray[0], min_confidence=least).things == tuple(t for t in every if t.confidence >= least)


@pytest.mark.parametrize("scale", [0.5, 2])
def test_things_of_half_and_twice_the_size_are_found(parts, scale):
    photo, placed = draw_tray(dict.fromkeys(ENROLLED, 1 + (scale < 1)), 5, scales=(scale, scale))
    assert f1(parts.find(photo), placed) >= 0.85


def test_a_hundred_and_fifty_touching_things_are_counted(parts):
    photo, placed = draw_tray(dict.fromkeys(ENROLLED, 26), 6, size=(1500, 1125))
    assert len(placed) >= 150
    assert f1(parts.find(photo), placed) >= 0.9


def test_photos_of_other_things_are_empty(parts, pictures):
    photos = [files[0] for name in ("objects", "steel") for files in list(pictures(name).values())[:2]]
    photos += [draw_tray(dict.fromkeys(STRANGERS, 3), 7)[0], Image.new("RGB", (300, 200), "white")]
    assert sum(bool(scene.things) for scene in parts.find_each(photos)) <= 1


def test_other_things_in_the_examples_own_photo_are_left_out(model, tray):
    nut = next(box for label, box in tray[1] if label == "nut")
    assert gallery_of(model, {"nut": Region(tray[0], nut)}).find(tray[0]).counts == {"nut": 5}


def test_plain_pictures_serve_as_examples(model, tray):
    gallery = gallery_of(model, {kind: draw_part(kind, 0) for kind in ENROLLED})
    assert f1(gallery.find(tray[0]), tray[1]) >= 0.85


def test_a_gallery_of_bare_vectors_recognises_each_box(model, examples, tray):
    gallery = Gallery(model=model)
    gallery.add_vectors(list(examples), model.embed(examples.values()))
    assert f1(gallery.find(tray[0]), tray[1]) >= 0.7


def test_a_gallery_of_too_many_labels_recognises_each_box(model, examples, tray, monkeypatch):
    monkeypatch.setattr(exemplars, "MOST_EXAMPLES", len(examples) - 1)
    assert f1(gallery_of(model, examples).find(tray[0]), tray[1]) >= 0.7


def test_a_model_with_no_patches_of_its_own_names_the_light_models_boxes(parts, examples, tray):
    ours, theirs = (g.find(tray[0], min_confidence=0).things for g in (parts, gallery_of("handwriting", examples)))
    assert {thing.box for thing in ours} == {thing.box for thing in theirs}
    assert ours != theirs


def test_things_come_with_their_labels_details(model, examples, tray):
    gallery = gallery_of(model, examples)
    gallery.set_details("nut", {"sku": "4711"})
    assert {t.label: t.details for t in gallery.find(tray[0]).things} == {
        "nut": {"sku": "4711"},
        "gear": {},
        "screw": {},
    }


def test_one_label_among_similar_things_keeps_to_the_rate(model, data):
    first, *photos = annotated(data("scenes") / "snacks")[::3]
    label, box = first.boxes[0]
    gallery = gallery_of(model, {label: Region(first.path, box)})
    without = [photo.path for photo in photos if label not in dict(photo.boxes)][:8]
    rates = (None, 0.9)
    usual, lax = np.sum([[bool(gallery.find(p, false_accept_rate=r).things) for r in rates] for p in without], 0)
    assert usual <= 1 and lax >= 4
    assert label in gallery.find(first.path).counts


def pills(columns, rows):
    photo = Image.new("RGB", (32 * columns, 32 * rows), (40, 60, 90))
    for left, top in np.random.default_rng(0).integers(1, 4, (rows * columns, 2)) + 32 * np.argwhere(
        np.ones((columns, rows))
    ):
        ImageDraw.Draw(photo).ellipse((left, top, left + 27, top + 27), (235, 225, 195), (170, 160, 130), 2)
    return photo


def test_a_dense_tray_is_counted_from_a_small_photos_example_or_refused(model):
    gallery = gallery_of(model, {"pill": Region(pills(8, 6), (98, 98, 126, 126))})
    assert gallery.find(pills(24, 24)).counts["pill"] == pytest.approx(24 * 24, rel=0.1)
    with pytest.raises(PictureError, match=r"too small to count.*--box"):
        gallery.find(pills(80, 70))


def test_a_wrong_box_can_be_taught_and_taken_back(model, examples, trays, tray, location):
    """With only a nut to go by, gears get a low confidence. One counterexample removes them, in other photos too."""
    gallery, other = gallery_of(model, {"nut": examples["nut"]}, location), trays / "trays/2.jpg"
    gears = [("nut", box) for label, box in draw_tray(DEMO_TRAYS["trays/2.jpg"], 2)[1] if label == "gear"]
    before = gallery.find(other, min_confidence=0.02)
    assert f1(before, gears) > 0.5
    (taught,) = gallery.add_counterexample(Region(tray[0], dict(tray[1])["gear"])).added
    assert f1(Gallery(location, model=model).find(other, min_confidence=0.02), gears) == 0
    assert gallery.find(tray[0]).counts == {"nut": 5}
    assert (gallery.counterexamples(), gallery.labels()) == ([taught], {"nut": 1})
    with pytest.raises(NotFoundError, match="no counterexample"):
        gallery.remove_counterexample(gallery.examples()[0].id)
    gallery.remove_counterexample(taught.id)
    assert gallery.find(other, min_confidence=0.02) == before


def test_the_very_box_that_was_taught_goes_however_like_an_example_it_is(model, examples, tray):
    gallery = gallery_of(model, examples)
    surest = gallery.find(tray[0]).things[0]
    gallery.add_counterexample(Region(tray[0], surest.box))
    assert surest.box not in [thing.box for thing in gallery.find(tray[0], min_confidence=0).things]


def test_a_piece_of_a_thing_as_a_counterexample_spares_the_whole(model, examples, tray):
    gallery = gallery_of(model, examples)
    left, top, right, bottom = next(box for label, box in tray[1] if label == "gear")
    gallery.add_counterexample(Region(tray[0], (left, top, (left + right) // 2, bottom)))
    assert gallery.find(tray[0]).counts == DEMO_TRAYS["trays/1.jpg"]


def test_changes_are_seen_and_the_order_of_adding_is_not(model, parts, examples, tray):
    gallery = gallery_of(model, dict(reversed(examples.items())))
    assert gallery.find(tray[0]) == parts.find(tray[0])
    gallery.rename("nut", "M8")
    gallery.remove("gear")
    assert gallery.find(tray[0]).counts.keys() == {"M8", "screw"}


def test_a_turned_or_enlarged_photo_gives_boxes_in_its_upright_pixels(parts, tray, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(tray[0]).resize((2400, 1800)).rotate(90, expand=True).save(tmp_path / "phone.jpg", exif=exif)
    scene = parts.find(tmp_path / "phone.jpg")
    assert (scene.width, scene.height) == (2400, 1800)
    assert f1(scene, [(label, tuple(3 * edge for edge in box)) for label, box in tray[1]]) == 1


def test_a_region_is_searched_alone_and_answered_in_the_whole_photos_pixels(parts, tray):
    label, (left, top, right, bottom) = max(tray[1], key=lambda thing: min(thing[1][:2]))
    part = (left - 40, top - 40, min(right + 40, 800), min(bottom + 40, 600))
    scene = parts.find(Region(tray[0], part))
    assert f1(Scene(None, 800, 600, scene.things[:1]), [(label, (left, top, right, bottom))]) == 1
    assert all(thing.box[0] >= part[0] and thing.box[1] >= part[1] for thing in scene.things)


@pytest.mark.parametrize("size", [(1, 1), (20_000, 10)])
def test_any_shape_of_photo_is_answered(parts, size):
    for thing in parts.find(Image.new("RGB", size, "grey"), min_confidence=0).things:
        assert 0 <= thing.box[0] < thing.box[2] <= size[0] and 0 <= thing.box[1] < thing.box[3] <= size[1]


def test_bad_input_is_named(model, parts, tray):
    outcomes = list(parts.find_each([b"not a picture", tray[0], Region(tray[0], (0, 0, 900, 900))]))
    assert [type(outcome) for outcome in outcomes] == [PictureError, Scene, PictureError]
    assert "reaches outside" in str(outcomes[2])
    for least in (30, -1, np.nan, "0.5"):
        with pytest.raises(InputError, match="from 0 to 1"):
            parts.find(tray[0], min_confidence=least)
    with pytest.raises(EmptyGalleryError):
        Gallery(model=model).find(tray[0])
    with pytest.raises(InputError, match="at least one"):
        parts.add_counterexample()


@pytest.mark.parametrize(
    ("name", "model_name", "least"), [("snacks", "dinov2-siglip2", 0.7), ("cells", "dinov2-small", 0.3)]
)
def test_real_photos_from_one_example(data, name, model_name, least):
    photos, model = annotated(data("scenes") / name)[:: 2 if name == "snacks" else 4], Model.load(model_name)
    (result,) = evaluate_finding(photos, shots=[1], episodes=1, max_pictures=8, model=model).results
    assert result.mean.ap50 > least


def test_one_box_on_a_shelf_means_any_product_until_a_second_of_its_make_is_boxed(model, data, caplog):
    shelf = annotated(data("scenes") / "shelves")[0]
    left, top, right, bottom = box = sorted((box for _, box in shelf.boxes), key=lambda b: b[3] - b[1])[-40]
    gallery = gallery_of(model, {"object": Region(shelf.path, box)})
    with caplog.at_level(logging.INFO, "lookalike"):
        broad = gallery.find(shelf.path)
    assert "dozens of different things" in caplog.text
    assert f1(broad, shelf.boxes) > 0.4
    gallery.add("object", Region(shelf.path, (left + 1, top, right + 1, bottom)))
    assert 1 <= len(gallery.find(shelf.path).things) < len(broad.things) / 3


def test_one_box_in_a_large_assortment_means_its_own_kind(model):
    photo, placed = draw_tray(dict.fromkeys(ENROLLED, 8), 8, part_side=100)
    nut = next(box for label, box in placed if label == "nut")
    scene = gallery_of(model, {"nut": Region(photo, nut)}).find(photo)
    nuts = [(label, box) for label, box in placed if label == "nut"]
    assert f1(Scene(None, 800, 600, scene.things[: len(nuts)]), nuts) == 1
    assert len(scene.things) < len(placed) / 3  # a few untaught parts of its colour follow, less sure


def test_a_general_model_names_no_stranger_among_portraits(pictures):
    people = dict(list(pictures("faces").items())[:7])
    gallery, sheet = Gallery(model="dinov2-siglip2"), Image.new("RGB", (960, 640), "grey")
    gallery.add_labelled((name, file) for name in list(people)[:4] for file in people[name][:2])
    shown = list(people)[1:]
    for place, name in enumerate(shown):
        sheet.paste(Image.open(people[name][5]).resize((184, 224)), (place % 3 * 320 + 70, place // 3 * 320 + 50))
    things = gallery.find(sheet).things
    there = [shown[(t.box[0] + t.box[2]) // 640 + 3 * ((t.box[1] + t.box[3]) // 640)] for t in things]
    assert things and [thing.label for thing in things] == there
