import shutil
import sqlite3
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from lookalike import Gallery, Inspector, Region
from lookalike.cli.app import build_app
from lookalike.collection.stores import open_store, read_photos
from lookalike.errors import GalleryError, InputError, NotFoundError, PictureError
from lookalike.images import load_picture

AWKWARD = [
    "007",
    "7",
    "1.0",
    "{0, 2, 5}",
    "a/b",
    "../x",
    "CON",
    "긁힘",
    "=1+1",
    "<script>",
    "'; --",
    "100%?",
    "unknown",
]


def run(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def gallery(location, model, folder):
    with Gallery(location, model=model) as opened:
        opened.add_folder(folder)
        yield opened


def test_it_reopens_with_the_same_answers_and_learns_at_once(gallery, location, steel):
    query = steel["inclusion"][0]
    assert Gallery(location).recognize(query) == gallery.recognize(query)
    assert gallery.recognize(query).label != "inclusion"
    Gallery(location).add("inclusion", query)
    result = gallery.recognize(query)
    assert (result.label, result.candidates[0].example.path) == ("inclusion", str(query))


def test_labels_are_text(location, model, steel, tmp_path):
    gallery = Gallery(location, model=model)
    for label, file in zip(AWKWARD, steel["crazing"], strict=False):
        gallery.add(label, file)
    gallery.add(unicodedata.normalize("NFD", "긁힘"), steel["patches"][0])
    assert gallery.labels() == dict.fromkeys(AWKWARD, 1) | {"긁힘": 2}
    assert gallery.recognize(steel["crazing"][0]).candidates[0].label == "007"
    assert gallery.remove("'; --") == 1
    assert {file.name for file in tmp_path.iterdir()} <= {"parts.db"}


@pytest.mark.parametrize("label", ["", "  ", 7, None, "x" * 501])
def test_what_is_not_a_label_is_refused(model, steel, label):
    with pytest.raises(InputError, match="label"):
        Gallery(model=model).add(label, steel["crazing"][0])


def test_removed_is_gone_everywhere_and_ids_are_never_reused(gallery, steel):
    old = gallery.examples("scratches")
    gallery.recognize(steel["scratches"][0])
    assert gallery.remove("scratches") == 2
    answers = [*gallery.recognize(steel["scratches"][0], top=99).candidates, *gallery.search(steel["scratches"][0])]
    assert {answer.label for answer in answers} == {"crazing", "patches"} == set(gallery.labels())
    with pytest.raises(NotFoundError):
        gallery.picture(old[0].id)
    assert gallery.add("scratches", steel["scratches"][0]).added[0].id > old[-1].id


def test_the_same_picture_is_stored_once_and_a_conflict_is_reported(gallery, steel, caplog):
    file = steel["crazing"][0]
    assert gallery.add("crazing", file, file.read_bytes()).unchanged == 2
    (conflict,) = gallery.add("other", file).conflicts
    assert '"other"' in conflict and '"crazing"' in conflict and conflict in caplog.text
    assert gallery.labels() == {"crazing": 2, "patches": 2, "scratches": 2}


def test_two_boxes_of_one_picture_are_two_examples(model, steel):
    gallery, file = Gallery(model=model), steel["patches"][0]
    gallery.add("left", Region(file, (0, 0, 100, 200)))
    (right,) = gallery.add("right", Region(file, (100, 0, 200, 200))).added
    assert load_picture(gallery.picture(right.id)).size == (100, 200)
    assert gallery.recognize(Region(file, (100, 0, 200, 200))).label == "right"


def test_good_pictures_are_kept_beside_a_bad_one(gallery, steel, tmp_path):
    (tmp_path / "empty.jpg").touch()
    with pytest.raises(PictureError, match=r"empty\.jpg"):
        gallery.add("inclusion", tmp_path / "empty.jpg", steel["inclusion"][0])
    assert gallery.labels()["inclusion"] == 1


def test_rename_merges_only_when_asked(gallery, steel):
    gallery.rename("crazing", "cracks")
    assert gallery.recognize(steel["crazing"][0]).label == "cracks"
    with pytest.raises(InputError, match="merge"):
        gallery.rename("cracks", "patches")
    gallery.rename("cracks", "patches", merge=True)
    gallery.relabel_example(gallery.examples("scratches")[0].id, "lines")
    assert gallery.labels() == {"lines": 1, "patches": 4, "scratches": 1}


def test_sync_follows_additions_changes_moves_and_deletions(gallery, folder, steel):
    gallery.add("elsewhere", steel["inclusion"][0])
    shutil.copy(steel["crazing"][5], folder / "crazing/0.jpg")
    shutil.copy(steel["crazing"][6], folder / "crazing/new.jpg")
    (folder / "patches/0.jpg").unlink()
    (folder / "scratches").rename(folder / "lines")
    changes = gallery.sync(folder)
    assert (len(changes.added), changes.removed, changes.relabelled, changes.unchanged) == (2, 2, 2, 2)
    assert gallery.labels() == {"crazing": 3, "elsewhere": 1, "lines": 2, "patches": 1}
    match = gallery.search(steel["crazing"][5])[0]
    assert (match.example.path, match.score) == (str(folder / "crazing/0.jpg"), pytest.approx(1, abs=1e-5))
    again = gallery.sync(folder)
    assert (again.added, again.removed, again.unchanged) == ((), 0, 6)


def test_sync_loses_nothing_to_a_half_copied_file_or_an_unmounted_drive(gallery, folder):
    before = gallery.examples()
    (folder / "crazing/0.jpg").write_bytes((folder / "crazing/0.jpg").read_bytes()[:900])
    assert len(gallery.sync(folder, skip_errors=True).errors) == 1
    for label in folder.iterdir():
        shutil.rmtree(label)
    with pytest.raises(InputError, match="no pictures"):
        gallery.sync(folder)
    assert gallery.examples() == before


def test_it_outlives_its_files_and_changes_model(gallery, location, folder, steel):
    gallery.calibrate(unknown=steel["inclusion"][:10])
    follower = Gallery(location)
    follower.recognize(steel["patches"][0])
    shutil.rmtree(folder)
    assert load_picture(gallery.picture(gallery.examples()[0].id)).size == (200, 200)
    with pytest.raises(GalleryError, match=r"lookalike reembed .* --model dinov2-small-fast"):
        Gallery(location, model="dinov2-small-fast")  # of the same dimension
    Gallery(location).reembed("dinov2-small-fast")
    match = follower.search(steel["patches"][0])[0]
    assert (follower.model.name, match.label, follower.threshold().source) == (
        "dinov2-small-fast",
        "patches",
        "calibration",
    )
    assert match.score > 0.97
    with pytest.raises(GalleryError, match="reembed"):
        gallery.add("stale", steel["patches"][9])


def test_an_interrupted_reembedding_leaves_the_old_model_working(gallery, steel):
    before = gallery.recognize(steel["patches"][7])

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gallery.reembed("dinov2-small-fast", progress=interrupt)
    assert gallery.recognize(steel["patches"][7]) == before
    gallery.reembed("dinov2-small-fast", progress=interrupt)  # nothing is left to embed
    assert gallery.model.name == "dinov2-small-fast"


def test_vectors_are_checked_and_block_a_change_of_model(location, model, steel):
    gallery, vectors = Gallery(location, model=model), model.embed(steel["crazing"][:2])
    for bad in (vectors[:, :384], vectors[:1], vectors * np.nan, "text"):
        with pytest.raises(InputError):
            gallery.add_vectors(["a", "b"], bad)
    gallery.add_vectors(["a", "b"], vectors)
    assert (gallery.vectors(gallery.examples()) == vectors).all()
    assert gallery.recognize(steel["crazing"][1]).label == "b"
    with pytest.raises(GalleryError, match="added as vectors"):
        gallery.reembed("dinov2-small-fast")


def test_a_backup_is_whole_and_replaces_nothing(gallery, steel, tmp_path):
    last = gallery.calibrate(unknown=steel["inclusion"][:10], false_accept_rate=0.2) and gallery.add(
        "x", steel["patches"][9]
    )
    gallery.remove("x")
    gallery.backup(tmp_path / "copy.db")
    copy = Gallery(tmp_path / "copy.db")
    assert (copy.examples(), copy.threshold(), copy.picture(1)) == (
        gallery.examples(),
        gallery.threshold(),
        gallery.picture(1),
    )
    assert copy.recognize(steel["patches"][8]) == gallery.recognize(steel["patches"][8])
    assert copy.add("y", steel["patches"][9]).added[0].id > last.added[0].id
    with pytest.raises(GalleryError, match="already exists"):
        gallery.backup(tmp_path / "copy.db")


def test_a_mistyped_path_leaves_no_file(tmp_path, steel):
    gallery = Gallery(tmp_path / "typo.db")
    assert gallery.labels() == {}
    with pytest.raises(GalleryError, match="is empty"):
        gallery.recognize(steel["crazing"][0])
    with pytest.raises(NotFoundError):
        gallery.remove("a")
    assert not list(tmp_path.iterdir())


def test_other_files_are_refused_and_left_alone(tmp_path, steel):
    with sqlite3.connect(tmp_path / "theirs.db") as connection:
        connection.execute("CREATE TABLE orders (id)")
    for file in (tmp_path / "theirs.db", shutil.copy(steel["crazing"][0], tmp_path / "photo.jpg")):
        before = file.read_bytes()
        with pytest.raises(GalleryError, match=r"not a (lookalike )?gallery"):
            Gallery(file)
        assert file.read_bytes() == before


@given(
    st.lists(st.tuples(st.sampled_from(["add", "add", "remove", "merge"]), st.sampled_from("abc"), st.integers(0, 5)))
)
def test_any_sequence_of_changes_matches_a_plain_dictionary(model, steel, steps):
    gallery, expected, vectors = Gallery(model=model), {}, model.embed(steel["patches"][:6])
    for action, label, number in steps:
        if action == "add":
            expected |= {example.id: label for example in gallery.add_vectors([label], vectors[[number]]).added}
        elif label in expected.values() and action == "remove":
            gallery.remove(label)
            expected = {id_: other for id_, other in expected.items() if other != label}
        elif label in expected.values():
            gallery.rename(label, "a", merge=True)
            expected = {id_: "a" if other == label else other for id_, other in expected.items()}
    assert {example.id: example.label for example in gallery.examples()} == expected
    if expected:
        result = gallery.recognize(steel["patches"][0])
        assert {candidate.label for candidate in result.candidates} == set(expected.values())
        assert 0 <= result.confidence <= 1


@pytest.mark.parametrize("unmounted", ["missing", "empty"])
def test_sync_keeps_a_label_whose_folder_is_a_link_to_an_unmounted_drive(model, folder, tmp_path, unmounted):
    drive = (folder / "patches").rename(tmp_path / "drive")
    (folder / "patches").symlink_to(drive)
    gallery = Gallery(model=model)
    gallery.sync(folder)
    shutil.rmtree(drive)
    if unmounted == "empty":
        drive.mkdir()
    with pytest.raises(PictureError, match=r"patches is a link.*examples were kept"):
        gallery.sync(folder)
    assert gallery.labels()["patches"] == 2
    (folder / "patches").unlink()
    assert gallery.sync(folder).removed == 2


def test_sync_keeps_an_example_from_elsewhere_when_its_twin_goes(model, folder, steel):
    gallery = Gallery(model=model)
    (example,) = gallery.add("crazing", steel["crazing"][0]).added
    (boxed,) = gallery.add("corner", Region(folder / "crazing/0.jpg", (0, 0, 100, 200))).added
    gallery.sync(folder)
    (folder / "crazing/0.jpg").unlink()
    assert gallery.sync(folder).removed == 0 and gallery.examples()[:2] == [example, boxed]


def test_details_follow_their_label(gallery, steel):
    gallery.set_details("crazing", {"sku": "007", "note": "'; --\0"})
    gallery.set_details("patches", {"sku": "8", "price": "2"})
    gallery.rename("crazing", "cracks")
    assert gallery.details("cracks") == {"sku": "007", "note": "'; --\\x00"}
    gallery.rename("patches", "cracks", merge=True)
    assert gallery.all_details() == {"cracks": {"sku": "007", "note": "'; --\\x00", "sku (patches)": "8", "price": "2"}}
    for bad in ({"price": 2}, {" ": "x"}, {"note": "x" * 100_001}, "sku"):
        with pytest.raises(InputError, match="etail"):
            gallery.set_details("cracks", bad)
    with pytest.raises(NotFoundError):
        gallery.set_details("crazing", {"sku": "1"})
    assert gallery.remove("cracks") == 4 and gallery.all_details() == {}
    gallery.undo()
    assert gallery.labels()["cracks"] == 4 and gallery.details("cracks")["price"] == "2"


def test_boxes_keep_their_photo_once_upright_and_until_the_last_goes(location, model, steel, tmp_path):
    upright, exif = load_picture(steel["patches"][0]).resize((3072, 1024)), Image.Exif()
    exif[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "wide.jpg", exif=exif)
    gallery, store = Gallery(location, model=model), open_store(location, create=True)
    boxes = [(0, 0, 1000, 1024), (2000, 100, 3072, 900)]
    added = gallery.add("spot", *(Region(tmp_path / "wide.jpg", box) for box in boxes)).added
    (tmp_path / "wide.jpg").unlink()
    first, second = read_photos(store, store.pictures("example"))
    assert [example.box for example in added] == boxes and first.image is second.image
    assert (second.image.size, second.box, second.scale) == ((1536, 512), (1000, 50, 1536, 450), 2)
    assert np.abs(np.asarray(second.image, float) - np.asarray(upright.reduce(2))).mean() < 3
    gallery.remove_example(added[0].id)
    assert store.photo(first.digest)
    gallery.remove_example(added[1].id)
    gallery.erase_history()
    assert store.photo(first.digest) is None


def test_our_own_list_reads_back_unchanged(model, steel, tmp_path):
    gallery = Gallery(tmp_path / "a.db", model=model)
    for label, file in zip(["-5mm", "'=x", "болт, M8×20", "two\nlines"], steel["crazing"], strict=False):
        gallery.add(label, file)
    gallery.add("-5mm", Region(steel["patches"][0], (0, 0, 100, 200)))
    gallery.set_details("-5mm", {"sku": "007", "change": "-1", "path": "aisle 3", "width": "5", "id": "x"})
    (tmp_path / "list.csv").write_text(run("list", tmp_path / "a.db", "--examples", "--csv"), "utf-8")
    run("add", tmp_path / "b.db", tmp_path / "list.csv")
    copy = Gallery(tmp_path / "b.db")
    assert (copy.examples(), copy.all_details()) == (gallery.examples(), gallery.all_details())
    assert '"details": {"sku": "007"' in run("list", tmp_path / "b.db", "--json")
    run("add", tmp_path / "c.db", steel["patches"][0], "--box", "0,0,100,200", "--box", "50%,0,100%,100%")
    assert [example.box for example in Gallery(tmp_path / "c.db").examples()] == [(0, 0, 100, 200), (100, 0, 200, 200)]


def test_the_same_commands_keep_an_inspector(model, folder, steel, tmp_path):
    file = tmp_path / "line.db"
    assert "The inspector has 2 examples" in run("add", file, folder / "crazing", "--good")
    run("add", file, steel["patches"][0], "--label", "spot", "--box", "0,0,100,200")
    run("rename", file, "spot", "patch")
    (folder / "crazing/0.jpg").unlink()
    run("sync", file, folder / "crazing")
    run("backup", file, tmp_path / "copy.db")
    assert Inspector(tmp_path / "copy.db").labels() == {"good": 1, "patch": 1}
    with pytest.raises(InputError, match="--good"):
        run("add", file, steel["patches"][1])
    with pytest.raises(GalleryError, match="is an inspector, not a gallery"):
        Gallery(tmp_path / "copy.db")
