"""A real watcher on a real folder. Nothing is timed: a marker file shows that earlier events have been seen."""

import contextlib
import io
import itertools
import os
import queue
import shutil
import threading
from pathlib import Path

import pytest
from PIL import Image

from lookalike import LookalikeError
from lookalike.batch import watching

MARKERS = itertools.count()


def picture(shade, kind="PNG", **options):
    Image.new("L", (32, 32), shade).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


@contextlib.contextmanager
def watched(folder, question=""):
    """Yields a function that gives the names that have come since it was last called."""
    stop, arrived = threading.Event(), queue.Queue()

    def watch():
        try:
            for file in itertools.chain.from_iterable(watching.watch_folder(folder, stop, question)):
                arrived.put(Path(file).relative_to(folder).as_posix())
        except LookalikeError as error:
            arrived.put(error)

    def news():
        names = []
        for _ in range(2):  # the second is written only once the first, and so all before it, has been noticed
            (folder / (marker := f"z-marker-{next(MARKERS)}.png")).write_bytes(picture(0))
            names += iter(lambda: arrived.get(timeout=60), marker)
        return sorted(names)

    news.next = lambda: arrived.get(timeout=60)
    (thread := threading.Thread(target=watch)).start()
    try:
        yield news
    finally:
        stop.set()
        thread.join()


def test_each_file_comes_once_however_it_arrives(tmp_path):
    (folder := tmp_path / "watched").mkdir()
    (folder / "before.png").write_bytes(picture(1))
    (tmp_path / "batch/deep").mkdir(parents=True)
    (tmp_path / "batch/deep/moved in.png").write_bytes(picture(2))
    with watched(folder) as news:
        assert news() == ["before.png"]
        (tmp_path / "batch").rename(folder / "batch")
        (folder / os.fsdecode(b"no suffix \xff")).write_bytes(picture(3))
        for name in ("a.png.part", ".hidden.png"):
            (folder / name).write_bytes(picture(4))
        (folder / "notes.txt").write_text("no picture")
        assert news() == ["batch/deep/moved in.png", os.fsdecode(b"no suffix \xff")]
        (folder / "a.png.part").rename(folder / "a.png")
        assert news() == ["a.png"]
        (folder / "a.png").touch()
        (folder / "a.png").chmod(0o600)
        (folder / "before.png").write_bytes(picture(1, compress_level=0))
        assert news() == []
        (folder / "a.png").write_bytes(picture(5))  # a camera that always saves under one name
        assert news() == ["a.png"]


def test_links_are_followed_as_recognize_follows_them(tmp_path):
    for name in ("watched", "share"):
        (tmp_path / name).mkdir()
    (tmp_path / "share/before.png").write_bytes(picture(1))
    (tmp_path / "watched/line").symlink_to("../share")
    (tmp_path / "share/circle").symlink_to("../watched")
    with watched(tmp_path / "watched") as news:
        assert news() == ["line/before.png"]
        (tmp_path / "share/later.png").write_bytes(picture(2))
        assert news() == ["line/later.png"]


def test_a_restart_answers_only_what_is_new_and_another_question_everything(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.png").write_bytes(picture(1))
    with watched(tmp_path) as news:
        assert news() == ["a.png", "b.png", "c.png"]
    (tmp_path / "b.png").touch()
    for name in "cd":
        (tmp_path / f"{name}.png").write_bytes(picture(2))
    with watched(tmp_path) as news:
        assert news() == ["c.png", "d.png"]
    with watched(tmp_path, "another gallery") as news:
        assert news()[:4] == ["a.png", "b.png", "c.png", "d.png"]


def test_files_that_a_crash_left_unanswered_come_again(tmp_path):
    (tmp_path / "a.png").write_bytes(picture(1))
    for _ in range(2):
        with contextlib.closing(watching.watch_folder(tmp_path, threading.Event())) as bursts:
            assert next(bursts) == [str(tmp_path / "a.png")]


@pytest.mark.parametrize("can_see_writers", [True, False], ids=["on Linux", "elsewhere"])
def test_a_file_comes_only_when_it_is_whole(tmp_path, monkeypatch, write_video, can_see_writers):
    monkeypatch.setattr(watching, "_REST_UNREADABLE", 600)
    if not can_see_writers:
        monkeypatch.setattr(watching, "_is_open_for_writing", lambda file: None)
        monkeypatch.setattr(watching, "_REST_UNSURE", 0.2)
    video = write_video(tmp_path / "whole.mp4", [Image.new("L", (9, 9))] * 3).read_bytes()
    contents = {"a.png": picture(9), "b.jpg": picture(9, "JPEG"), "c.mp4": video}
    (folder := tmp_path / "watched").mkdir()
    with watched(folder) as news, (folder / "held.png").open("wb", buffering=0) as held:
        held.write(picture(7)[:50])
        for name, content in contents.items():
            (folder / name).write_bytes(content[: len(content) // 2])
        assert news() == []
        for name, content in contents.items():
            with (folder / name).open("ab") as stream:
                stream.write(content[len(content) // 2 :])
        assert news() == list(contents)
        held.write(picture(7)[50:])
        if can_see_writers:
            assert news() == []
        held.close()
        assert news.next() == "held.png" and news() == []


def test_a_share_that_shows_every_file_as_open(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "_is_open_for_writing", lambda file: True)
    monkeypatch.setattr(watching, "_REST_UNREADABLE", 0.2)
    with watched(tmp_path) as news:
        assert news() == []
        (tmp_path / "a.png").write_bytes(picture(1))
        assert news() == ["a.png"]
        assert news() == []


def test_a_file_that_stays_damaged_comes_for_its_error_and_a_lost_folder_ends_the_watch(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "_REST_UNREADABLE", 0.2)
    (folder := tmp_path / "watched").mkdir()
    with watched(folder) as news:
        (folder / "half.png").write_bytes(picture(1)[:50])
        assert news.next() == "half.png" and news() == []
        shutil.rmtree(folder)
        assert "is gone" in str(news.next())
