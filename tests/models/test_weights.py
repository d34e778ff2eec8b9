"""Fetching pinned weights, from a hub on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from lookalike.errors import ModelError
from lookalike.models.weights import Pinned, fetch

CONTENT = bytes(range(256)) * 1000
FILE = Pinned("maker/model", "0" * 40, "model.safetensors", hashlib.sha256(CONTENT).hexdigest(), len(CONTENT))


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Serves `content`, and hangs up after `most` bytes of each answer."""
    state = SimpleNamespace(content=CONTENT, most=len(CONTENT), starts=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
            state.starts.append(start)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(state.content) - start))
            self.end_headers()
            self.wfile.write(state.content[start : start + state.most])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.delenv("LOOKALIKE_WEIGHTS", raising=False)
        yield state
        server.shutdown()


def test_a_download_is_announced_once(hub, capsys):
    for _ in range(2):
        assert fetch([FILE], "Or take the light one.")[0].read_bytes() == CONTENT
    assert hub.starts == [0]
    assert capsys.readouterr().err.count("Downloading maker/model from huggingface.co (0 MB, once). Or take") == 1


def test_an_interrupted_download_goes_on_where_it_stopped(hub):
    hub.most = 50_000
    with pytest.raises(ModelError, match="goes on where it stopped"):
        fetch([FILE])
    assert not FILE.cached.exists()
    assert fetch([FILE])[0].read_bytes() == CONTENT
    assert hub.starts == list(range(0, len(CONTENT), 50_000))


def test_other_content_is_never_kept(hub):
    hub.content = CONTENT[::-1]
    with pytest.raises(ModelError, match="damaged"):
        fetch([FILE])
    assert not FILE.cached.exists()


def test_a_folder_of_weights_is_searched_first_and_by_content(hub, monkeypatch, tmp_path):
    for name, content in (("another", CONTENT[::-1]), ("this", CONTENT)):
        (tmp_path / "weights" / name).mkdir(parents=True)
        (tmp_path / "weights" / name / FILE.name).write_bytes(content)
    monkeypatch.setenv("LOOKALIKE_WEIGHTS", str(tmp_path / "weights"))
    assert fetch([FILE]) == [tmp_path / "weights/this" / FILE.name]
    assert not hub.starts
