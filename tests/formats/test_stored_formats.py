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
from unittest.mock import ANY

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from lookalike import Gallery, Inspector, Model
from lookalike.collection.stores import open_store, read_photos
from lookalike.datasets.synthetic import draw_part
from lookalike.errors import GalleryError, ModelError
from lookalike.images import load_picture

HERE = Path(__file__).parent
RELEASES = ["fe792f4", "8f92cf3"]
TABLES = {"settings", "pictures", "vectors", "copies", "photos", "details"}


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
    """`released(commit)` is what a release stored from real pictures, which we may not share, and what it answered."""

    def read(commit):
        folder = data_folder.parent / "released" / commit
        if not folder.exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{folder} is absent")
        return folder, json.loads((folder / "answers.json").read_text("utf-8"))

    return read


def rows_of(file):
    """Every row that a release wrote, but for its format and its tokens."""
    with contextlib.closing(sqlite3.connect(file)) as connection:
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        rows = {table: connection.execute(f"SELECT * FROM {table}").fetchall() for table in tables & TABLES}
    rows["settings"] = [row for row in rows["settings"] if row[0] not in ("format_version", "revision")]
    return rows


def stages(kind, original, tmp_path):
    """Yield a release's store as it is, once migrated, and as a backup of that. Each has all the original's rows."""
    file, rows = shutil.copyfile(original, tmp_path / "stored.db"), rows_of(original)
    yield kind(file)
    assert file.read_bytes() == original.read_bytes()
    with kind(file) as opened:
        opened.erase_history()
        opened.backup(tmp_path / "copy.db")
    assert file.read_bytes() != original.read_bytes()
    for migrated in (file, tmp_path / "copy.db"):
        for table, new_rows in rows_of(migrated).items():
            assert all(any(new[: len(row)] == row for new in new_rows) for row in rows.get(table, ())), table
        yield kind(migrated)


@pytest.mark.parametrize("commit", RELEASES)
def test_a_releases_gallery_opens_whole_before_and_after_migrating(released, commit, tmp_path):
    folder, answers = released(commit)
    for gallery in stages(Gallery, folder / "photos.db", tmp_path):
        examples = gallery.examples()
        copies = [hashlib.sha256(gallery.picture(example.id) or b"").hexdigest() for example in examples]
        sums = [pytest.approx(total, abs=1e-4) for total in gallery.vectors(examples).sum(1)]
        listed = [[e.id, e.label, *rest] for e, *rest in zip(examples, copies, sums, strict=True)]
        if commit == "8f92cf3":
            boxes = [[example.id, list(example.box)] for example in examples if example.box]
            listed += [gallery.all_details(), boxes, len(gallery.counterexamples()), ANY, ANY]  # then the inspector's
        assert answers["contents"] == listed
        assert [gallery.threshold().false_accept_rate, gallery.threshold().source] == answers["calibration"]
        assert [len(gallery._store.pictures(role)) for role in ("known", "unknown", "unlabelled")] == [12, 12, 14]
        assert gallery.search(gallery.picture(1))[0].example == examples[0]


def test_a_releases_inspector_opens_whole_before_and_after_migrating(released, tmp_path):
    folder, answers = released("8f92cf3")
    for inspector in stages(Inspector, folder / "parts.db", tmp_path):
        examples = [
            [e.id, e.label, hashlib.sha256(inspector.picture(e.id)).hexdigest(), list(e.box or ())]
            for e in inspector.examples()
        ]
        assert [examples, [list(box) for box in inspector.settings.ignore]] == answers["contents"][-2:]
    photos = read_photos(inspector._store, inspector._store.pictures("example"))
    assert [inspector.inspect(photo.image).passed for photo in photos] == [True] * 4 + [False]


@pytest.mark.parametrize("commit", RELEASES)
def test_a_releases_trained_model_gives_the_same_answers(released, commit, data):
    (folder, answers), run = released(commit), data("omniglot") / "runs/run01"
    gallery = Gallery(model=folder / "siamese")
    gallery.add_folder(run / "training")
    results = gallery.recognize_many(sorted((run / "test").iterdir()))
    assert [result.candidates[0].label for result in results] == answers["best"][40:60]


def test_a_releases_imported_model_gives_its_networks_vectors(released):
    folder, picture = released("8f92cf3")[0] / "imported", draw_part("key", 0)
    pixels = np.asarray(picture.resize((48, 64), Image.Resampling.BILINEAR))[None]
    (expected,) = onnxruntime.InferenceSession(folder / "encoder.onnx").run(["vector"], {"pixels": pixels})
    np.testing.assert_allclose(Model.load(folder).embed([picture]), expected, atol=1e-5)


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
