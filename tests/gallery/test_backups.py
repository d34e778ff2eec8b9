"""A backup notices damage, and neither it nor a report leaves anything behind when it fails."""

import os
import sqlite3
import subprocess
import sys
import time

import pytest

from lookalike import Gallery
from lookalike.errors import GalleryError

PAGE = 4096


@pytest.fixture
def file(model, folder, tmp_path):
    (tmp_path / "kept").mkdir()
    with Gallery(tmp_path / "kept/parts.db", model=model) as gallery:
        gallery.add_folder(folder)
    return tmp_path / "kept/parts.db"


def everything(file):
    with Gallery(file) as gallery:
        examples = gallery.examples()
        return examples, gallery.vectors(examples).tobytes(), [gallery.picture(example.id) for example in examples]


def test_a_file_cut_short_is_called_damaged_and_what_is_lost_is_named(file):
    os.truncate(file, file.stat().st_size - 1000)
    with pytest.raises(GalleryError, match=r'(?s)damaged: its last 1,000 bytes.*example \d of "scratches", from .*jpg'):
        Gallery(file).backup(file.with_name("copy.db"))
    assert list(file.parent.iterdir()) == [file]


def test_no_zeroed_page_goes_unnoticed(file):
    content, whole, refused = file.read_bytes(), everything(file), 0
    for start in range(0, len(content), PAGE):
        file.write_bytes(content[:start] + bytes(PAGE) + content[start + PAGE :])
        try:
            with Gallery(file) as gallery:
                gallery.backup(file.with_name(f"{start}.db"))
        except GalleryError as error:
            assert "damaged" in str(error) or not start
            refused += 1
        else:
            assert everything(file.with_name(f"{start}.db")) == whole
    assert refused > 20


def test_a_file_is_copied_with_tables_that_users_added(file):
    with sqlite3.connect(file) as connection:
        connection.execute("CREATE TABLE orders AS SELECT 7 AS number")
    Gallery(file).backup(file.with_name("copy.db"))
    assert sqlite3.connect(file.with_name("copy.db")).execute("SELECT * FROM orders").fetchall() == [(7,)]


FAILING = """
import os, resource, sys, lookalike
from lookalike.reports.page import write_page
from lookalike.collection.stores.sqlite import SqliteStore
gallery, limits = lookalike.Gallery("parts.db"), resource.getrlimit(resource.RLIMIT_FSIZE)
for room, write in [(0, gallery.backup), (70_000, gallery.backup), (100, lambda to: write_page(to, "page.html"))]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        write("mine.html")
    except lookalike.LookalikeError as error:
        print(error, os.listdir(), flush=True)
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
copy = SqliteStore.copy_from
SqliteStore.copy_from = lambda *stores: (copy(*stores), os.kill(os.getpid(), 9))
gallery.backup("copy.db")
"""


def test_a_full_disk_or_a_kill_leaves_nothing_and_messages_name_the_users_path(file):
    done = subprocess.run([sys.executable, "-Bc", FAILING], cwd=file.parent, capture_output=True, text=True)
    assert done.returncode == -9, done.stderr
    messages = done.stdout.splitlines()
    assert len(messages) == 3 and all(m.startswith("mine.html cannot") and m.endswith("['parts.db']") for m in messages)
    deadline = time.monotonic() + 120
    while list(file.parent.iterdir()) != [file]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
