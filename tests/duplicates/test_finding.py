"""Finding copies in real folders, through the Python form and the command."""

import csv
import io
import os
import shutil

import pytest
from PIL import Image, ImageDraw, ImageOps

from lookalike import LookalikeError
from lookalike.duplicates import find_duplicates


def names(found):
    return [[os.path.basename(path) for path in (group.keep, *group.copies, *group.versions)] for group in found.groups]  # noqa: PTH119


def test_the_original_is_kept_and_nothing_is_touched(photos, model, tmp_path):
    photo = Image.open(photos[0])
    photo.resize((320, 240)).save(tmp_path / "a-half.png")  # first by name and age, and the largest file
    photo.resize((100, 75)).save(tmp_path / "b-thumbnail.jpg")
    photo.rotate(8, Image.BICUBIC, expand=True).save(tmp_path / "c-tilted.jpg")  # the most pixels
    photo.save(tmp_path / "d-squeezed.jpg", quality=20)
    photo.save(tmp_path / "original.jpg", quality=90)
    marked = photo.copy()
    ImageDraw.Draw(marked).text((40, 400), "SAMPLE", "white", font_size=60)
    marked.save(tmp_path / "e-marked.jpg", quality=93)  # a larger file, but a later one
    shutil.copy(photos[1], tmp_path / "other.jpg")
    before = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in tmp_path.iterdir()}

    found = find_duplicates(tmp_path, model=model)

    assert names(found) == [
        ["original.jpg", "d-squeezed.jpg", "a-half.png", "b-thumbnail.jpg", "e-marked.jpg", "c-tilted.jpg"]
    ]
    assert len(found.groups[0].versions) == 2
    assert (found.pictures, found.errors) == (7, ())
    assert (found.groups[0].members[0].width, found.groups[0].members[0].height) == (640, 480)
    assert before == {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in tmp_path.iterdir()}


def test_a_camera_photo_and_its_upright_web_copy(photos, model, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(photos[2]).resize((4003, 3001)).save(tmp_path / "camera.jpg", exif=exif)
    ImageOps.exif_transpose(Image.open(tmp_path / "camera.jpg")).resize((600, 800)).save(tmp_path / "web.webp")
    (group,) = find_duplicates(tmp_path, model=model).groups
    assert [(m.width, m.height, m.exact) for m in group.members] == [(3001, 4003, True), (600, 800, False)]


@pytest.mark.parametrize(
    ("name", "below", "label"),
    [
        ("faces", (), "s2"),
        ("steel", (), "inclusion"),
        ("blood", (), "platelet"),
        ("objects", (), "obj0003"),
        ("grocery", ("test",), "Banana"),
    ],
)
def test_different_photos_of_one_thing_are_not_copies(pictures, model, name, below, label):
    files = pictures(name, *below)[label][:10]
    found = find_duplicates(*files, model=model)
    assert (found.groups, found.pictures) == ((), len(files))


def test_overlapping_views_stay_apart_even_with_a_crop_of_both(photos, model, tmp_path):
    photo = Image.open(photos[3])
    for name, box in {"left": (0, 0, 520, 480), "right": (120, 0, 640, 480), "middle": (130, 40, 510, 440)}.items():
        photo.crop(box).save(tmp_path / f"{name}.png")
    assert names(find_duplicates(tmp_path, model=model)) in (
        [["left.png", "middle.png"]],
        [["right.png", "middle.png"]],
    )


def test_blank_odd_and_unreadable_files_are_nobodys_copies(photos, model, tmp_path):
    for name, size, colour in [("white", (99, 99), "white"), ("black", (99, 99), "black"), ("dot", (1, 1), "red")]:
        Image.new("RGB", size, colour).save(tmp_path / f"{name}.png")
    for number, size in enumerate([(20_000, 10), (1, 70_000), (2, 2), (5, 3)]):
        Image.open(photos[number]).resize(size).save(tmp_path / f"odd{number}.png")
    for twin in "ab":
        (tmp_path / f"empty-{twin}.jpg").touch()
        (tmp_path / f"cut-{twin}.jpg").write_bytes(photos[0].read_bytes()[:5000])
    found = find_duplicates(tmp_path, model=model)
    assert (found.groups, found.pictures) == ((), 7)
    assert [error.split()[0] for error in found.errors] == sorted(map(str, tmp_path.glob("*.jpg")))


def test_only_unreadable_files(model, tmp_path):
    (tmp_path / "empty.jpg").touch()
    found = find_duplicates(tmp_path, model=model)
    assert (found.groups, found.pictures, len(found.errors)) == ((), 0, 1)


def test_a_file_reached_by_two_paths_is_not_its_own_copy(photos, model, tmp_path):
    real = tmp_path / "real"
    real.mkdir()
    shutil.copy(photos[0], real / "photo.jpg")
    (real / "a-link.jpg").symlink_to(real / "photo.jpg")
    (real / "z-hard.jpg").hardlink_to(real / "photo.jpg")
    (tmp_path / "door").symlink_to(real)
    found = find_duplicates(real, tmp_path, real / ".." / "real", model=model)
    assert (found.groups, found.pictures) == ((), 1)

    shutil.copy(photos[0], real / "twin.jpg")
    (group,) = find_duplicates(real, model=model).groups
    assert (group.keep, group.copies) == (str(real / "photo.jpg"), (str(real / "twin.jpg"),))
    assert group.members[1].exact


def test_a_file_that_vanishes_during_the_search_is_named(photos, model, tmp_path):
    for name in "abc":
        Image.open(photos[0]).save(tmp_path / f"{name}.jpg", quality=ord(name) - 10)

    def remove_one(step, done, total):
        if step == "Embedding" and done == total:
            (tmp_path / "a.jpg").unlink()

    found = find_duplicates(tmp_path, model=model, progress=remove_one)
    assert names(found) == [["c.jpg", "b.jpg"]]
    assert "a.jpg does not exist" in found.errors[0]


def test_against_lists_only_copies_that_cross(photos, model, tmp_path):
    train, test = tmp_path, tmp_path / "test"  # one inside the other
    test.mkdir()
    for folder, name, number in [(train, "same", 0), (test, "t0", 0), (train, "twice1", 1), (train, "twice2", 1)]:
        shutil.copy(photos[number], folder / f"{name}.jpg")
    for name in ("t2", "t2-again", "t3"):
        Image.open(photos[int(name[1])]).resize((320, 240)).save(test / f"{name}.jpg")
    shutil.copy(photos[2], train / "larger.jpg")
    ImageOps.mirror(Image.open(photos[2]).resize((400, 300))).save(train / "mirrored.jpg")

    found = find_duplicates(train, against=test, model=model)

    assert names(found) == [["t0.jpg", "same.jpg"], ["t2.jpg", "larger.jpg", "mirrored.jpg"]]
    assert len(found.groups[1].members) == 4


def test_mistakes_get_a_message(photos, model, tmp_path):
    for folders, against, message in [
        ((), None, "one or more folders"),
        (([tmp_path],), None, "each as an argument"),
        ((tmp_path / "typo",), None, "does not exist"),
        ((tmp_path,), None, "no pictures"),
        ((photos[0].parent,), tmp_path, "no pictures"),
        ((photos[0].parent,), photos[0].parent, "same files"),
    ]:
        with pytest.raises(LookalikeError, match=message):
            find_duplicates(*folders, against=against, model=model)


def test_the_command_prints_json_csv_and_a_sheet(cli, photos, tmp_path):
    folder = tmp_path / "=photos"
    folder.mkdir()
    shutil.copy(photos[0], folder / "original.jpg")
    Image.open(photos[0]).resize((200, 150)).save(folder / "<script>사진.jpg")

    done = cli("duplicates", "=photos", "--json", "--check", "--report", "sheet.html", cwd=tmp_path, status=3)
    assert [(row["keep"], row["copies"]) for row in done.rows] == [
        ("=photos/original.jpg", ["=photos/<script>사진.jpg"])
    ]
    page = (tmp_path / "sheet.html").read_text()
    assert page.count("<img ") == 2
    assert "&lt;script&gt;사진" in page and "<script" not in page

    (folder / "broken.png").write_text("no picture")
    done = cli("duplicates", "=photos", "--csv", cwd=tmp_path, status=1)
    assert [(row["group"], row["role"], row["path"]) for row in csv.DictReader(io.StringIO(done.stdout))] == [
        ("1", "keep", "'=photos/original.jpg"),
        ("1", "near copy", "'=photos/<script>사진.jpg"),
    ]
    assert "broken.png" in done.stderr
