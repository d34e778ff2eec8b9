"""What each route does, on a real gallery and real pictures."""

import base64
import io
from dataclasses import asdict

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from prometheus_client.parser import text_string_to_metric_families

from lookalike import Gallery, Region
from lookalike.core.text import clean_label


def opened(content):
    return Image.open(io.BytesIO(content))


def test_an_example_is_added_listed_shown_moved_and_removed(serve, empty, objects):
    client = serve(empty)
    assert client.labels() == {}
    answer = client.upload("/v1/examples", label="box", file=objects[0][:2]).json()
    first, second = answer["examples"]
    assert (answer["added"], first["label"], first["path"]) == (2, "box", objects[0][0].name)
    assert client.get("/v1/examples", params={"label": "box", "offset": 1, "limit": 5}).json() == [second]
    assert client.get(f"/v1/examples/{first['id']}/thumbnail").content == empty.picture(first["id"])
    assert max(opened(client.get(f"/v1/examples/{first['id']}/thumbnail?side=64").content).size) == 64

    assert client.patch(f"/v1/examples/{first['id']}", json={"label": "carton"}).status_code == 204
    assert client.delete(f"/v1/examples/{second['id']}").status_code == 204
    assert client.labels() == empty.labels() == {"carton": 1}
    assert client.delete(f"/v1/examples/{second['id']}").status_code == 404
    assert client.get(f"/v1/examples/{2**70}/thumbnail").status_code == 404


def test_a_repeated_add_is_harmless_and_a_conflict_is_reported(client, objects):
    again = client.upload("/v1/examples", label="a", file=objects[0][0])
    assert (again.status_code, again.json()["added"], again.json()["unchanged"]) == (200, 0, 1)
    conflict = client.upload("/v1/examples", label="b", file=objects[0][0])
    assert conflict.status_code == 409
    assert 'already example 1 of "a"' in conflict.json()["error"]


def test_an_unreadable_file_fails_the_add_but_loses_no_other(client, objects):
    answer = client.upload("/v1/examples", label="a", file=[("bad.jpg", b""), objects[0][1]])
    assert (answer.status_code, answer.json()["added"]) == (422, 1)
    assert "bad.jpg is empty" in answer.json()["error"]


def test_merging_labels_must_be_asked_for(client):
    assert client.patch("/v1/labels?label=a", json={"label": "b"}).status_code == 409
    assert client.patch("/v1/labels?label=a", json={"label": "b", "merge": True}).status_code == 204
    assert client.delete("/v1/labels?label=c").status_code == 204
    assert client.labels() == {"b": 2, "d": 1}


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(min_size=1, max_size=20).filter(lambda label: label.strip() not in "abcd"))
@example("../a/b?c=d&e#f%20+")
@example("007")
@example("<script>'; --")
@example("\u1112\u1161\u11ab")
def test_any_label_is_text_on_every_route(client, objects, label):
    (added,) = client.upload("/v1/examples", label=label, file=objects[5][0]).json()["examples"]
    assert added["label"] == clean_label(label)
    assert client.get("/v1/examples", params={"label": label}).json() == [added]
    assert client.patch("/v1/labels", params={"label": label}, json={"label": label + "!"}).status_code == 204
    assert client.delete("/v1/labels", params={"label": label + "!"}).status_code == 204
    assert list(client.labels()) == list("abcd")


def test_many_pictures_keep_their_order_and_their_own_results(client, objects):
    files = [objects[0][1], ("bad.jpg", b"not a picture"), objects[1][1]]
    for options in ({}, {"box": "0%,0%,90%,100%"}):
        first, bad, last = client.upload("/v1/recognize-many", file=files, **options).json()
        assert [first, last] == [client.upload("/v1/recognize", file=file, **options).json() for file in files[::2]]
        assert bad["path"] == "bad.jpg"
        assert "not a picture" in bad["error"]
    assert "/v1/recognize-many" in client.upload("/v1/recognize", file=files).json()["error"]


def test_the_options_reach_the_decision(client, objects):
    stranger = objects[9][0]
    strict = client.upload("/v1/recognize", file=stranger, false_accept_rate=0.001, top=2).json()
    assert (strict["label"], len(strict["candidates"])) == (None, 2)
    assert client.upload("/v1/recognize", file=stranger, false_accept_rate=0.001, closed_set=True).json()["label"]


@pytest.mark.parametrize("box", ["0,320,240,640", "0%,50%,50%,100%"])
def test_a_box_is_measured_on_the_upright_picture(client, gallery, objects, box):
    exif, turned = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    ImageOps.fit(Image.open(objects[0][1]), (640, 480)).save(turned, "JPEG", exif=exif)
    file = ("turned.jpg", turned.getvalue())
    expected = gallery.search(Region(turned.getvalue(), (0, 320, 240, 640)))
    assert client.upload("/v1/search", file=file, box=box).json() == [asdict(match) for match in expected]
    assert opened(client.upload("/v1/preview", file=file, box=box).content).size == (240, 320)


@pytest.mark.parametrize(
    ("box", "cause"),
    [("1,2,3", 'The box is "1,2,3". Give four'), ("9,9,1,1", "left < right"), ("0,0,9999,9", "reaches outside")],
)
def test_a_bad_box_is_explained(client, objects, box, cause):
    answer = client.upload("/v1/recognize", file=objects[0][1], box=box)
    assert answer.status_code == 422
    assert cause in answer.json()["error"]


def test_heat_maps_are_hotter_against_the_right_example(client, objects):
    def warmth(**against):
        maps = client.upload("/v1/explain", file=objects[0][1], **against).json()
        assert max(opened(base64.b64decode(maps["overlay"].partition(",")[2])).size) == 512
        return sum(map(sum, maps["heat"]))

    assert warmth() == warmth(example=1) > warmth(example=2)
    assert warmth(other=objects[0][0]) > warmth(other=objects[1][0])


def test_a_model_without_patch_features_says_so(serve, objects):
    answer = serve(Gallery(model="handwriting")).upload("/v1/explain", file=objects[0][0], other=objects[0][1])
    assert answer.status_code == 409
    assert "DINOv2" in answer.json()["error"]


def test_calibration_is_stored_unless_a_picture_is_unreadable(client, gallery, objects):
    strangers = [views[0] for views in objects[8:]]
    assert client.upload("/v1/calibrate", unknown=[*strangers, ("bad.jpg", b"")]).status_code == 422
    assert "known_label" in client.upload("/v1/calibrate", known=objects[0][1]).json()["error"]
    assert client.get("/v1/threshold").json()["source"] == "gallery"

    fields = {"unknown": strangers, "known": [objects[0][1], objects[1][1]], "known_label": ["a", "b"]}
    firm = client.upload("/v1/calibrate", false_accept_rate=0.2, **fields).json()
    assert (firm["source"], firm["rough"], firm["false_accept_rate"]) == ("calibration", False, 0.2)
    assert firm == client.get("/v1/threshold").json() == asdict(gallery.threshold())
    assert client.get("/v1/threshold?false_accept_rate=0.01").json()["score"] > firm["score"]
    assert client.upload("/v1/calibrate", reset=True).json()["source"] == "gallery"


def test_the_check_up_finds_one_thing_under_two_names(client, objects):
    client.upload("/v1/examples", label="a again", file=objects[0][1])
    worst = client.get("/v1/check-up").json()["confusable"][0]
    assert {worst["first"]["label"], worst["second"]["label"]} == {"a", "a again"}


def test_an_empty_gallery_says_so_and_can_still_compare(serve, empty, objects):
    client = serve(empty)
    for answer in (client.upload("/v1/recognize", file=objects[0][0]), client.get("/v1/check-up")):
        assert answer.status_code == 409
        assert "empty" in answer.json()["error"]
    assert client.upload("/v1/verify", file=objects[0][0], other=objects[0][0]).json()["same"]


def test_a_gallery_that_cannot_be_read_is_a_503(client, tmp_path):
    (tmp_path / "parts.db").write_bytes(b"overwritten" * 10_000)
    assert client.get("/v1/labels").status_code == 503
    assert client.get("/healthz").status_code == 200


def test_metrics_count_requests_and_hold_no_users_text(client, objects):
    client.upload("/v1/recognize", file=objects[0][1], closed_set=True)
    client.get("/v1/examples?label=private")
    client.get("/private")
    text = client.get("/metrics").text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["lookalike_requests_total", "recognize", "200"] == 1
    assert samples["lookalike_requests_total", "list_examples", "404"] == 1
    assert samples["lookalike_recognitions_total", "recognised"] == 1
    assert samples["lookalike_queue_length",] == 0
    assert "private" not in text
