"""The routes for piles, finding, inspection, undoing and following."""

import base64
import io
import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict
from itertools import islice

import pytest

from lookalike import Gallery, Region
from lookalike.datasets.annotations import read_annotations
from lookalike.datasets.synthetic import draw_tray
from lookalike.errors import InputError
from lookalike.inspection.synthetic import draw_board


def as_file(picture, name="given.png"):
    saved = io.BytesIO()
    picture.save(saved, "PNG")
    return name, saved.getvalue()


def as_json(record):
    return json.loads(json.dumps(record))


def test_vectors_get_the_answers_of_their_pictures(client, objects):
    files = [view for views in objects[:3] for view in views]
    vectors = b"".join(client.upload("/v1/embed", file=file).content for file in files)
    for route, options in {"/v1/recognize-many": {"adapt": True}, "/v1/sort": {}}.items():
        by_picture = client.upload(route, file=files, **options).json()
        assert [answer["path"] for answer in by_picture] == [file.name for file in files]
        assert client.upload(route, vectors=("v", vectors), **options).json() == [
            a | {"path": None} for a in by_picture
        ]
    singly = [client.upload("/v1/recognize", file=file, top=1, vector=True).json() for file in files]
    assert b"".join(base64.b64decode(answer.pop("vector")) for answer in singly) == vectors
    assert [answer | {"group": a["group"]} for answer, a in zip(singly, by_picture, strict=True)] == by_picture
    for bad in (b"", vectors[:-1], bytes(len(vectors)), b"\xff" * len(vectors)):
        assert client.upload("/v1/sort", vectors=("v", bad)).status_code == 422


def test_an_empty_gallery_groups_a_pile_round_its_bad_files(serve, empty, objects):
    client = serve(empty)
    *first, bad, last = client.upload(
        "/v1/sort", file=[*objects[0], *objects[5][:2], ("bad.jpg", b""), objects[5][2]]
    ).json()
    assert [answer["group"] for answer in (*first, last)] == [1, 1, 1, 1, 2, 2, 2]
    assert (bad["path"], bad["code"]) == ("bad.jpg", "picture")
    assert client.upload("/v1/sort", file=("bad.jpg", b"")).json() == [bad]


def test_a_claimed_label_is_checked(client, gallery, objects):
    answer = client.upload("/v1/verify", file=objects[0][1], label="a").json()
    assert answer == asdict(gallery.verify_label("a", objects[0][1]))
    assert client.upload("/v1/verify", file=objects[0][1], label="e").status_code == 404
    assert client.upload("/v1/verify", file=objects[0][1]).status_code == 422


def test_found_things_come_back_as_annotations_that_are_read_again(serve, empty, tmp_path):
    tray, things = draw_tray({"nut": 3}, seed=2, size=(400, 300))
    client, file = serve(empty), as_file(tray, "tray.png")
    client.upload("/v1/examples", label="nut", file=file, box=",".join(map(str, things[0][1])))
    scene = client.upload("/v1/find", file=file).json()
    assert (scene["path"], scene["counts"]) == ("tray.png", {"nut": 3})

    scenes = [scene, scene | {"path": "../..\\up.a.png"}, scene | {"path": "tray.jpg"}]
    archive = zipfile.ZipFile(
        io.BytesIO(client.post("/v1/annotations", json={"format": "yolo", "scenes": scenes}).content)
    )
    assert archive.namelist() == ["data.yaml", "labels/tray.txt", "labels/up.a.txt", "labels/tray-2.txt"]
    tray.save(tmp_path / "tray.png")
    (tmp_path / "coco.json").write_bytes(
        client.post("/v1/annotations", json={"format": "coco", "scenes": [scene]}).content
    )
    (photo,) = read_annotations(tmp_path / "coco.json")
    assert list(photo.boxes) == [(thing["label"], tuple(thing["box"])) for thing in scene["things"]]


def test_an_inspector_is_taught_and_asked_beside_the_gallery(serve, gallery, inspector):
    client, scratched = serve(gallery, inspector), as_file(draw_board(20, "scratch"))
    assert client.upload("/v1/inspect", file=scratched).json()["code"] == "empty_gallery"
    client.upload("/v1/inspector/examples", label="good", file=[as_file(draw_board(seed)) for seed in (1, 2, 3)])
    answer = client.upload("/v1/inspect", file=scratched).json()
    assert answer == as_json(inspector.inspect(scratched[1]).as_dict()) | {"path": "given.png", "overlay": None}
    assert not answer["passed"]
    assert (inspector.labels(), list(client.labels())) == ({"good": 3}, list("abcd"))
    (warning,) = client.upload("/v1/inspector/examples", label="good", file=as_file(draw_board(21, "stain"))).json()[
        "warnings"
    ]
    assert "looks defective" in warning
    assert serve(gallery).upload("/v1/inspect", file=scratched).json()["code"] == "no_inspector"


def test_a_removal_spares_what_has_moved_and_is_undone_once(client, gallery, objects):
    gallery.add("a", Region(objects[0][1], (10, 10, 300, 300)))
    removal = client.post("/v1/removals", json={"label": "a", "examples": [2, 5, 99]}).json()
    assert (removal["removed"], client.labels()) == (1, dict.fromkeys("abcd", 1))
    (restored,) = client.delete(f"/v1/removals/{removal['id']}").json()
    assert (restored["label"], restored["box"]) == ("a", [10, 10, 300, 300])
    assert client.delete(f"/v1/removals/{removal['id']}").json()["code"] == "cannot_undo"


def test_the_state_changes_with_the_gallery_and_only_then(serve, client, gallery, objects):
    def changed(change):
        before = client.get("/v1/state").json()["gallery"]
        change()
        return {name for name, token in client.get("/v1/state").json()["gallery"].items() if token != before[name]}

    assert changed(lambda: client.upload("/v1/recognize", file=objects[0][1])) == set()
    assert changed(lambda: gallery.rename("a", "e")) == {"revision"}
    assert changed(lambda: gallery.remove("e")) == {"revision", "epoch"}


def test_failures_carry_a_code_and_name_no_file_or_command_of_the_server(serve, client, objects, tmp_path):
    fixed = serve(Gallery(model="handwriting"))
    fixed.upload("/v1/examples", label="a", file=objects[0][0])
    answers = [
        ("not_found", client.delete("/v1/labels?label=e")),
        ("not_found", client.upload("/v1/explain", file=objects[0][0], example=99)),
        ("label_exists", client.patch("/v1/labels?label=a", json={"label": "b"})),
        ("conflict", client.upload("/v1/examples", label="b", file=objects[0][0])),
        ("no_patches", fixed.upload("/v1/explain", file=objects[0][0])),
    ]
    (tmp_path / "parts.db").write_bytes(b"overwritten" * 10_000)
    for code, answer in [*answers, ("gallery", client.get("/v1/labels"))]:
        assert answer.json()["code"] == code
        assert not any(text in answer.json()["error"] for text in (str(tmp_path), "lookalike ", "--", "`"))


@pytest.mark.parametrize("route", ["/v1/find", "/v1/inspect"])
def test_slow_work_holds_up_neither_health_nor_a_recognition(serve, gallery, inspector, objects, monkeypatch, route):
    release = threading.Event()

    def endless(*_, **__):
        release.wait(120)
        raise InputError("ended")

    monkeypatch.setattr(gallery, "find", endless)
    monkeypatch.setattr(inspector, "inspect", endless)
    client = serve(gallery, inspector, max_queue=16)
    with ThreadPoolExecutor(16) as pool:
        slow = [pool.submit(type(client)(client.url).upload, route, file=objects[0][1]) for _ in range(16)]
        try:
            turned_away = [future.result().status_code for future in islice(as_completed(slow), 4)]
            assert turned_away == [429] * 4
            assert client.get("/healthz").status_code == 200
            assert client.upload("/v1/recognize", file=objects[0][1]).status_code == 200
            assert sum(future.done() for future in slow) == 4
        finally:
            release.set()
