import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from lookalike import Gallery
from lookalike.batch.filing import file_sorted, label_folders
from lookalike.batch.grouping import group_vectors
from lookalike.batch.journal import undo
from lookalike.batch.sorting import Sorted, group_unknown, sort_pictures
from lookalike.core import neighbours
from lookalike.files.disk import sha256_of
from lookalike.files.names import folded
from lookalike.images import is_clutter


@pytest.fixture(scope="module")
def objects(pictures):
    """Four photos each of eight things."""
    return list(pictures("objects").values())[:8]


@pytest.fixture(scope="module")
def vectors(objects, model):
    return np.stack([model.embed(photos) for photos in objects])


@pytest.fixture
def pile(objects, tmp_path):
    """Things a and b are in examples/. pile/ holds more photos of them, and of c and d."""
    for folder in ("examples", "pile"):
        (tmp_path / folder).mkdir()
    for name, photos in zip("abcd", objects[::2], strict=True):
        if name in "ab":
            shutil.copy(photos[0], tmp_path / "examples" / f"{name}.jpg")
        for number in (1, 2, 3):
            shutil.copy(photos[number], tmp_path / "pile" / f"{name}{number}.jpg")
    return tmp_path / "pile"


def listing(folder):
    """Each visible folder's files, as "a1 a2"."""
    folders = sorted(path for path in Path(folder).iterdir() if path.is_dir() and not is_clutter(path.name))
    return {path.name: " ".join(sorted(file.stem for file in path.iterdir())) for path in folders}


SORTED = {"a": "a1 a2 a3", "b": "b1 b2 b3", "unknown-001": "c1 c2 c3", "unknown-002": "d1 d2 d3"}


def test_a_pile_is_copied_under_its_labels_and_into_groups_once(run, pile):
    (pile / "empty.jpg").touch()
    command = ["sort", "examples", "pile", "--into", "pile/sorted", "--json"]
    promised = run(*command, "--dry-run", status=1).rows
    assert not Path("pile/sorted").exists()
    for _ in range(2):
        assert run(*command, status=1).rows == promised
        assert listing("pile/sorted") == SORTED
    *filed, unreadable = promised
    assert [row["label"] for row in filed[::3]] == ["a", "b", None, None]
    assert all(Path(row["to"]).read_bytes() == Path(row["path"]).read_bytes() for row in filed)
    assert unreadable["to"] is None and "empty" in unreadable["error"]


def test_a_move_in_place_is_undone_after_a_group_has_been_named(run, pile):
    before = {file: file.read_bytes() for file in pile.iterdir()}
    assert "lookalike undo pile" in run("sort", "examples", "pile", "--into", "pile", "--move").stderr
    assert listing(pile) == SORTED and not list(pile.glob("*.jpg"))
    (pile / "unknown-001").rename(pile / "c")
    assert "12 files put back" in run("undo", "pile").stderr
    (pile / "c").rmdir()
    assert {file: file.read_bytes() for file in pile.iterdir()} == before


def test_a_move_takes_sidecars_along_and_leaves_libraries_and_linked_files(run, pile):
    sidecars = ["a1.xmp", "a1.AAE", "a1.MOV", "a1.jpg.json", "a1.CR2", "a1.CR2.xmp"]
    for name in sidecars:
        (pile / name).write_text(name)
    for library in ("Photos Library.photoslibrary/originals", "Lightroom/2024"):
        (pile / library).mkdir(parents=True)
        shutil.copy(pile / "a2.jpg", pile / library)
    (pile / "Lightroom/mine.lrcat").touch()
    (pile / "b4.jpg").symlink_to("b1.jpg")
    before = sorted(pile.rglob("*"))
    done = run("sort", "examples", "pile", "--into", "out", "--move", status=1)
    assert done.stderr.count("another program's library") == 2 and len(list(pile.rglob("a2.jpg"))) == 2
    assert sorted(file.name for file in Path("out/a").glob("a1*")) == sorted(["a1.jpg", *sidecars])
    assert sorted(file.name for file in pile.iterdir() if file.is_file()) == ["b1.jpg", "b4.jpg"]
    run("undo", "out")
    assert sorted(pile.rglob("*")) == before


def test_a_photo_is_filed_under_each_of_its_labels(pile, tmp_path):
    photo, out = pile / "a1.jpg", tmp_path / "out"
    (pile / "a1.xmp").write_text("five stars")
    twice = [Sorted(str(photo), label, digest=sha256_of(photo)) for label in ("Ana", "Ole")]
    assert not any(
        placed.error for _, placed in file_sorted(twice, out, [], action="move", dry_run=False, sources=[pile])
    )
    assert listing(out) == {"Ana": "a1 a1", "Ole": "a1 a1"} and not list(pile.glob("a1*"))
    undo(out)
    assert len(list(pile.glob("a1*"))) == 2 and not out.exists()


def test_a_closed_set_leaves_no_picture_unknown(run, pile):
    run("sort", "examples", "pile", "--into", "out", "--closed-set")
    assert list(listing("out")) == ["a", "b"] and len(list(Path("out").glob("*/*.jpg"))) == 12


def test_a_later_pile_gets_groups_of_its_own(run, pile):
    Path("later").mkdir()
    for file in pile.glob("[cd]*"):
        file.rename(Path("later", file.name))
    for folder in ("pile", "later"):
        run("sort", folder, "--into", "out", "--link")
    assert listing("out") == {f"group-00{number}": files for number, files in enumerate(SORTED.values(), 1)}
    assert Path("out/group-001/a1.jpg").readlink() == pile / "a1.jpg"


def test_no_label_leads_out_of_the_folder(run, pile, objects, model, tmp_path):
    with Gallery("parts.db", model=model) as gallery:
        for label, photos in zip(["../x", "..", str(tmp_path / "y"), "CON"], objects[::2], strict=True):
            gallery.add(label, *photos)
    before = set(tmp_path.iterdir())
    rows = run("sort", "parts.db", "pile", "--into", "out", "--json").rows
    assert len({row["label"] for row in rows if row["label"]}) == 4
    assert sorted(listing("out").values()) == list(SORTED.values())
    assert set(tmp_path.iterdir()) - before == {tmp_path / "out"}


@given(st.sets(st.text(st.sampled_from("aA./\\:_ \né\u0301猫") | st.characters(codec="utf-8"), min_size=1), max_size=6))
@example({"a/b", "a_b", "A_B", "a:b", ".", "..", "...", ". .", ".hidden", "nul", "NUL.txt", "COM1", "$RECYCLE.BIN"})
@example({"group-001", "Unknown-2", "猫" * 400, "猫" * 401, "_MACOSX", "__MACOSX", "x.lrdata", "C:\\x"})
def test_each_label_gets_one_plain_folder_of_its_own(labels):
    names = label_folders(labels).values()
    assert len({folded(name) for name in names}) == len(labels)
    for name in names:
        assert name.isprintable() or not name.isascii()
        assert not set(name) & set('/\\:*?"<>|') and not name.endswith((".", " ")) and 0 < len(os.fsencode(name)) < 256
        assert not is_clutter(name) and name.upper().split(".")[0] not in ("NUL", "CON", "COM1")


def test_ordinary_labels_are_their_folders_names():
    labels = ["007", "1.0", "M8×20", "болт", "oat milk", "-5mm", "=1+1", "unknown"]
    assert label_folders([*labels, "oat/milk"]) == dict(zip(labels, labels, strict=True)) | {"oat/milk": "oat_milk"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent", "--into", "out"], "absent does not exist"),
        (["parts.db", "--into", "out"], "Name the folder to sort"),
        (["pile", "--into", "pile/a1.jpg"], "is not a folder"),
        (["pile", "--into", "out", "--link", "--move"], "Choose one"),
        (["pile", "--into", "out", "--closed-set"], "need examples"),
        (["examples", "pile", "--into", "out", "--false-accept-rate", "2"], "rate"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_made(run, pile, arguments, cause):
    assert cause in run("sort", *arguments, status=2).stderr
    assert not Path("out").exists()


def test_pictures_in_memory_are_sorted_against_an_empty_gallery_too(objects, model):
    images = [b"", *(photo.read_bytes() for photo in objects[0][:2] + objects[4])]
    for given_with in ({"model": model}, {"gallery": Gallery(model=model)}):
        assert [picture.group for picture in sort_pictures(images, **given_with)] == [None, 2, 2, 1, 1, 1, 1]
    assert sort_pictures([], model=model) == []


@pytest.mark.parametrize("kinds", [2, 3, 8])
def test_the_number_of_groups_follows_the_pile_in_any_order(vectors, kinds):
    order = np.random.default_rng(kinds).permutation(4 * kinds)
    groups = group_vectors(np.vstack(vectors[::-1][:kinds])[order])
    assert adjusted_rand_score(order // 4, groups) > 0.9


def test_copies_do_not_hide_what_else_is_alike(vectors):
    once = np.vstack(vectors)
    assert np.array_equal(group_vectors(np.repeat(once, 15, 0)), np.repeat(group_vectors(once), 15))


def test_bursts_are_grouped_as_one_frame_of_each_is(objects, model):
    photos = [Image.open(photo) for photos in objects[:4] for photo in photos]
    frames = [photo.crop((6 * n, 0, photo.width - 6 * (3 - n), photo.height)) for photo in photos for n in range(4)]
    vectors, kinds = model.embed(frames).reshape(4, 16, -1), np.arange(48) // 16
    # Leave each kind out in turn, since one set's figure swings with a single merge.
    sets = [np.delete(vectors, kind, 0).reshape(48, -1) for kind in range(4)]
    alone, as_bursts = (
        np.mean([adjusted_rand_score(kinds[::step], group_vectors(some[::step])) for some in sets]) for step in (4, 1)
    )
    assert as_bursts > max(0.7, alone - 0.15)


def test_a_few_photos_of_one_thing_mostly_stay_one_group(vectors):
    assert sum(len(set(group_vectors(photos[:3]))) == 1 for photos in vectors) >= 6


def test_unrelated_pictures_stay_apart_and_copies_together(vectors, pictures, model):
    unrelated = np.vstack([vectors[0, 0], model.embed([pictures("steel")["scratches"][0], pictures("faces")["s1"][0]])])
    assert group_unknown(unrelated, [None, "steel", None]) == [1, None, 2]
    assert group_unknown(np.repeat(unrelated, [1, 60, 5], 0), [None] * 66) == [3] + [1] * 60 + [2] * 5
    resaved = unrelated[:1] + np.random.default_rng(0).normal(0, 1e-4, (30, unrelated.shape[1])).astype(np.float32)
    assert group_unknown(resaved, [None] * 30) == [1] * 30


def test_a_pile_too_large_for_an_exact_search_is_grouped_as_well(monkeypatch):
    monkeypatch.setattr(neighbours, "_VECTORS_PER_CELL", 64)
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 40, 1200)
    vectors = (rng.normal(size=(40, 64))[kinds] + 0.4 * rng.normal(size=(1200, 64))).astype(np.float32)
    assert adjusted_rand_score(kinds, group_vectors(vectors)) > 0.95
