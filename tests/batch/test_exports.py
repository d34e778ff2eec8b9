"""What leaves with an exported data set."""

import io
import zipfile

import pytest
from PIL import Image, PngImagePlugin

from lookalike.batch.scenes import Folders, SceneWriter, yolo_archive
from lookalike.datasets.annotations import read_annotations
from lookalike.finding import Scene, Thing
from lookalike.finding.exports import coco_document

THING = Thing("nut", (8, 8, 40, 40), 0.9)


@pytest.mark.parametrize(
    ("name", "kind"), [("a.jpg", "JPEG"), ("a.png", "PNG"), ("a.jpg", "WEBP"), ("a.jpg", "PNG"), ("a.png", "JPEG")]
)
def test_only_pixels_and_boxes_leave(tmp_path, name, kind):
    exif, text, file = Image.Exif(), PngImagePlugin.PngInfo(), tmp_path / name
    exif[0x013B], exif[0x8825] = "secret", {1: "N", 2: (48.0, 8.0, 1.0)}
    text.add_text("Author", "secret")
    Image.new("RGB", (96, 64), "teal").save(file, kind, exif=exif, pnginfo=text, comment="secret", xmp=b"secret")
    file.write_bytes(file.read_bytes() + b"secret")  # where a motion photo keeps its video
    folders = Folders(*(tmp_path / "out" / part for part in ("annotated", "crops", "coco", "yolo")))
    with SceneWriter(folders, ["nut"]) as writer:
        writer.add(Scene(str(file), 96, 64, (THING,)), file, "a")
    written = [one.read_bytes() for one in (tmp_path / "out").rglob("*.*")]
    assert len(written) == 7
    assert not any(private in one for one in written for private in (b"secret", b"Exif", bytes(tmp_path)))
    for folder in (folders.coco, folders.yolo):
        (photo,) = read_annotations(folder)
        assert (photo.path.name, photo.boxes) == (name, [("nut", THING.box)])
        assert Image.open(photo.path).format == {"a.jpg": "JPEG", "a.png": "PNG"}[name]


def test_each_photo_has_a_label_file_of_its_own_and_no_local_folder():
    paths = ["a.jpg", "A.png", "a-2.jpg", "/home/ana/a.jpg", "C:\\Users\\ana\\b.jpg", "../day/b.jpg", ".."]
    scenes = [Scene(path, 96, 64, ()) for path in paths]
    names = zipfile.ZipFile(io.BytesIO(yolo_archive(scenes, []))).namelist()[1:]
    assert names == [f"labels/{stem}.txt" for stem in ("a", "A-3", "a-2", "a-4", "b", "day/b", "photo")]
    assert "ana" not in str(coco_document(scenes, []))
