"""Real kills, real restarts, real limits on the disk, and real processes writing at once."""

import contextlib
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lookalike import Gallery
from lookalike.errors import GalleryError

# Adds vectors in batches of 20, and prints each batch's number once it is acknowledged.
WRITER = """
import sys, numpy as np, lookalike
gallery, name = lookalike.Gallery(sys.argv[1]), sys.argv[2]
for batch in range(int(sys.argv[3])):
    gallery.add_vectors([f"{name} {batch}"] * 20, np.random.default_rng(batch).normal(size=(20, 1152)))
    print(batch, flush=True)
"""


def writer(location, name, batches):
    command = [sys.executable, "-c", WRITER, location, name, str(batches)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def assert_whole(location, names, batches):
    gallery = Gallery(location)
    assert gallery.labels() == {f"{name} {batch}": 20 for name in names for batch in range(batches)}
    assert np.isfinite(gallery.vectors(gallery.examples())).all()


def test_kill_9_loses_nothing_acknowledged_and_a_rerun_finishes(location):
    with writer(location, "a", 10_000) as process:
        for _ in range(5):
            process.stdout.readline()
        process.kill()
        acknowledged = 5 + len(process.stdout.readlines())
    assert process.returncode == -signal.SIGKILL
    stored = len(Gallery(location).labels())
    assert stored - acknowledged in (0, 1)
    assert_whole(location, "a", stored)
    with writer(location, "a", stored + 3) as rerun:
        rerun.communicate()
    assert_whole(location, "a", stored + 3)


def test_several_writers_create_and_fill_one_gallery(location):
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(writer(location, name, 15)) for name in "abc"]
        assert [process.wait() for process in processes] == [0, 0, 0]
    assert_whole(location, "abc", 15)


def test_threads_share_one_gallery(location, model, steel):
    gallery = Gallery(location, model=model)

    def teach_and_ask(label):
        gallery.add(label, steel[label][0])
        return gallery.recognize(steel[label][0]).candidates[0].label

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(teach_and_ask, steel)) == list(steel)


def test_a_full_disk_is_explained_and_a_rerun_finishes(cli, model, folder, steel, tmp_path):
    file, more = tmp_path / "parts.db", steel["inclusion"][:12]
    Gallery(file, model=model).add_folder(folder)
    model.embed(more)
    room = file.stat().st_size + 30_000

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "full" in cli("add", file, *more, "--label", "inclusion", status=2, preexec_fn=limit_file_size).stderr
    assert Gallery(file).labels()["patches"] == 2
    cli("add", file, *more, "--label", "inclusion")
    assert Gallery(file).labels() == {"crazing": 2, "inclusion": 12, "patches": 2, "scratches": 2}


def test_a_database_restart_during_an_add_loses_and_duplicates_nothing(postgres):
    url = postgres.new_database()
    with writer(url, "a", 150) as process:
        process.stdout.readline()
        postgres.control("restart")
        process.communicate()
    assert process.returncode == 0
    assert_whole(url, "a", 150)


def test_a_gallery_is_copied_to_postgres_and_back(cli, postgres, model, folder, steel, tmp_path):
    url, original = postgres.new_database(), Gallery(tmp_path / "parts.db", model=model)
    original.add_folder(folder)
    original.remove_example(6)
    cli("backup", tmp_path / "parts.db", url)
    Gallery(url).backup(tmp_path / "back.db")
    for copy in (Gallery(url), Gallery(tmp_path / "back.db")):
        assert copy.recognize(steel["patches"][8]) == original.recognize(steel["patches"][8])
        assert copy.add("new", steel["patches"][8]).added[0].id == 7
    with pytest.raises(GalleryError, match="already holds"):
        original.backup(url)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://tester:wrong-hunter2@127.0.0.1:{port}/postgres",
        "postgresql://tester:s3cret-word@127.0.0.1:{port}/postgres",
        "postgresql://127.0.0.1:{port}/absent?user=tester&password=s3cret-word",
        "postgresql://tester:hunter2%zz@127.0.0.1:{port}/postgres",
        "postgresql://tester:x@hunter2@127.0.0.1:{port}/postgres",
        "postgresql://tester:hunter2/x@127.0.0.1:{port}/postgres",
    ],
)
def test_passwords_stay_out_of_messages(postgres, url):
    with pytest.raises(GalleryError) as caught:
        Gallery(url.format(port=postgres.port), create=False)
    assert "hunter2" not in str(caught.value) and "s3cret" not in str(caught.value)
    assert caught.value.__cause__ is None


def test_ctrl_c_ends_the_wait_for_another_writer_and_the_gallery_still_works(location, model, steel):
    holder, waiter = Gallery(location, model=model), Gallery(location, model=model)
    holder.add("patches", steel["patches"][0])
    with holder._store.transaction(write=True), pytest.raises(KeyboardInterrupt):
        threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        waiter.rename("patches", "never")
    waiter.rename("patches", "spots")
    assert holder.labels() == {"spots": 1}


def test_a_commit_is_flushed_through_the_drives_cache(tmp_path, model, steel):
    gallery = Gallery(tmp_path / "parts.db", model=model)
    gallery.add("patches", steel["patches"][0])
    assert [gallery._store.execute(f"PRAGMA {name}") for name in ("fullfsync", "synchronous")] == [[(1,)], [(3,)]]
