"""Moving the copies aside, and putting them back."""

import json
import shutil

import pytest
from PIL import Image
from typer.testing import CliRunner

from lookalike.batch.journal import undo
from lookalike.cli.app import build_app
from lookalike.duplicates import move_copies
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


def test_a_file_that_is_better_than_its_reference_stays(album, search):
    found = search(album / "2024", against=album / "small.jpg")
    assert len(found.groups) == 1 and move_copies(found, album / "aside") == []


def test_copies_are_not_moved_among_other_files(album, search):
    with pytest.raises(InputError, match="new or empty folder"):
        move_copies(search(), album / "backup")
