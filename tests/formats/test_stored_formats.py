"""What users stored must open, whole, in every later release.

The files here were written by the release that introduced each format, from the demo's synthetic pictures. Never
rewrite them: a new format adds a new file.
"""

import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest

from lookalike import Gallery, Model
from lookalike.collection.stores import open_store
from lookalike.datasets.synthetic import draw_part
from lookalike.errors import GalleryError, ModelError
from lookalike.images import load_picture

HERE = Path(__file__).parent


@pytest.fixture
def gallery_file(tmp_path):
    return shutil.copy(HERE / "gallery-1.sqlite", tmp_path / "parts.db")


@pytest.fixture
def model_folder(tmp_path):
    return shutil.copytree(HERE / "model-1", tmp_path / "model")


def test_gallery_format_1(gallery_file):
    gallery = Gallery(gallery_file)
    assert [(example.id, example.label) for example in gallery.examples()] == [
        (1, "gear"),
        (2, "너트"),
        (3, "너트"),
        (5, "007"),
    ]
    assert (gallery.model.name, gallery.threshold().false_accept_rate) == ("dinov2-small", 0.1)
    assert [
        len(open_store(gallery_file, create=False).pictures(role)) for role in ("known", "unknown", "unlabelled")
    ] == [1] * 3
    assert load_picture(gallery.picture(1)).size == (140, 140)
    assert gallery.search(gallery.picture(5))[0].score > 0.99  # today's encoder still gives the stored vectors
    assert gallery.add("key", draw_part("key", 0)).added[0].id == 9


@pytest.fixture
def released(data_folder):
    """What release 0.1.0 stored from real pictures, which may not be redistributed, and what it answered."""
    folder = data_folder.parent / "released" / "fe792f4"
    if not folder.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{folder} is absent")
    return folder, json.loads((folder / "answers.json").read_text("utf-8"))


def test_the_releases_gallery_opens_whole_before_and_after_migrating(released, tmp_path):
    folder, answers = released
    file = shutil.copyfile(folder / "photos.db", tmp_path / "photos.db")

    def assert_whole(location):
        gallery = Gallery(location)
        examples = gallery.examples()
        copies = [hashlib.sha256(gallery.picture(example.id) or b"").hexdigest() for example in examples]
        sums = [pytest.approx(total, abs=1e-4) for total in gallery.vectors(examples).sum(1)]
        assert answers["contents"] == [[e.id, e.label, *rest] for e, *rest in zip(examples, copies, sums, strict=True)]
        assert [gallery.threshold().false_accept_rate, gallery.threshold().source] == answers["calibration"]
        roles = ("known", "unknown", "unlabelled")
        assert [len(open_store(location, create=False).pictures(role)) for role in roles] == [12, 12, 14]
        assert gallery.search(gallery.picture(1))[0].example == examples[0]

    assert_whole(file)
    assert file.read_bytes() == (folder / "photos.db").read_bytes()
    Gallery(file).set_details("Anjou", {"sku": "1"})
    Gallery(file).backup(tmp_path / "copy.db")
    assert_whole(tmp_path / "copy.db")


def test_the_releases_model_folder_gives_the_same_answers(released, data):
    (folder, answers), run = released, data("omniglot") / "runs/run01"
    gallery = Gallery(model=folder / "siamese")
    gallery.add_folder(run / "training")
    results = gallery.recognize_many(sorted((run / "test").iterdir()))
    assert [result.candidates[0].label for result in results] == answers["best"][-20:]


def test_model_format_1(model_folder):
    model, picture = Model.load(model_folder), np.full((4, 4, 3), 9, np.uint8)
    assert model.fingerprint.startswith("e9458f00e0f116cf")
    np.testing.assert_allclose(model.embed([picture]), np.full((1, 48), 48**-0.5), rtol=1e-5)
    gallery = Gallery(model=model)
    gallery.add_vectors(["same", "zero"], [np.full(48, 48**-0.5), np.zeros(48)])
    assert gallery.recognize(picture, closed_set=True).label == "same"
    scores = [gallery.verify_label(label, picture).score for label in ("same", "zero")]  # the stored head's own
    assert scores == pytest.approx([0, -(48**0.5)], abs=1e-4)


def test_model_format_1_with_stand_ins():
    gallery = Gallery(model=HERE / "model-1-tuned")
    gallery.add_vectors(["a", "b", "c"], np.eye(48)[:3])
    assert gallery.threshold(0.5).source == "tuned"
    np.testing.assert_allclose(gallery.model.manifest.calibration.stand_ins, 48**-0.5, atol=1e-4)


def test_a_newer_gallery_is_refused(gallery_file):
    with contextlib.closing(sqlite3.connect(gallery_file)) as connection, connection:
        connection.execute("UPDATE settings SET value = '99' WHERE name = 'format_version'")
        connection.execute("UPDATE settings SET value = 'no longer JSON' WHERE name = 'model'")
    with pytest.raises(GalleryError, match=r"format 99.*Upgrade"):
        Gallery(gallery_file)


def test_a_newer_model_is_refused(model_folder):
    (model_folder / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ModelError, match=r"format 99.*Upgrade"):
        Model.load(model_folder)


@pytest.mark.parametrize("name", ["manifest.json", "encoder.onnx", "head.onnx"])
def test_a_damaged_model_folder_is_explained(model_folder, name):
    (model_folder / name).write_bytes(b"{damaged")
    with pytest.raises(ModelError, match=name):
        Model.load(model_folder).embed([draw_part("key", 0)])


def test_a_gallery_survives_its_model_folder_moving(model_folder, tmp_path):
    Gallery(tmp_path / "parts.db", model=model_folder).add("key", draw_part("key", 0))
    moved = model_folder.rename(tmp_path / "moved")
    assert Gallery(tmp_path / "parts.db").labels() == {"key": 1}
    with pytest.raises(ModelError, match="--model"):
        Gallery(tmp_path / "parts.db").recognize(draw_part("key", 0))
    Gallery(tmp_path / "parts.db").reembed(moved)
    assert Gallery(tmp_path / "parts.db").recognize(draw_part("key", 0), closed_set=True).label == "key"
