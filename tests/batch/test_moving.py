"""Moves with a journal: whatever happens, every file is whole somewhere, and one call puts them all back."""

import errno
import hashlib
import itertools
import os
import resource
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from interruptions import in_a_child, killed_at

from lookalike import LookalikeError
from lookalike.batch.journal import JOURNALS, holds_copies, undo
from lookalike.batch.placing import Placement, place_files
from lookalike.batch.sidecars import Sidecars
from lookalike.files import OverwriteError, transfers, write_file
from lookalike.files.disk import sha256_of


def tree(folder):
    """Every file with its content and time, and every folder."""
    return {
        path.relative_to(folder): (path.read_bytes(), path.stat().st_mtime_ns) if path.is_file() else None
        for path in folder.rglob("*")
    }


def files_in(folder):
    return {path: file for path, file in tree(folder).items() if file and "/." not in f"/{path}"}


def plan(pile, folder="kind"):
    files = sorted(file for file in pile.rglob("*") if file.is_file() and not file.name.startswith("."))
    return [Placement(file, Path(folder), hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]


def place(placements, folder, **options):
    return list(place_files(placements, folder, **options))


@pytest.fixture
def pile(tmp_path):
    for number, name in enumerate(["a.jpg", "deep/a.jpg", "deep/A.JPG", os.fsdecode(b"not utf-8 \xff.jpg")], 1):
        file = tmp_path / "pile" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bytes([number]) * 3000 * number)
    return tmp_path / "pile"


@pytest.fixture(params=["one drive", "two drives"])
def drives(request, monkeypatch):
    """With two, a rename from one folder to another fails as the system's does."""
    if request.param == "two drives":
        monkeypatch.setattr(Path, "rename", rename_within_a_drive)


def rename_within_a_drive(source, target):
    if source.parent != target.parent:
        raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
    os.rename(source, target)  # noqa: PTH104


@pytest.fixture
def small_pile(pile, monkeypatch):
    """Two files, and no waiting for the disk, which outlives a killed process anyway."""
    shutil.rmtree(pile / "deep")
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return pile


def visible(folder):
    return {file.read_bytes() for file in folder.rglob("*") if file.is_file() and "/." not in str(file)}


def test_names_never_collide_and_undo_restores_everything(pile, tmp_path, drives):
    out = tmp_path / "out"
    (out / "kind").mkdir(parents=True)
    (out / "kind/a.jpg").write_bytes(b"the user's")
    before = tree(tmp_path)
    promised = place(plan(pile), out, dry_run=True)
    assert tree(tmp_path) == before
    assert place(plan(pile), out) == promised
    assert [Path(placed.to).name for placed in promised[:3]] == ["a-2.jpg", "A-3.JPG", "a-4.jpg"]
    assert not plan(pile) and (out / "kind/a.jpg").read_bytes() == b"the user's"
    foretold = undo(out, dry_run=True)
    assert undo(out) == foretold and len(foretold) == 4
    assert tree(tmp_path) == before
    with pytest.raises(LookalikeError, match="nothing to undo"):
        undo(out)


@pytest.mark.parametrize("is_run_again", [False, True])
def test_a_kill_at_any_step_of_a_move_loses_nothing(small_pile, tmp_path, drives, is_run_again):
    pile = small_pile
    before, contents, out = tree(pile), visible(pile), tmp_path / "out"
    for step in itertools.count():
        if not killed_at(step, lambda: place(plan(pile), out)):
            break
        assert visible(tmp_path) == contents
        if is_run_again:
            assert not any(placed.error for placed in place(plan(pile), out)) and not plan(pile)
        if any((out / JOURNALS).glob("0*")):
            assert not any(placed.error for placed in undo(out))
        assert tree(pile) == before and not visible(out)
        shutil.rmtree(out, ignore_errors=True)
    assert step > 10


def test_a_kill_at_any_step_of_an_undo_loses_nothing(small_pile, tmp_path, drives):
    pile = small_pile
    before, contents, out = tree(pile), visible(pile), tmp_path / "out"
    for step in itertools.count():
        place(plan(pile), out)
        if not killed_at(step, lambda: undo(out)):
            break
        assert visible(tmp_path) == contents
        if any((out / JOURNALS).glob("0*")):
            assert not any(placed.error for placed in undo(out))
        assert tree(pile) == before and not visible(out)
    assert step > 10


@pytest.mark.parametrize("drives", ["two drives"], indirect=True)
@pytest.mark.parametrize(("room", "moved"), [(100, 0), (7000, 1)], ids=["for no journal", "for small files"])
def test_a_full_disk_stops_the_run_and_leaves_no_part_of_a_file(pile, tmp_path, drives, room, moved):
    before, contents, out = tree(pile), visible(pile), tmp_path / "out"

    def fill():
        sys.dont_write_bytecode = True  # an import under the limit could leave it truncated
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(LookalikeError, match="disk is full"):
            place(plan(pile), out)

    assert not in_a_child(fill)
    assert visible(tmp_path) == contents and len(visible(out)) == moved
    assert not list(tmp_path.rglob(transfers.PARTIAL))
    if moved:
        undo(out)
    assert tree(pile) == before


@pytest.mark.parametrize("action", ["copy", "link", "move"])
def test_a_file_that_changed_since_it_was_compared_stays(pile, tmp_path, drives, action):
    placements = plan(pile)
    changed, status = placements[0].source, placements[0].source.stat()
    changed.write_bytes(b"x" * status.st_size)
    os.utime(changed, ns=(status.st_atime_ns, status.st_mtime_ns))
    placements[1].source.unlink()
    results = place(placements, tmp_path / "out", action=action)
    assert [placed.to is None for placed in results] == [True, True, False, False]
    assert "has changed" in results[0].error and changed.exists()
    assert len(visible(tmp_path / "out")) == 2


def test_a_copy_stays_when_the_kept_file_has_changed_or_is_a_link_to_it(pile, tmp_path):
    first, second, *_ = plan(pile)
    (link := tmp_path / "link.jpg").symlink_to(first.source)
    for kept in [(second.source, "another digest"), (link, first.sha256), (tmp_path / "gone.jpg", first.sha256)]:
        (placed,) = place([Placement(first.source, first.into, first.sha256, kept=dict([kept]))], tmp_path / "out")
        assert "last copy" in placed.error and first.source.exists()


def test_a_folder_holds_copies_from_their_move_until_its_undoing(pile, tmp_path):
    first, second, third, _ = plan(pile)
    place([third], out := tmp_path / "out")
    assert not holds_copies(out) and not holds_copies(pile)
    place([Placement(first.source, first.into, first.sha256, kept={second.source: second.sha256})], out)
    assert holds_copies(out)
    undo(out)
    assert not holds_copies(out)


@pytest.mark.parametrize("action", ["copy", "link"])
def test_a_second_run_adds_nothing(pile, tmp_path, action):
    first = place(plan(pile), tmp_path / "out", action=action)
    after = tree(tmp_path)
    assert place(plan(pile), tmp_path / "out", action=action) == first
    assert tree(tmp_path) == after and len(tree(tmp_path / "out")) == 5


def test_undo_overwrites_nothing_follows_a_renamed_folder_and_can_be_repeated(pile, tmp_path):
    before, out = tree(pile), tmp_path / "out"
    first, *others = plan(pile)
    place([first], out)
    place([Placement(p.source, Path("group"), p.sha256) for p in others], out)
    (out / "group").rename(out / "named")
    assert [placed.error for placed in undo(out)] == [None] * 3
    first.source.write_bytes(b"new")
    (blocked,) = undo(out)
    assert "would overwrite" in blocked.error and first.source.read_bytes() == b"new"
    first.source.unlink()
    undo(out)
    assert tree(pile) == before


def test_an_edited_photo_stays_with_its_sidecars_and_blocks_no_earlier_run(tmp_path):
    out = tmp_path / "out"
    for day, names in (("monday", ["a"]), ("tuesday", ["b", "c"])):
        for name in names:
            for suffix in (".jpg", ".xmp"):
                write_file(tmp_path / day / (name + suffix), (name + suffix).encode())
        place(plan_photos(tmp_path / day, {}), out)
    for name in ("b.jpg", "c.xmp"):
        (out / "kind" / name).write_text("edited")
    assert [placed.error is None for placed in undo(out)] == [False, True, True]
    assert (tmp_path / "tuesday/c.xmp").read_text() == "edited" and not list(tmp_path.glob("monday/*"))
    assert "has changed" in undo(out)[0].error and len(list(tmp_path.glob("monday/*"))) == 2
    assert sorted(file.name for file in out.glob("kind/*")) == ["b.jpg", "b.xmp"]
    (out / "kind/b.jpg").write_text("b.jpg")
    assert [placed.error for placed in undo(out)] == [None, None] and not visible(out)


def test_a_journal_of_format_1_is_undone(tmp_path):
    journal = (Path(__file__).parent.parent / "formats/journal-1.jsonl").read_text()
    write_file(tmp_path / "out" / JOURNALS / "000001.jsonl", journal.replace("/home/ana", str(tmp_path)).encode())
    write_file(tmp_path / "out/kind/a.jpg", b"a.jpg")
    write_file(tmp_path / "out/kind/a-2.jpg", b"deep/a.jpg")
    assert [placed.error for placed in undo(tmp_path / "out")] == [None, None]
    assert all((tmp_path / "pile" / name).read_text() == name for name in ("a.jpg", "deep/a.jpg"))
    assert not (tmp_path / "out").exists()


def test_which_files_are_a_photos_sidecars(tmp_path):
    own = ["a.jpg.json", "a.JPG.pp3", "a.jpg.supplemental-metadata.json"]
    shared = ["a.xmp", "a.NEF", "a.NEF.xmp"]
    others = ["a.jpg", "a.png", "a.png.xmp", "a.1.jpg", "a.1.txt", "ab.xmp", "a(1).jpg", "a.jpg(1).json", "IMG_O7.AAE"]
    for name in (*own, *shared, *others, "b.MP", "c_HEVC.MOV"):
        (tmp_path / name).touch()

    def of(name):
        return {file.name: is_shared for file, is_shared in Sidecars().of(tmp_path / name).items()}

    assert of("a.jpg") == dict.fromkeys(own, False) | dict.fromkeys(shared, True)
    assert [list(of(name)) for name in ("a(1).jpg", "IMG_7.HEIC")] == [["a.jpg(1).json"], ["IMG_O7.AAE"]]
    assert [list(of(name)) for name in ("b.MP.jpg", "c.HEIC")] == [["b.MP"], ["c_HEVC.MOV"]]


@pytest.mark.parametrize(
    ("photo", "other", "stays"),
    [
        ("train/a.jpg", "train.json", True),
        ("images/a.jpg", "result.json", True),
        ("a.jpg", "nuts.json", True),
        ("img/a.jpg", "ann/a.jpg.json", True),
        ("train/a.jpg", "train_masks/a.png", True),
        ("obj_train_data/a.jpg", "obj.data", True),
        ("train/a.jpg", "train/metadata.csv", True),
        ("holiday/a.jpg", "nuts.json", False),
    ],
)
def test_a_photo_that_annotations_name_stays(tmp_path, photo, other, stays):
    for file in (source := tmp_path / "set" / photo, tmp_path / "set" / other):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text('{"info": {}, "images": [{"id": 1, "file_name": "a.jpg"}]}')
    (placed,) = place_files([Placement(source, Path(), sha256_of(source))], tmp_path / "out")
    assert source.exists() == ("annotated data set" in (placed.as_dict()["error"] or "")) == stays


PHOTOS = [f"{folder}/{name}" for folder in ("pile", "pile/x") for name in ("a.jpg", "a.png", "A.jpg", "a-2.jpg")]
SIDECARS = [f"{folder}/{name}" for folder in ("pile", "pile/x", "out/one") for name in ("a.xmp", "a.jpg.json", "a.dng")]
OTHERS = ["out/one/a.jpg", "out/two/a-2.png", "pile/my.photoslibrary/a.jpg", "out/report.html"]


def plan_photos(pile, labels):
    sidecars, photos = Sidecars(), sorted(file for file in pile.rglob("*") if file.suffix in (".jpg", ".png"))
    return [
        Placement(photo, Path(label), sha256_of(photo), sidecars.of(photo))
        for photo in photos
        for label in sorted(labels.get(photo, ["kind"]))
    ]


def families(folder):
    """What each photo that lies anywhere holds, with what its sidecars hold."""
    photos = [file for file in folder.rglob("*") if file.suffix in (".jpg", ".png") and not file.is_symlink()]
    return {(photo.read_bytes(), frozenset(map(Path.read_bytes, Sidecars().of(photo)))) for photo in photos}


@settings(max_examples=50)
@given(
    labels=st.dictionaries(st.sampled_from(PHOTOS), st.sets(st.sampled_from(["one", "two"]), min_size=1), min_size=1),
    others=st.sets(st.sampled_from(SIDECARS + OTHERS)),
    linked=st.sets(st.sampled_from(PHOTOS + SIDECARS), max_size=2),
    stops=st.tuples(st.integers(0, 80), st.integers(0, 40)),
    is_run_again=st.booleans(),
    has_two_drives=st.booleans(),
)
def test_any_tree_survives_moves_writes_and_interruptions(labels, others, linked, stops, is_run_again, has_two_drives):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        root, pile, out = Path(scratch), Path(scratch, "pile"), Path(scratch, "out")
        patch.setattr(os, "fsync", lambda descriptor: None)
        for name in (*labels, *others):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(name)
        for number, name in enumerate(sorted(linked & {*labels, *others})):
            (pile / f"link{number}").symlink_to(os.path.relpath(root / name, pile))
        before, together = files_in(root), families(root)
        if has_two_drives:
            patch.setattr(Path, "rename", rename_within_a_drive)

        def move():
            place(plan_photos(pile, {root / name: some for name, some in labels.items()}), out, searched=[pile])

        def undo_all():
            while any((out / JOURNALS).glob("0*")):
                assert not any(placed.error for placed in undo(out))

        def check_nothing_is_lost_or_broken():
            assert visible(root) == {content for content, _ in before.values()}
            assert all(link.exists() for link in pile.glob("link*"))
            assert files_in(root).keys() >= {name for name in before if name.parts[0] == "out" or "my." in str(name)}

        was_killed = killed_at(stops[0], move)
        check_nothing_is_lost_or_broken()
        assert families(root) == together
        if is_run_again:
            move()
            was_killed = False
            assert families(root) == together
        if not (was_killed or linked):
            assert not [name for name in labels if (root / name).exists()]
        for file in files_in(root):
            with pytest.raises(OverwriteError):
                write_file(root / file, b"output")
        killed_at(stops[1], undo_all)
        check_nothing_is_lost_or_broken()
        undo_all()
        assert files_in(root) == before


def test_nothing_is_put_outside_the_folder(pile, tmp_path):
    out = tmp_path / "out"
    (tmp_path / "elsewhere").mkdir()
    out.mkdir()
    (out / "kind").symlink_to(tmp_path / "elsewhere")
    assert all("out of" in placed.error for placed in place(plan(pile), out))
    with pytest.raises(LookalikeError, match="does not lie below"):
        place(plan(pile, "../elsewhere"), out)
    assert not tree(tmp_path / "elsewhere")


def test_a_second_run_at_once_and_a_newer_or_damaged_journal_are_refused(pile, tmp_path):
    out = tmp_path / "out"
    running = place_files(plan(pile), out)
    next(running)
    with pytest.raises(LookalikeError, match="Another run"):
        undo(out)
    list(running)
    (journal,) = (out / JOURNALS).iterdir()
    text = journal.read_text()
    for old, new, cause in [('version": 2', 'version": 3', "newer"), ("kind/", "../", "damaged"), ("}", "", "damaged")]:
        journal.write_text(text.replace(old, new))
        with pytest.raises(LookalikeError, match=cause):
            undo(out)
