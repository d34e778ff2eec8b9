"""Moving the copies aside, and putting them back."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from interruptions import killed_at
from picture_files import encoded
from PIL import Image
from typer.testing import CliRunner

from lookalike.batch.journal import JOURNALS, undo
from lookalike.batch.sidecars import Sidecars
from lookalike.cli.app import build_app
from lookalike.duplicates import find_duplicates, move_copies
from lookalike.errors import InputError


@pytest.fixture
def album(photos, tmp_path):
    for name in ("2024/a.jpg", "backup/a.jpg", "backup/2024/a.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(photos[0], tmp_path / name)
    Image.open(photos[0]).resize((200, 150)).save(tmp_path / "small.jpg")
    return tmp_path


def pictures_in(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*.jpg")}


def test_the_command_moves_the_copies_and_undo_brings_them_back(album, monkeypatch, listed):
    def run(*arguments):
        result = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
        assert result.exit_code == 0
        return result

    monkeypatch.chdir(album)
    before = pictures_in(album)
    planned = run("duplicates", ".", "--move-to", "aside", "--dry-run", "--json")
    assert pictures_in(album) == before and not (album / "aside").exists()

    done = run("duplicates", ".", "--move-to", "aside", "--json")
    assert done.stdout == planned.stdout and "lookalike undo aside" in done.stderr
    moves = {member["path"]: member["to"] or member["path"] for member in json.loads(done.stdout)["members"]}
    assert pictures_in(album) == {moves[name]: content for name, content in before.items()}
    assert sorted(moves.values()) == ["2024/a.jpg", "aside/backup/2024/a.jpg", "aside/backup/a.jpg", "aside/small.jpg"]
    assert listed() == {}  # a later search keeps out of the folder

    run("undo", "aside")
    assert pictures_in(album) == before and not (album / "aside").exists()


def test_a_copy_stays_if_it_or_the_kept_file_has_changed(album, search):
    found = search()
    (album / "small.jpg").write_bytes(b"edited meanwhile")
    errors = [placed.error for placed in move_copies(found, album / "aside") if not placed.to]
    assert len(errors) == 1 and "small.jpg has changed" in errors[0]

    undo(album / "aside")
    (album / "2024/a.jpg").unlink()
    before = pictures_in(album)
    assert all("may be the last copy" in placed.error for placed in move_copies(found, album / "aside"))
    assert pictures_in(album) == before


def test_a_copy_takes_its_sidecar_along_but_not_one_that_is_new_or_needed(album, search):
    Image.open(album / "2024/a.jpg").save(album / "2024/a.png")
    for name in ("2024/a.xmp", "backup/a.xmp"):
        (album / name).write_text("5 stars")
    found = search()
    (album / "small.xmp").write_text("rated meanwhile")
    assert [placed.path for placed in move_copies(found, album / "aside") if placed.error] == [str(album / "small.jpg")]
    sidecars = {file.relative_to(album).as_posix() for file in album.rglob("*.xmp")}
    assert sidecars == {"2024/a.xmp", "small.xmp", "aside/2024/a.xmp", "aside/backup/a.xmp"}


FOLDERS = ("photos", "photos/backup")
PHOTOS = [f"{folder}/{name}" for folder in FOLDERS for name in ("a.jpg", "a.png", "A.jpg", "a-2.jpg")]
SIDECARS = [f"{folder}/{name}" for folder in FOLDERS for name in ("a.xmp", "a.jpg.json", "a-2.xmp")]
CONTENTS = [encoded(Image.new("RGB", (8, 8), colour)) for colour in ("red", "blue")]


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and "/." not in str(file)}


def families(folder):
    """What each photo holds, with what its sidecars hold."""
    photos = [file for file in folder.rglob("*") if file.suffix in (".jpg", ".png")]
    return [{photo.read_bytes(), *map(Path.read_bytes, Sidecars().of(photo))} for photo in photos]


@given(
    photos=st.dictionaries(st.sampled_from(PHOTOS), st.sampled_from(CONTENTS), min_size=3),
    sidecars=st.dictionaries(st.sampled_from(SIDECARS), st.sampled_from([b"4 stars", b"5 stars"])),
    linked=st.sets(st.sampled_from(PHOTOS + SIDECARS), max_size=2),
    stops=st.tuples(st.integers(0, 40), st.integers(0, 20)),
)
def test_in_any_tree_deleting_the_copies_would_lose_nothing(no_model, photos, sidecars, linked, stops):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        root, album, aside = Path(scratch), Path(scratch, "photos"), Path(scratch, "aside")
        patch.setattr(os, "fsync", lambda descriptor: None)
        (album / "backup").mkdir(parents=True)
        for name, content in (photos | sidecars).items():
            (root / name).write_bytes(content)
        links = {album / f"link{n}": root / name for n, name in enumerate(sorted(linked & {*photos, *sidecars}))}
        for link, target in links.items():
            link.symlink_to(target)
        before, together, found = files_in(root), families(album), find_duplicates(album, model=no_model)

        def undo_all():
            while any((aside / JOURNALS).glob("0*")):
                assert not any(placed.error for placed in undo(aside))

        was_killed = killed_at(stops[0], lambda: move_copies(found, aside))
        assert all(any(family <= left for left in families(album)) for family in together)
        assert all(link.exists() for link in links)
        if not (was_killed or sidecars or links):
            assert len(files_in(album)) == len(set(photos.values()))
        killed_at(stops[1], undo_all)
        undo_all()
        assert files_in(root) == before


def test_a_file_that_is_better_than_its_reference_stays(album, search):
    found = search(album / "2024", against=album / "small.jpg")
    assert len(found.groups) == 1 and move_copies(found, album / "aside") == []


def test_copies_are_not_moved_among_other_files(album, search):
    with pytest.raises(InputError, match="new or empty folder"):
        move_copies(search(), album / "backup")
