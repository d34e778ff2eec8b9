"""What a production line needs of the server: raw bodies, a log of its decisions, and counts to alarm on."""

import hashlib
import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from lookalike.datasets.synthetic import draw_part
from lookalike.images import encode_copy
from lookalike.inspection.synthetic import draw_board

JPEG = {"Content-Type": "image/jpeg"}


def outcomes(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples if sample.name.endswith("_total"))
    return {sample.labels["outcome"]: sample.value for sample in samples if "outcome" in sample.labels}


def test_a_raw_body_is_answered_as_a_form_is(client, objects):
    file = objects[0][1]
    questions = {
        "recognize": {"top": 2, "box": "10%,0%,90%,100%"},
        "recognize-many": {"closed_set": "true"},
        "sort": {},
        "verify": {"label": "a"},
        "search": {"top": 1},
        "embed": {},
        "preview": {"side": 32},
    }
    for route, fields in questions.items():
        raw = client.post(f"/v1/{route}", data=file.read_bytes(), params={"name": file.name, **fields}, headers=JPEG)
        assert (raw.status_code, raw.content) == (200, client.upload(f"/v1/{route}", file=file, **fields).content)
        assert (
            client.post(f"/v1/{route}", files={"file": (file.name, file.read_bytes())}, params=fields).content
            == raw.content
        )


@pytest.mark.parametrize("kind", ["application/octet-stream", "application/x-www-form-urlencoded", None])
def test_any_type_and_any_framing_will_do(client, objects, kind):
    content, label = objects[5][0].read_bytes(), 'M8 "nut" & é'
    query, headers = {"label": label, "name": 'a"\r\n.jpg'}, {"Content-Type": kind}
    answer = client.post("/v1/examples", data=iter([content[:99], content[99:]]), params=query, headers=headers)
    assert [(added["label"], added["path"]) for added in answer.json()["examples"]] == [(label, "a%22%0D%0A.jpg")]
    held = client.post("/v1/calibrate?as=unknown&add=true", data=objects[6][0].read_bytes(), headers=headers)
    assert held.json()["held"]["unknown"] == 1


def test_a_bad_raw_body_gets_its_cause(serve, gallery, objects):
    client = serve(gallery, max_upload_mb=1)
    for body, query, status, cause in [
        (b"", "", 422, '"file" is missing'),
        (b"no picture", "", 422, "not a picture"),
        ({"file": str(objects[0][0])}, "", 422, "opens no paths"),
        (objects[0][0].read_bytes(), "top=0", 422, '"top"'),
        (bytes(2**21), "", 413, "1 MB"),
    ]:
        answer = client.post(f"/v1/recognize?{query}", data=body)
        assert answer.status_code == status and cause in answer.json()["error"]
    assert client.post("/v1/calibrate", data={"false_accept_rate": 0.1}).json()["false_accept_rate"] == 0.1


def test_each_answer_is_logged_and_counted(serve, empty, inspector, tmp_path):
    gear, good, bad = map(encode_copy, (draw_part("gear", 0), draw_board(1), draw_board(2, "missing chip")))
    empty.add("gear", gear)
    inspector.add_good(good, draw_board(3))
    client = serve(empty, inspector, log=(log := tmp_path / "log.jsonl"))
    assert outcomes(client) == dict.fromkeys(["recognised", "unknown", "passed", "failed", "found", "nothing"], 0)
    asked = [("recognize", gear), ("inspect", good), ("inspect", bad), ("find", gear), ("verify?label=gear", gear)]
    answers = [client.post(f"/v1/{route}", data=content, headers=JPEG).json() for route, content in asked]
    many = client.upload("/v1/recognize-many", file=[("cut.jpg", gear[:9]), ("board.jpg", bad)], box="0,0,50,50").json()
    demo = {"Lookalike-Demo": client.post("/v1/demos", data={"job": "compare"}).json()["id"]}
    assert client.post("/v1/recognize", data=gear, headers=demo).ok
    assert client.post("/v1/inspect", data=bad, headers={"Lookalike-Repeats": "1"}).json() == answers[2]

    lines = [json.loads(line) for line in log.read_text().splitlines()]
    for line, answer, (route, content) in zip(lines, [*answers, many[1]], [*asked, ("", bad)], strict=True):
        assert all(line[name] == value for name, value in answer.items() if name != "overlay")
        assert line["sha256"] == hashlib.sha256(content).hexdigest()
        assert line["revision"] == (inspector if route == "inspect" else empty).stored_state().revision
        assert line["model"] == "dinov2-small"
    assert (lines[-2]["label"], lines[-1]["box"]) == ("gear", [0, 0, 50, 50])
    counted = {"recognised": 1, "unknown": 1, "passed": 1, "failed": 1, "found": 1, "nothing": 0}
    assert outcomes(client) == counted

    log.unlink()
    log.mkdir()
    refused = client.post("/v1/recognize", data=gear, headers=JPEG)
    assert (refused.status_code, refused.json()["code"], outcomes(client)) == (503, "log", counted)
