"""`lookalike serve` as a process, beside the other commands."""

import os
import shutil
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

from lookalike import Gallery, LookalikeError
from lookalike.server import running
from lookalike.server.settings import Settings


def test_the_server_and_the_command_line_agree(launch, run, gallery, objects, tmp_path):
    file, query, other = tmp_path / "parts.db", Path(shutil.copy(objects[4][1], tmp_path)), objects[4][2]
    process, client = launch(file, "--log", str(tmp_path / "log.jsonl"))
    assert client.upload("/v1/recognize", file=query).json()["label"] != "e"

    (printed,) = run("add", file, objects[4][0], "--label", "e", "--json").rows
    answer = client.upload("/v1/recognize", file=query).json()
    assert answer["candidates"][0]["label"] == "e"

    added = client.upload("/v1/examples", label="f", file=objects[5][0]).json()
    assert added == printed | {"examples": added["examples"]}
    same_questions = {
        ("recognize", file, query.name): [client.upload("/v1/recognize", file=query).json()],
        ("search", file, query): client.upload("/v1/search", file=query).json(),
        ("verify", query, other, "--gallery", file): [client.upload("/v1/verify", file=query, other=other).json()],
        ("calibrate", file): [client.get("/v1/threshold").json()],
        ("list", file): client.get("/v1/labels").json(),
    }
    for arguments, answers in same_questions.items():
        assert run(*arguments, "--json").rows == answers

    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert len((tmp_path / "log.jsonl").read_text().splitlines()) == 4  # three recognitions and a verification


def test_every_acknowledged_add_survives_kill_9(launch, objects, model, tmp_path):
    file, token = tmp_path / "new.db", "a-token-from-the-environment"
    process, client = launch(file, "--model", model.reference, env=os.environ | {"LOOKALIKE_TOKEN": token})
    assert client.get("/v1/labels").status_code == 401
    acknowledged, counting = {}, threading.Lock()

    def add(picture):
        with type(client)(client.url) as own:
            try:
                answer = own.upload("/v1/examples", {"Authorization": f"Bearer {token}"}, label="x", file=picture)
            except requests.RequestException:
                return
        with counting:
            acknowledged[answer.json()["examples"][0]["id"]] = picture.name
            if len(acknowledged) == 10:
                process.kill()  # with other adds still under way

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, [picture for views in objects for picture in views]))
    assert process.wait() == -signal.SIGKILL
    assert 10 <= len(acknowledged) < 80
    with Gallery(file, model=model) as gallery:
        assert acknowledged.items() <= {example.id: example.path for example in gallery.examples()}.items()
        assert all(gallery.picture(example.id) for example in gallery.examples())


def test_an_inspector_is_served_beside_its_gallery_or_a_gallery_beside_it(run, inspector, monkeypatch, tmp_path):
    served = []
    monkeypatch.setattr(running, "serve", lambda gallery, *_, inspector, **__: served.append(f"{gallery} {inspector}"))
    inspector.configure(any_angle=True)
    inspector.backup(tmp_path / "line.db")
    for arguments in (["parts.db"], ["parts.db", "--inspector", "line.db"], ["line.db"]):
        run("serve", *arguments)
    assert served == [
        "<Gallery parts.db> <Inspector parts.inspector.db>",
        "<Gallery parts.db> <Inspector line.db>",
        "<Gallery line.gallery.db> <Inspector line.db>",
    ]
    assert [file.name for file in tmp_path.iterdir()] == ["line.db"]


def test_a_busy_port_is_explained(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("serve", tmp_path / "new.db", "--port", taken.getsockname()[1], status=2)
    assert "another --port" in done.stderr
    assert not (tmp_path / "new.db").exists()


def test_a_proxy_name_without_a_token_is_refused(run, tmp_path):
    done = run("serve", tmp_path / "new.db", "--port", 0, "--allow-host", "parts.example", status=2)
    assert "LOOKALIKE_TOKEN" in done.stderr


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(LookalikeError, match=r"pip install .*\[server\]"):
        running.serve(Gallery(), Settings(), 0, print)
