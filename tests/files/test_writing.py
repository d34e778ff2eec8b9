"""The guard on writes."""

import os
import shutil
import stat
from types import SimpleNamespace

import pytest
from PIL import Image

from lookalike.errors import InputError
from lookalike.files import OverwriteError, overwriting, staged, write_file
from lookalike.files.disk import flush


def write_staged(file, content):
    with staged(file) as draft:
        draft.write_bytes(content)


@pytest.mark.parametrize("write", [write_file, write_staged])
def test_only_our_own_unchanged_output_is_replaced_unless_told_to(tmp_path, write):
    ours, copied = tmp_path / "new" / "a.csv", tmp_path / "copied.csv"
    write(ours, b"first")
    write(ours, b"second")
    shutil.copyfile(ours, copied)
    ours.write_bytes(b"edited")
    for file in (ours, copied):
        with pytest.raises(OverwriteError, match="--overwrite"):
            write(file, b"third")
    assert (ours.read_bytes(), copied.read_bytes()) == (b"edited", b"second")
    with overwriting():
        write(ours, b"third")
    assert ours.read_bytes() == b"third" and list(ours.parent.iterdir()) == [ours]


def test_without_a_ledger_writes_go_on_and_only_signed_or_equal_files_are_replaced(tmp_path, monkeypatch):
    write_file(page := tmp_path / "page", b"<signed> 1")
    monkeypatch.setenv("LOOKALIKE_CACHE", str(page / "not a folder"))
    write_file(page, b"<signed> 1")
    with pytest.raises(OverwriteError):
        write_file(page, b"<signed> 2")
    write_file(page, b"<signed> 2", signature=b"<signed>")
    assert page.read_bytes() == b"<signed> 2"


def test_a_signed_file_that_was_edited_stays(tmp_path):
    write_file(page := tmp_path / "page", b"<signed>", signature=b"<signed>")
    page.write_bytes(b"<signed> with my notes")
    with pytest.raises(OverwriteError):
        write_file(page, b"<signed> again", signature=b"<signed>")


def test_a_file_that_is_saved_during_the_write_stays(tmp_path):
    with pytest.raises(OverwriteError), staged(file := tmp_path / "a") as draft:
        draft.write_text("ours")
        file.write_text("the user's")
    assert file.read_text() == "the user's" and list(tmp_path.iterdir()) == [file]


def test_permissions_links_and_pipes_are_kept(tmp_path):
    (private := tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    write_file(tmp_path / "link", b"new")
    assert private.read_text() == "new" and stat.S_IMODE(private.stat().st_mode) == 0o600
    os.mkfifo(tmp_path / "pipe")
    with staged(tmp_path / "pipe") as draft:
        assert draft.is_fifo()
    with pytest.raises(InputError, match="not a folder"):
        write_file(private / "below", b"")


def test_inspect_replaces_its_own_masks_but_none_that_the_user_drew(run, pictures, tmp_path):
    good, part = (files[0] for files in list(pictures("objects").values())[:2])
    words = ["inspect", good, part, "--masks", "masks", "--model", "dinov2-small"]
    run(*words)
    (mask,) = (tmp_path / "masks").iterdir()
    ours = mask.read_bytes()
    run(*words, "--ignore", "0,0,50%,50%")
    assert mask.read_bytes() != ours
    Image.linear_gradient("L").save(mask)
    drawn = mask.read_bytes()
    assert "--overwrite" in run(*words, status=1).stderr and mask.read_bytes() == drawn
    run(*words, "--overwrite")
    assert mask.read_bytes() == ours
    Image.linear_gradient("L").save(mask)
    run(*words, status=1)


def test_macos_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("lookalike.files.disk.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", lambda descriptor, command: calls.append(command))
    (tmp_path / "a").touch()
    flush(tmp_path / "a")
    flush(tmp_path)
    assert calls == [51, 51]
