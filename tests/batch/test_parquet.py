"""Vectors in Parquet: one row for each file, however the job was interrupted."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

from lookalike import LookalikeError, parquet
from lookalike.images import digest_of
from lookalike.parquet import Written, embed_to_parquet


@pytest.fixture
def files(pictures, tmp_path):
    (tmp_path / "in").mkdir()
    return [shutil.copy(file, tmp_path / "in" / f"{n}.jpg") for n, file in enumerate(pictures("steel")["patches"][:6])]


def assert_holds(out, files, model):
    table = pq.read_table(out).sort_by("path")
    assert table["path"].to_pylist() == [str(file) for file in files]
    assert table["sha256"].to_pylist() == [digest_of(file) for file in files]
    assert np.array_equal(np.array(table["vector"].to_pylist(), np.float32), model.embed(files))


def test_a_second_run_embeds_only_new_and_changed_files(files, pictures, model, tmp_path):
    out = tmp_path / "out"
    assert embed_to_parquet(*files[:4], files[0], out=out, model=model) == Written(4, 0, ())
    assert embed_to_parquet(tmp_path / "in", out=out, model=model) == Written(2, 4, ())
    for number in (0, 4, 5):  # some of one part, and all of the other
        shutil.copy(pictures("steel")["crazing"][number], files[number])
    assert embed_to_parquet(tmp_path / "in", out=out, model=model) == Written(3, 3, ())
    assert embed_to_parquet(tmp_path / "in", out=out, model=model) == Written(0, 6, ())
    assert_holds(out, files, model)


def test_ctrl_c_keeps_what_is_done(files, model, tmp_path):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embed_to_parquet(*files, out=tmp_path / "out", model=model, progress=interrupt)
    assert embed_to_parquet(*files, out=tmp_path / "out", model=model) == Written(4, 2, ())
    assert_holds(tmp_path / "out", files, model)


def test_a_kill_while_a_part_is_written_loses_only_that_part(files, model, tmp_path):
    script = """
import itertools, os, signal, sys
from lookalike import parquet
parquet._SECONDS_PER_PART, parts = 0, itertools.count(1)
parquet.flush = lambda file: next(parts) == 3 and (os.truncate(file, 99), os.kill(os.getpid(), signal.SIGKILL))
parquet.embed_to_parquet("in", out="out")
"""
    model.embed(files)
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert_holds(tmp_path / "out", files[:2], model)
    assert embed_to_parquet(*files, out=tmp_path / "out", model=model) == Written(4, 2, ())
    assert_holds(tmp_path / "out", files, model)


def test_a_name_that_is_not_utf8(files, model, tmp_path):
    odd = files[0].rename(tmp_path / os.fsdecode(b"caf\xe9.jpg"))
    assert embed_to_parquet(odd, out=tmp_path / "out", model=model) == Written(1, 0, ())
    assert embed_to_parquet(odd, out=tmp_path / "out", model=model) == Written(0, 1, ())


def test_a_folder_that_is_not_this_jobs_is_refused_and_left_alone(files, model, tmp_path, monkeypatch):
    out = tmp_path / "out"

    def refused(message, out=out, model=model):
        with pytest.raises(LookalikeError, match=message):
            embed_to_parquet(*files, out=out, model=model)

    embed_to_parquet(*files, out=out, model=model, progress=lambda *_: refused("Another run"))
    refused("another model", model="dinov2-small-fast")
    refused("is a file", out=files[0])
    refused("holds other files", out=tmp_path / "in")
    assert sorted((tmp_path / "in").iterdir()) == files
    with monkeypatch.context() as patch:
        patch.setattr(parquet, "FORMAT_VERSION", 0)
        refused("newer lookalike")
    assert_holds(out, files, model)
    (out / "part-0.parquet").write_text("cut short")
    refused("part-0.parquet is damaged")


def test_the_command_names_an_unreadable_file_and_writes_the_rest(cli, files, model, tmp_path):
    files[5].write_bytes(b"")
    done = cli("embed", "in", "--out", "vectors.parquet", "--json", cwd=tmp_path, status=1)
    assert done.rows == [{"added": 5, "unchanged": 0, "errors": ["in/5.jpg is empty. Save or copy it again."]}]
    assert_holds(tmp_path / "vectors.parquet", files[:5], model)


@pytest.mark.parametrize("name", ["v.npy", "V.CSV", "v.npz"])
def test_a_name_that_promises_another_format_is_refused(run, tmp_path, name):
    assert "Parquet" in run("embed", ".", "--out", name, status=2).stderr
    assert not list(tmp_path.iterdir())
