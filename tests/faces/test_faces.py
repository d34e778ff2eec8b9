"""The face model, in each job that takes a model."""

import functools
import os
import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from lookalike import Gallery, Model, Region
from lookalike.errors import PictureError
from lookalike.evaluation import evaluate
from lookalike.finding.boxes import overlaps
from lookalike.models.faces.networks import SFACE, YUNET
from lookalike.server.app import create_app
from lookalike.server.settings import Settings

WEIGHTS = Path(os.environ["LOOKALIKE_WEIGHTS"])
NAMES = ("Ana", "Ben", "Cai")


@pytest.fixture(scope="module")
def faces():
    if not (WEIGHTS / SFACE.name).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{WEIGHTS} has no face weights; set LOOKALIKE_WEIGHTS")
    return Model.load("faces")


@pytest.fixture(scope="module")
def people(pictures):
    """Each person's photos. The first three are enrolled."""
    return list(pictures("faces").values())


@pytest.fixture
def gallery(faces, people, tmp_path):
    with Gallery(tmp_path / "people.db", model=faces) as gallery:
        gallery.add_labelled(zip(NAMES, (photos[0] for photos in people), strict=False))
        yield gallery


def group(files, height=112, size=None):
    """The portraits side by side, and each one's box."""
    width = height * 92 // 112
    photo, boxes = Image.new("RGB", size or (len(files) * (width + 10) + 10, height + 20), "grey"), []
    for place, file in enumerate(files):
        left, top = photo.width - (len(files) - place) * (width + 10), photo.height - height - 10
        photo.paste(Image.open(file).resize((width, height)), (left, top))
        boxes.append((left, top, left + width, top + height))
    return photo, np.array(boxes, float)


def names_in(scene, boxes):
    places = overlaps(np.array([thing.box for thing in scene.things], float), boxes).argmax(1)
    assert sorted(places) == list(range(len(boxes)))
    return [scene.things[number].label for number in places.argsort()]


def test_people_are_recognised_verified_and_searched(gallery, people):
    answers = gallery.recognize_many([photos[5] for photos in people[:9]])
    assert [answer.label for answer in answers] == [*NAMES, *[None] * 6]
    assert gallery.verify(*people[10][:2]).same and not gallery.verify(people[10][0], people[11][0]).same
    assert gallery.verify_label("Ben", people[1][3]).same and not gallery.verify_label("Ben", people[0][3]).same
    assert gallery.search(people[2][4], top=1)[0].label == "Cai"


@pytest.mark.parametrize(
    "change",
    [
        lambda photo: photo.rotate(25, Image.Resampling.BICUBIC, expand=True),
        lambda photo: photo.crop((8, 30, 84, 105)),
        lambda photo: photo.resize((2300, 2800)),
    ],
    ids=["tilted", "tight", "large"],
)
def test_a_face_is_found_and_aligned_first(gallery, people, change):
    assert gallery.recognize(change(Image.open(people[1][4]))).label == "Ben"


def test_a_photo_with_no_face_gets_no_guess(gallery, pictures):
    for photo in (Image.new("L", (9000, 1)), *(files[0] for files in pictures("domains", "flowers").values())):
        with pytest.raises(PictureError, match="shows no face") as raised:
            gallery.recognize(photo)
        assert raised.value.code == "no_face"
        assert gallery.find(photo).things == ()


def test_an_evaluation_leaves_out_a_photo_with_no_face(faces, people):
    photos = [(name, photo) for name, own in zip(NAMES, people, strict=False) for photo in own[:2]]
    found = evaluate([*photos, (NAMES[0], Image.new("RGB", (99, 99)))], model=faces, episodes=2, skip_errors=True)
    assert (found.pictures, found.results[0].accuracy) == (len(photos), 1) and "shows no face" in found.errors[0]


def test_several_faces_are_never_taught_in_silence(gallery, people):
    pair, boxes = group([people[5][0], people[6][0]])
    with pytest.raises(PictureError, match="shows 2 faces"):
        gallery.add("Dee", pair)
    assert not gallery.add("Dee", Region(pair, boxes[1])).warnings
    bystander, _ = group([people[8][0]], 60, (400, 300))
    bystander.paste(Image.open(people[7][0]).resize((184, 224)), (100, 30))
    assert "shows 2 faces" in gallery.add("Eli", bystander).warnings[0]
    answers = gallery.recognize_many([people[number][3] for number in (5, 6, 7, 8)])
    assert [answer.label for answer in answers] == [None, "Dee", "Eli", None]


@pytest.mark.parametrize(("height", "size"), [(30, (300, 60)), (30, (2400, 1000)), (600, None)])
def test_every_face_is_boxed_from_24_pixels_and_each_person_named_once(gallery, people, height, size):
    gallery.set_details("Ana", {"team": "red"})
    photo, boxes = group([people[0][0], people[9][0], people[1][1], people[0][2]], height, size)
    scene = gallery.find(photo)
    assert names_in(scene, boxes) == ["Ana", None, "Ben", None]
    assert scene.counts == {"Ana": 1, "Ben": 1}
    assert {thing.label: thing.details for thing in scene.things}["Ana"] == {"team": "red"}
    assert names_in(gallery.find(Region(photo, boxes[2])), boxes[2:3]) == ["Ben"]


def test_a_group_photo_is_sorted_under_each_person_and_comes_back(gallery, people, run, tmp_path):
    (pile := tmp_path / "pile").mkdir()
    group([people[0][1], people[1][1], people[9][0], people[12][0]])[0].save(pile / "party.png")
    Image.open(people[9][1]).save(pile / "stranger.png")
    Image.new("RGB", (200, 200), "green").save(pile / "lawn.png")
    before = {file.name: file.read_bytes() for file in pile.iterdir()}
    run("sort", gallery.location, pile, "--into", "sorted", "--move")
    assert {file.relative_to(tmp_path / "sorted").as_posix() for file in tmp_path.glob("sorted/*/*.png")} == {
        *(f"{folder}/party.png" for folder in ("Ana", "Ben", "unknown-001")),
        *("unknown-001/stranger.png", "no-face/lawn.png"),
    }
    run("undo", "sorted")
    assert {file.name: file.read_bytes() for file in pile.iterdir()} == before


def test_the_commands_find_export_and_evaluate(gallery, people, run, tmp_path):
    group([people[2][1], people[9][0]])[0].save(tmp_path / "two.png")
    folders = [part for name in ("annotated", "crops", "coco", "yolo") for part in (f"--{name}", name)]
    found = run("find", gallery.location, "two.png", "--json", "--report", "found.html", *folders)
    assert [thing["label"] for thing in found.rows[0]["things"]] == ["Cai", None]
    assert len((tmp_path / "yolo/labels/two.txt").read_text().splitlines()) == 1
    for number, photos in enumerate(people[:6]):
        shutil.copytree(photos[0].parent, tmp_path / "set" / str(number), ignore=lambda _, names: names[3:])
    assert "100" in run("evaluate", "set", "--model", "faces", "--shots", 1).stdout


def test_it_is_served(gallery, people, tmp_path):
    group([people[2][1], people[9][0]])[0].save(tmp_path / "two.png")
    with TestClient(create_app(gallery, Settings()), base_url="http://127.0.0.1") as client:
        files = {"file": (tmp_path / "two.png").read_bytes()}
        assert client.post("/v1/recognize", files=files).json()["code"] == "several_faces"
        assert client.post("/v1/find", files=files).json()["counts"] == {"Cai": 1}


def test_removing_a_person_leaves_nothing_of_them(gallery, people, tmp_path, monkeypatch):
    gallery.close()
    shutil.copytree(
        Path(os.environ["LOOKALIKE_CACHE"], "models"),
        tmp_path / "cache/models",
        ignore=lambda folder, names: [name for name in names if folder.endswith("models") and "faces" not in name],
    )
    monkeypatch.setenv("LOOKALIKE_CACHE", str(tmp_path / "cache"))
    with Gallery(gallery.location) as opened:
        (example,) = opened.add("Zuleikha", people[20][0]).added
        traces = b"Zuleikha", opened.vectors([example]).tobytes()[:64], opened.picture(example.id)[200:264]
        assert opened.find(people[20][1]).counts == {"Zuleikha": 1}
        opened.remove("Zuleikha")
        content = b"".join(file.read_bytes() for file in tmp_path.glob("people.db*"))
    assert not any(trace in content for trace in traces)
    assert [folder.name for folder in (tmp_path / "cache").iterdir()] == ["models"]


def test_the_weights_are_downloaded_from_their_makers(faces, people, cli, tmp_path):
    for pinned in (YUNET, SFACE):
        (folder := tmp_path / "hub" / pinned.repository / "resolve" / pinned.revision).mkdir(parents=True)
        shutil.copy(WEIGHTS / pinned.name, folder)
    with HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "hub")) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        places = dict.fromkeys(("HF_HUB_CACHE", "LOOKALIKE_CACHE"), str(tmp_path / "cache"))
        env = os.environ | places | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "LOOKALIKE_WEIGHTS": ""}
        done = cli("verify", *people[0][:2], "--model", "faces", "--json", env=env)
        hub.shutdown()
    assert done.rows[0]["same"] and done.stderr.count("Downloading opencv/") == 1


def test_the_default_model_suggests_it_once_for_portraits(people, pictures):
    gallery = Gallery(model="dinov2-siglip2")
    assert not gallery.add("cat", next(iter(pictures("domains", "cat-breeds").values()))[0]).warnings
    assert "--model faces" in gallery.add("Ana", people[0][0]).warnings[0]
    assert not gallery.add("Ben", people[1][0]).warnings
    assert gallery.model.name == "dinov2-siglip2"
