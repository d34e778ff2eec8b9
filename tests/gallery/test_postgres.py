"""PostgreSQL as it is really run: behind a pooler, with stricter defaults, and with other writers."""

import contextlib
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psycopg
import pytest

from lookalike import Gallery, Region
from lookalike.collection.stores import ModelStamp, NewPicture, open_store
from lookalike.errors import ConnectionLostError, GalleryError

MODEL = Path(__file__).parents[1] / "formats" / "model-1"
PICTURE = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)


def test_pgbouncer_in_transaction_mode_works_and_nothing_leaks(postgres, tmp_path):
    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install pgbouncer")
    with postgres.pooled(program, postgres.new_database()) as url, psycopg.connect(url, autocommit=True) as other:
        look = "SELECT pg_backend_pid(), current_setting('search_path'), (SELECT count(*) FROM pg_prepared_statements)"
        before, galleries = other.execute(look).fetchall(), [Gallery(url, model=MODEL) for _ in range(2)]
        for number in range(12):  # past the five runs after which psycopg would prepare a statement
            region = Region(PICTURE, (number, 0, 32, 32 - number))
            galleries[number % 2].add(f"part {number}", region)
            assert galleries[1 - number % 2].search(region)[0].label == f"part {number}"
        galleries[0].backup(tmp_path / "copy.db")
        assert other.execute(look).fetchall() == before
    assert len(Gallery(tmp_path / "copy.db").labels()) == 12


@pytest.mark.parametrize("isolation", ["repeatable read", "serializable"])
def test_a_writer_that_waited_sees_the_one_before_it_under_any_default_isolation(postgres, isolation):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as admin, ThreadPoolExecutor(1) as pool:
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_isolation = '{isolation}'")
        first, second = Gallery(url, model=MODEL), Gallery(url, model=MODEL)
        with first._store.transaction(write=True):
            first.add("nut", PICTURE)
            waiting = pool.submit(second.add, "nut", PICTURE)
            while not (waiting.done() or admin.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall()):
                time.sleep(0.02)
        assert waiting.result().unchanged == 1


def test_a_vector_that_pgvector_cannot_hold_names_the_limit(postgres):
    store, model = open_store(postgres.new_database(), create=True), ModelStamp("wide", "0")
    with pytest.raises(GalleryError, match=r"16,001 numbers.*limit is 16,000") as caught:
        store.insert("example", [NewPicture("nut", "a", np.ones(16_001, np.float32))], model)
    assert not isinstance(caught.value, ConnectionLostError)
    store.insert("example", [NewPicture("nut", "b", np.ones(16_000, np.float32))], model)
    assert store.label_counts() == {"nut": 1}


def test_a_restart_in_the_middle_of_a_read_is_waited_out(postgres):
    url = postgres.new_database()
    gallery = Gallery(url, model=MODEL)
    gallery.add("part", PICTURE)
    with contextlib.closing(psycopg.connect(url)) as blocker, ThreadPoolExecutor(1) as pool:
        blocker.execute("LOCK TABLE lookalike.settings")
        adding = pool.submit(gallery.add, "other", PICTURE[::-1].copy())
        while not blocker.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall():
            time.sleep(0.01)
        postgres.control("restart")
        adding.result()
    assert gallery.labels() == {"other": 1, "part": 1}
