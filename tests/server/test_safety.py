"""Who is let in, and how much. Every server here listens on 127.0.0.1; other addresses are only ever text."""

import contextlib
import http.client
import io
import json
import re
import struct
import time
import zlib

import pytest
from PIL import Image

from lookalike import LookalikeError
from lookalike.server.settings import Settings

TOKEN = "a-token-for-these-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
FILE_PART = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n\r\n'


def connect(client):
    return contextlib.closing(http.client.HTTPConnection(client.url.removeprefix("http://"), timeout=120))


@contextlib.contextmanager
def unfinished_upload(client, length=1000):
    with connect(client) as connection:
        connection.request("POST", "/v1/recognize", FILE_PART, FORM | {"Content-Length": str(length)})
        yield connection


def wait_for_queue(client, length):
    deadline = time.monotonic() + 60
    while f"lookalike_queue_length {length}.0" not in client.get("/metrics").text:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def png_declaring(width, height):
    saved = io.BytesIO()
    Image.new("L", (1, 1)).save(saved, "PNG")
    content = saved.getvalue()
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    "exposed",
    [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"host": "192.0.2.7"}, {"allowed_hosts": ["parts.example"]}],
)
def test_any_way_in_from_outside_needs_a_token(exposed):
    with pytest.raises(LookalikeError, match="needs a token"):
        Settings(**exposed)
    assert TOKEN not in repr(Settings(**exposed, token=TOKEN))


@pytest.mark.parametrize("token", ["", "short", "sixteen and more, with spaces"])
def test_a_weak_token_is_refused(token):
    with pytest.raises(LookalikeError, match="16"):
        Settings(token=token)


def test_a_server_on_the_network_expects_addresses_but_not_strange_names():
    settings = Settings(host="0.0.0.0", token=TOKEN, allowed_hosts=["Parts.example"])
    assert all(map(settings.expects, ["192.0.2.7:8000", "[2001:db8::1]:8000", "parts.example:443", "localhost"]))
    assert not any(map(settings.expects, ["", "other.example", "[", "other.example@localhost"]))


def test_every_route_that_shows_or_changes_data_needs_the_token(serve, gallery):
    client = serve(gallery, token=TOKEN)
    description = client.get("/openapi.json").json()
    assert description["security"] == [{"token": []}]
    routes = [(method, path) for path, methods in description["paths"].items() for method in methods]
    routes.remove(("get", "/healthz"))
    assert len(routes) > 15
    for method, path in routes:
        path = re.sub(r"\{.*\}", "1", path)
        for headers in ({}, {"Authorization": f"Bearer {TOKEN[:-1]}"}, {"Authorization": "Bearer é"}):
            assert client.request(method, path + "?label=a", headers=headers).status_code == 401, path
    assert len(gallery.labels()) == 4
    assert client.get("/v1/labels", headers=BEARER).status_code == 200
    assert {client.get(path).status_code for path in ("/", "/healthz", "/static/js/main.js")} == {200}


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:8000", 200), ("other.example", 400), ("localhost.example", 400), ("192.0.2.7", 400)],
)
def test_an_unexpected_host_header_is_refused(serve, empty, host, status):
    assert serve(empty).get("/v1/labels", headers={"Host": host}).status_code == status


def test_writes_from_another_origin_are_refused(client, objects):
    others = [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ]
    for headers in others:
        assert client.upload("/v1/examples", headers, label="e", file=objects[4][0]).status_code == 403
        assert client.delete("/v1/labels?label=a", headers=headers).status_code == 403
    assert list(client.labels()) == list("abcd")
    assert client.delete("/v1/labels?label=a", headers={"Origin": client.url}).status_code == 204


def test_other_sites_can_neither_frame_the_page_nor_embed_a_thumbnail(client):
    assert "frame-ancestors 'none'" in client.get("/").headers["Content-Security-Policy"]
    assert client.get("/v1/examples/1/thumbnail").headers["Cross-Origin-Resource-Policy"] == "same-origin"


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("path", ["/v1/recognize", "/v1/examples", "/v1/search", "/v1/explain", "/v1/preview"])
def test_a_bad_upload_gets_a_422_that_names_the_cause(client, objects, path):
    causes = {
        "is empty": b"",
        "truncated": objects[4][0].read_bytes()[:5000],
        "not a picture": b"<html>",
        "256 megapixels": png_declaring(20_000, 20_000),
    }
    for cause, content in causes.items():
        answer = client.upload(path, label="e", file=("given.jpg", content))
        assert answer.status_code == 422
        assert re.match(f"given.jpg .*{cause}", answer.json()["error"])
    assert client.upload(path, label="e").json() == {"error": '"file" is missing or empty.', "code": "input"}
    assert "e" not in client.labels()


def test_a_form_that_ends_early_is_refused(client, objects):
    part = FILE_PART + objects[0][0].read_bytes() + b"\r\n"
    assert client.post("/v1/recognize-many", data=part + b"--edge--", headers=FORM).status_code == 200
    answer = client.post("/v1/recognize-many", data=part + part[:5000], headers=FORM)
    assert answer.status_code == 400
    assert "truncated" in answer.json()["error"]


def test_a_path_or_a_url_is_never_opened(client, objects):
    real = str(objects[4][0])
    for named in (real, f"{client.url}/v1/examples/1/thumbnail"):
        assert "opens no paths" in client.upload("/v1/recognize", file=named).json()["error"]
        assert "opens no paths" in client.upload("/v1/calibrate", unknown=named).json()["error"]
    assert "is empty" in client.upload("/v1/examples", label="e", file=(real, b"")).json()["error"]
    assert client.get("/static/%2e%2e/settings.py").status_code == 404
    assert 'operation="thumbnail"' not in client.get("/metrics").text


def test_an_oversized_upload_is_refused_however_it_is_sent(serve, empty):
    client = serve(empty, max_upload_mb=1)
    chunks = [FILE_PART, *[bytes(2**20)] * 12]
    with unfinished_upload(client, length=2**40) as announced, connect(client) as chunked, connect(client) as whole:
        chunked.request("POST", "/v1/recognize", iter(chunks), FORM)
        whole.request("POST", "/v1/recognize", b"".join(chunks), FORM | {"Connection": "close"})
        for connection in (announced, chunked, whole):
            answer = connection.getresponse()
            assert answer.status == 413
            assert "the limit is 1 MB" in json.load(answer)["error"]


def test_too_many_files_are_refused(client):
    answer = client.upload("/v1/recognize-many", file=[("a.jpg", b"")] * 1001)
    assert answer.status_code == 400
    assert "1000" in answer.json()["error"]


def test_a_full_queue_says_429_stays_healthy_and_recovers(serve, gallery, objects):
    client = serve(gallery, max_queue=2)
    with unfinished_upload(client), unfinished_upload(client):
        wait_for_queue(client, 2)
        refused = client.upload("/v1/recognize", file=objects[0][1])
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert client.get("/healthz").status_code == client.get("/v1/labels").status_code == 200
    wait_for_queue(client, 0)
    assert client.upload("/v1/recognize", file=objects[0][1]).status_code == 200


def test_a_stalled_upload_loses_its_place(serve, empty):
    client = serve(empty, stall_seconds=0.1)
    with unfinished_upload(client) as connection:
        assert connection.getresponse().status == 408
    wait_for_queue(client, 0)
