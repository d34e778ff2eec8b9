"""Which answers the server keeps, for how long, and what erases them."""

import io
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lookalike import Gallery, Model

KEEP = {"Lookalike-Keep": "true"}
FORMATS = Path(__file__).parents[1] / "formats"


def noise(seed, side=32):
    saved = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)).save(saved, "PNG")
    return f"noise-{seed}.png", saved.getvalue()


def kept(client, field="path"):
    return [answer[field] for answer in client.get("/v1/recent").json()]


def ask(client, *seeds, **fields):
    for seed in seeds:
        assert client.upload("/v1/recognize", KEEP, file=noise(seed), closed_set=True, **fields).ok


@pytest.fixture
def tiny(location):
    """Labels "0" to "2", each with the noise of that seed."""
    with Gallery(location, model=Model.load(FORMATS / "model-1", cache=False)) as gallery:
        gallery.add_labelled((str(seed), noise(seed)[1]) for seed in range(3))
        yield gallery


def test_the_pages_answers_are_kept_up_to_the_limits_and_others_only_when_told(serve, tiny, location, monkeypatch):
    client, revision = serve(tiny, keep_answers=3), tiny.stored_state().revision
    ask(client, 0, 1, 2, 3)
    client.upload("/v1/recognize", file=noise(4))
    assert kept(client) == ["noise-3.png", "noise-2.png", "noise-1.png"]
    assert kept(client, "taught") == [None, "2", "1"] and tiny.stored_state().revision == revision

    restarted = serve(Gallery(location), keep_from_api=True)
    restarted.upload("/v1/recognize-many", file=[noise(4, side=900), ("bad.png", b"")])
    assert kept(restarted)[:2] == ["noise-4.png", "noise-3.png"]
    picture = restarted.get(f"/v1/recent/{kept(restarted, 'id')[0]}/picture").content
    assert Image.open(io.BytesIO(picture)).size == (512, 512)
    ask(serve(tiny, keep_answers=0), 5)
    assert len(kept(client)) == 4

    later = time.time_ns() + 31 * 86_400 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    assert kept(client) == []


def test_erasing_a_label_erases_its_answers_under_any_name_and_a_backup_holds_none(serve, tiny, tmp_path):
    client = serve(tiny)
    ask(client, 0, 1, 2)
    ask(client, 0, 1, box="0,0,31,32")
    assert kept(client, "labels") == [{label: 1} for label in "10210"]
    (backup := tmp_path / "backup.sqlite").write_bytes(client.get("/v1/backup").content)
    assert b"noise-" not in backup.read_bytes() and Gallery(backup).labels() == tiny.labels()

    tiny.rename("0", "zero")
    tiny.rename("1", "one")
    tiny.erase("zero")
    assert kept(client, "labels") == [{label: 1} for label in "121"]
    client.post("/v1/recent/erasures", json={"answers": kept(client, "id")[1:]})
    assert kept(client, "labels") == [{"1": 1}]
    assert client.delete("/v1/recent").ok and kept(client) == []


def test_answers_about_people_are_kept_only_when_switched_on_and_go_with_any_person(serve, tmp_path):
    manifest = Path(shutil.copytree(FORMATS / "model-1", tmp_path / "model"), "manifest.json")
    manifest.write_text(manifest.read_text().replace("{", '{"biometric": true,', 1))
    people = Gallery(tmp_path / "people.db", model=Model.load(manifest.parent, cache=False))
    people.add_labelled([("Ana", noise(0)[1]), ("Ben", noise(1)[1])])
    ask(careful := serve(people, keep_from_api=True), 0)
    assert kept(careful) == [] and careful.get("/v1/state").json()["gallery"]["most_answers"] == 0
    ask(serve(people, keep_faces=True), 0, 1)
    assert b"noise-1.png" in (tmp_path / "people.db").read_bytes()
    people.remove("Ana")
    assert kept(careful) == [] and b"noise-" not in (tmp_path / "people.db").read_bytes()


def test_an_old_gallery_is_migrated_only_by_an_answer_that_is_kept(serve, model, tmp_path):
    file = Path(shutil.copy(FORMATS / "gallery-1.sqlite", tmp_path))
    gallery, before = Gallery(file, model=model), file.read_bytes()
    client, examples = serve(gallery), gallery.examples()
    assert client.upload("/v1/recognize", file=noise(9)).ok and client.get("/v1/review").json()["waiting"] == 0
    assert kept(client) == [] and client.delete("/v1/recent").ok and file.read_bytes() == before
    ask(client, 9)
    assert kept(client) == ["noise-9.png"] and Gallery(file, model=model).examples() == examples
