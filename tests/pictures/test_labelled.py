import unicodedata

from PIL import Image

from lookalike.datasets.labelled import read_labelled
from lookalike.images import find_pictures, load_picture


def draw(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4), "red").save(root / name, "PNG")


def test_pictures_are_found_by_content_and_clutter_is_skipped(tmp_path):
    wanted = ["A.JPG", "no extension", "png.jpg", "sub/한글.png"]
    draw(tmp_path, *wanted, "._A.JPG", "__MACOSX/a.jpg", ".thumbnails/a.png")
    for name in (".DS_Store", "Thumbs.db", "README", "notes.txt"):
        (tmp_path / name).write_text("BM is not a bitmap")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    (tmp_path / "sub/up").symlink_to(tmp_path.parent)
    (tmp_path / "itself").symlink_to(tmp_path / "itself")
    found = list(find_pictures(tmp_path))
    assert found == [tmp_path / name for name in wanted]
    assert all(load_picture(file).size == (4, 4) for file in found)


def test_labels_come_from_folders_or_else_file_names(tmp_path):
    draw(tmp_path, "007/a.png", "1.0.PNG", "Greek/alpha/a.png", "v1.2", unicodedata.normalize("NFD", "é/a.png"))
    pictures = read_labelled(tmp_path)
    assert [picture.label for picture in pictures] == ["007", "1.0", "Greek/alpha", "é", "v1.2"]
    assert [picture.group for picture in pictures] == [None, None, "Greek", None, None]
