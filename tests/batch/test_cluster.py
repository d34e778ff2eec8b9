"""A real Dask cluster of two processes, on loopback only."""

import json
import logging
import os
import shutil
import signal
import socket
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster
from PIL import Image

from lookalike import Gallery, LookalikeError, Region
from lookalike import cluster as cluster_module
from lookalike.cluster import ClusterError, ClusterModel
from lookalike.duplicates import find_duplicates
from lookalike.parquet import embed_to_parquet

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "processes": True, "silence_logs": logging.CRITICAL}
LOOPBACK["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its HTTP port, which would be 8787


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as started:
        yield started


@pytest.fixture(scope="module")
def remote(cluster):
    with ClusterModel(cluster.scheduler_address, cache=False) as connected:
        yield connected


@pytest.fixture(scope="module")
def files(pictures):
    return pictures("steel")["scratches"][:40]


def test_every_form_of_picture_gives_the_local_outcome(remote, model, files, monkeypatch):
    monkeypatch.chdir(files[0].parent)  # not the workers' folder
    picture = Image.open(files[1])
    images = [files[0].name, Region(files[0].name, (0, 0, 99, 99)), files[2].read_bytes(), picture, np.array(picture)]
    assert np.array_equal(remote.embed(images), model.embed(images))
    ours, theirs = (list(m.embed_each(["absent.jpg", b"", files[0]], copies=True)) for m in (model, remote))
    assert [str(error) for error in theirs[:2]] == [str(error) for error in ours[:2]]
    assert (theirs[2].digest, theirs[2].copy) == (ours[2].digest, ours[2].copy)


def test_work_in_flight_is_bounded(remote):
    taken = []
    for done, result in enumerate(remote.map(abs, (taken.append(n) or -n for n in range(1500)))):
        assert result == done
        assert len(taken) - done <= 2 * 4 * 32
    assert done == 1499


def test_fewer_frames_are_in_flight_than_paths(remote, monkeypatch):
    monkeypatch.setattr(cluster_module, "_BYTES_IN_A_BATCH", 4 * 10 * 10)
    taken = []
    for done, _ in enumerate(remote.map(bool, (taken.append(1) or Image.new("RGB", (10, 10)) for _ in range(20)))):
        assert len(taken) - done <= 2 * 4


def test_the_commands_give_what_they_give_locally(run, cluster, remote, model, files, tmp_path):
    folder = tmp_path / "in" / "scratch"
    folder.mkdir(parents=True)
    for file in files[:3]:
        shutil.copy(file, folder)
    Image.open(files[0]).resize((120, 120)).rotate(90).save(folder / "small.png")
    options = ["--scheduler", cluster.scheduler_address, "--json"]

    assert run("embed", "in", "--out", "out", *options).rows[0]["added"] == 4
    assert run("add", "parts.db", "in", *options).rows[0]["added"] == 4
    assert Gallery(tmp_path / "parts.db", model=model).search(files[1], top=1)[0].example.path.endswith(files[1].name)
    (row,) = run("duplicates", "in", *options).rows
    assert (row["keep"], row["versions"]) == (f"in/scratch/{files[0].name}", ["in/scratch/small.png"])
    assert find_duplicates(folder, model=remote) == find_duplicates(folder, model=model)


@pytest.mark.parametrize(
    "command", [["recognize"], ["inspect"], ["find"], ["sort", "--into", "out", "--dry-run"]], ids=str
)
def test_questions_asked_on_the_workers_get_the_local_answers(run, cluster, files, write_video, monkeypatch, command):
    for folder, file in (("examples", files[0]), ("new", files[1])):
        Path(folder).mkdir()
        shutil.copy(file, folder)
    write_video("new/belt.mp4", files[:1], size=(200, 200))
    Path("new/empty.jpg").touch()
    command = command if "sort" in command else [*command, "--log", "log.jsonl"]
    local = run(*command, "examples", "new", "--json", status=1).rows
    submitted, submit = [], Client.submit
    monkeypatch.setattr(Client, "submit", lambda *given, **named: submitted.append(1) or submit(*given, **named))
    assert run(*command, "examples", "new", "--json", "--scheduler", cluster.scheduler_address, status=1).rows == local
    assert submitted and sum(not row.get("error") for row in local) == (1 if "sort" in command else 2)
    if "--log" in command:
        lines = [json.loads(line) | {"time": 0, "revision": 0} for line in Path("log.jsonl").read_text().splitlines()]
        assert lines[:3] == lines[3:] and lines[0]["video_time"] == 0 and lines[0]["sha256"]


def test_nothing_listens_or_connects_beyond_loopback(cluster, files, monkeypatch):
    reached, connect = [], socket.socket.connect

    def watched(self, address):
        reached.append(address[0])
        assert address[0] == "127.0.0.1"
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", watched)
    with ClusterModel(cluster.scheduler_address) as model:
        model.embed(files[:1])
    assert set(reached) == {"127.0.0.1"}
    processes = [psutil.Process(), *(psutil.Process(worker.pid) for worker in cluster.workers.values())]
    assert {c.laddr.ip for process in processes for c in process.net_connections() if c.status == "LISTEN"} == {
        "127.0.0.1"
    }


def test_a_file_that_the_workers_cannot_see_stops_the_job(remote, files, tmp_path):
    late = tmp_path / "late.jpg"
    outcomes = remote.embed_each([files[0], late])  # one batch, so the worker has looked before the file appears
    next(outcomes)
    shutil.copy(files[0], late)
    with pytest.raises(ClusterError, match="same path on every machine"):
        next(outcomes)


def test_a_worker_with_another_model_is_refused(cluster, files):
    with ClusterModel(cluster.scheduler_address) as model:
        model._load = (model.reference, "another fingerprint", "cpu", False)
        with pytest.raises(LookalikeError, match="differs from this one"):
            model.embed(files[:1])


def test_a_killed_worker_loses_and_duplicates_nothing(cluster, remote, model, files, tmp_path):
    killed = []

    def kill_a_busy_worker(done, total):
        if done >= 4 and not killed:
            busy = next(worker.address for worker in list(cluster.scheduler.workers.values()) if worker.processing)
            killed.append(next(nanny.pid for nanny in cluster.workers.values() if nanny.worker_address == busy))
            os.kill(killed[0], signal.SIGKILL)

    written = embed_to_parquet(*files, out=tmp_path / "out", model=remote, progress=kill_a_busy_worker)

    assert killed and (written.added, written.errors) == (len(files), ())
    table = pq.read_table(tmp_path / "out")
    assert table["path"].to_pylist() == [str(file) for file in files]
    assert np.array_equal(np.array(table["vector"].to_pylist(), np.float32), model.embed(files))


def test_a_cluster_without_workers_and_then_without_a_scheduler(files, monkeypatch):
    monkeypatch.setattr(cluster_module, "_SECONDS_BETWEEN_POLLS", 0.1)
    monkeypatch.setattr(cluster_module, "_MOST_SECONDS_WITHOUT_WORKERS", 0.2)
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 1)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty, ClusterModel(address := empty.scheduler_address) as model:
        with pytest.raises(ClusterError, match="has no workers"):
            model.embed(files[:1])
        empty.close()
        with pytest.raises(ClusterError, match="once it is back"):
            model.embed(files[:1])
    with pytest.raises(ClusterError, match="No Dask scheduler answers"):
        ClusterModel(address)


@pytest.mark.parametrize("address", ["", "127.0.0.1", "http://127.0.0.1:1"])
def test_a_malformed_address_never_reaches_dask(address, monkeypatch):
    monkeypatch.setattr("distributed.Client", None)
    with pytest.raises(LookalikeError, match="a host and a port"):
        ClusterModel(address)
