import unicodedata

import pytest
from PIL import Image

from lookalike.datasets.labelled import read_labelled
from lookalike.errors import InputError
from lookalike.images import find_pictures, load_picture


def draw(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4), "red").save(root / name, "PNG")


def listed(source, root):
    return [(picture.path.relative_to(root).as_posix(), picture.label) for picture in read_labelled(source)]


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


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("path,label\na.png,007\nsub/b.png,café\n", "utf-8"),
        ("path,label\r\na.png,007\r\nsub\\b.png,café", "utf-8-sig"),
        ("path\tlabel\r\na.png\t007\r\nsub/b.png\tcafé\r\n", "utf-16"),
        ("sep=;\nLabel;File Name\n007;a.png\ncafé;sub/b.png\n", "cp1252"),
        ('Defects, week 3\n\n PATH , LABEL ,note\n"a.png", 007 ,"x, y"\n,,\n\nsub/b.png,café\n', "utf-8"),
        ("a.png,007\rsub/b.png,café\r", "utf-8"),
        ("```csv\npath,label\na.png,007\0\nsub/b.png,café\n```\n", "utf-8"),
        ("Our list\n007|a.png\ncafé|sub/b.png\n", "utf-8"),
        (",path,label\n0,a.png,007\n,path,label\n1,sub/b.png,café\n# end\n", "utf-8"),
    ],
)
def test_a_list_as_people_save_it_reads_like_a_clean_one(tmp_path, text, encoding):
    draw(tmp_path, "a.png", "sub/b.png")
    (tmp_path / "list.CSV").write_bytes(text.encode(encoding))
    assert listed(tmp_path / "list.CSV", tmp_path) == [("a.png", "007"), ("sub/b.png", "café")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,label\na.png,\n", "row 2, has no label"),
        ("path,label\na.png,nuts, small\n", "row 2, has too many cells"),
        ('path,label\na.png,"open\nb.png,nut\n', "not valid CSV"),
        ("x,y,z\na.png,1,2\n", "no columns named"),
        ("path,label\n", "holds no pictures"),
        ("", "no columns named"),
    ],
)
def test_an_ambiguous_list_names_the_cause(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_labelled(tmp_path / "list.csv")
