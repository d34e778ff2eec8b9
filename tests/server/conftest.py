"""Real servers on 127.0.0.1: in a thread for most tests, and as the real command where the process matters."""

import contextlib
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import requests
import uvicorn

from lookalike import Gallery, Inspector
from lookalike.server.app import create_app
from lookalike.server.settings import Settings

PATIENCE = 120  # seconds; only a failing test waits that long


class Client(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False  # no proxy

    def request(self, method, path, **options):
        return super().request(method, self.url + path, timeout=PATIENCE, **options)

    def upload(self, path, headers=None, **fields):
        """Post a form. A path or a (name, bytes) pair is sent as a file, and a list repeats its field."""
        parts = [
            (name, _part(value))
            for name, values in fields.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        return self.post(path, files=parts, headers=headers)

    def labels(self):
        return {row["label"]: row["examples"] for row in self.get("/v1/labels").json()}


def _part(value):
    if isinstance(value, Path):
        return value.name, value.read_bytes()
    return value if isinstance(value, tuple) else (None, str(value))


@pytest.fixture
def serve():
    """`serve(gallery, **settings)` starts a server, and returns its client, whose `stop()` ends it."""
    with contextlib.ExitStack() as stack:

        def start(gallery, inspector=None, port=0, **settings):
            listener = socket.create_server(("127.0.0.1", port))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            app = create_app(gallery, Settings(**settings), inspector)
            server = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None, timeout_keep_alive=PATIENCE))
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            port = listener.getsockname()[1]
            thread.start()

            def stop():
                server.should_exit = True
                thread.join(PATIENCE)

            stack.callback(stop)
            client = stack.enter_context(Client(f"http://127.0.0.1:{port}"))
            client.port, client.stop = port, stop
            return client

        yield start


@pytest.fixture
def launch():
    """`launch(location, *options)` runs `lookalike serve`, and returns its process and its client."""
    with contextlib.ExitStack() as stack:

        def start(location, *arguments, **options):
            command = [sys.executable, "-m", "lookalike", "serve", str(location), "--port", "0", *arguments]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options))
            stack.callback(process.kill)
            said = ""
            for line in process.stderr:
                if url := re.search(r"http://127\.0\.0\.1:\d+", line):
                    return process, stack.enter_context(Client(url.group()))
                said += line
            pytest.fail(said)

        yield start


@pytest.fixture(scope="session")
def objects(pictures):
    """Four photographs each of 20 objects."""
    return list(pictures("objects").values())


@pytest.fixture
def empty(model, tmp_path):
    with Gallery(tmp_path / "parts.db", model=model) as gallery:
        yield gallery


@pytest.fixture
def gallery(empty, objects):
    """Labels "a" to "d", with one example each."""
    empty.add_labelled((label, views[0]) for label, views in zip("abcd", objects, strict=False))
    return empty


@pytest.fixture
def inspector(model):
    return Inspector(model=model)


@pytest.fixture
def client(serve, gallery):
    return serve(gallery)
