"""The same real boxes, written as each tool writes them."""

import json
import shutil

import pytest
from PIL import Image

from lookalike import Gallery
from lookalike.datasets.annotations import read_annotations
from lookalike.datasets.labelled import read_labelled
from lookalike.errors import InputError

NAMES = ["RBC", "WBC", "Platelets"]


@pytest.fixture(scope="module")
def cells(data):
    folder = data("scenes") / "cells"
    boxes = json.loads((folder / "boxes.json").read_text())
    return {
        folder / "images" / name: [(thing["label"], tuple(thing["box"])) for thing in boxes[name][:2]]
        for name in sorted(boxes)[:2]
    }


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")


def copy_photos(photos, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for photo in photos:
        shutil.copy(photo, folder)


def size(photo):
    with Image.open(photo) as opened:
        return opened.size


def write_coco(photos, file, prefix=""):
    images = [
        {"id": id_, "file_name": prefix + photo.name, "width": size(photo)[0], "height": size(photo)[1]}
        for id_, photo in enumerate(photos)
    ]
    annotations = [
        {"image_id": id_, "category_id": NAMES.index(label) + 7, "bbox": [left, top, right - left, bottom - top]}
        for id_, boxes in enumerate(photos.values())
        for label, (left, top, right, bottom) in boxes
    ]
    crowd = {"image_id": 0, "category_id": 7, "bbox": [0, 0, 99, 99], "iscrowd": 1}
    categories = [{"id": id_, "name": name} for id_, name in enumerate(NAMES, 7)]
    write(file, json.dumps({"images": images, "annotations": [*annotations, crowd], "categories": categories}))


def write_yolo(photos, folder, outlines=False):
    for photo, boxes in photos.items():
        lines, (width, height) = [], size(photo)
        for label, (left, top, right, bottom) in boxes:
            x0, y0, x1, y1 = left / width, top / height, right / width, bottom / height
            numbers = [x0, y0, x1, y0, x0, y1] if outlines else [(x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0]
            lines.append(" ".join([str(NAMES.index(label)), *(f"{number:.6f}" for number in numbers)]))
        write(folder / f"{photo.stem}.txt", "\r\n".join(lines) + "\r\n\r\n")


def write_voc(photos, folder, stale=""):
    for photo, boxes in photos.items():
        objects = "".join(
            f"<object><name>{label}</name><bndbox><xmin>{left + 1}</xmin><ymin>{top + 1}</ymin><xmax>{right}</xmax>"
            f"<ymax>{bottom}.0</ymax></bndbox><part><name>nucleus</name></part></object>"
            for label, (left, top, right, bottom) in boxes
        )
        sides = "<size><width>{}</width><height>{}</height></size>".format(*size(photo))
        text = f"<annotation><filename>{stale or photo.name}</filename>{sides}{objects}</annotation>"
        write(folder / f"{photo.stem}.xml", '<?xml version="1.0" encoding="utf-8"?>\n' + text)


def lay_out(layout, photos, root):
    """Return the paths that a user might give."""
    folder = {"coco": "val2017", "voc": "JPEGImages", "ultralytics": "images/train", "roboflow": "train/images"}
    copy_photos(photos, root / folder.get(layout, ""))
    match layout:
        case "coco":
            copy_photos(photos, root / "train2017")  # namesakes
            write_coco(photos, root / "annotations/instances_val2017.json")
            write(root / "annotations/captions.json", '{"images": [], "annotations": []}')
            return [root / "annotations/instances_val2017.json"]
        case "coco from another machine":
            copy_photos(photos, root / "previews")
            write_coco(photos, root / "result.json", "C:\\Users\\ana\\")
            return [root / "result.json"]
        case "voc":
            write_voc(photos, root / "Annotations")
            return [root / "Annotations"]
        case "voc renamed":
            write_voc(photos, root, stale="IMG_1.jpg")
        case "ultralytics":
            write_yolo(photos, root / "labels/train")
            write(root / "cells.yaml", "path: /gone\ntrain: images/train\nnames:\n  0: RBC\n  1: WBC\n  2: Platelets")
            return [root / "cells.yaml", root / "images/train"]
        case "roboflow":
            write_yolo(photos, root / "train/labels", outlines=True)
            write(root / "data.yaml", f"train: ../train/images\nval: ../valid/images\nnames: {NAMES}")
            return [root / "data.yaml", root / "train"]
        case "darknet":
            write_yolo(photos, root)
            write(root / "classes.txt", "\ufeff" + "\n".join(NAMES))
    return []


@pytest.mark.parametrize(
    "layout", ["coco", "coco from another machine", "voc", "voc renamed", "ultralytics", "roboflow", "darknet"]
)
def test_each_layout_gives_the_same_boxes(cells, tmp_path, layout):
    for source in [tmp_path, *lay_out(layout, cells, tmp_path)]:
        photos = read_annotations(source)
        assert {p.path.name: p.boxes for p in photos} == {photo.name: boxes for photo, boxes in cells.items()}
        assert all(photo.path.is_file() and "train2017" not in photo.path.parts for photo in photos)


def test_boxes_are_cut_off_at_the_edge_and_empty_ones_are_named(cells, tmp_path, caplog):
    first, second = cells
    photos = {first: [("RBC", (-3, 10, 9999, 50)), ("WBC", (5, 5, 5, 9))], second: []}
    lay_out("coco from another machine", photos, tmp_path)
    assert [photo.boxes for photo in read_annotations(tmp_path)] == [[("RBC", (0, 10, size(first)[0], 50))], []]
    assert "1 of the boxes" in caplog.text


def test_label_folders_are_left_alone_but_for_their_boxed_pictures(cells, tmp_path, caplog):
    first, second = cells
    copy_photos([first], tmp_path / "valve")
    copy_photos([second], tmp_path / "washer")
    write(tmp_path / "valve" / f"{first.stem}.txt", "3 cells, in focus")
    write(tmp_path / "valve" / f"{first.name}.json", '{"title": "images"}')
    write(tmp_path / "chart.json", '{"points": [1, 2, 3]}')
    write(tmp_path / "stock.csv", f"path,label,price,count,width,height\nvalve/{first.name},valve,1,2,3,4")
    write(tmp_path / "notes.xml", "<notes>")
    assert read_annotations(tmp_path) is None and not caplog.text
    write_voc({first: cells[first]}, tmp_path / "valve")
    with pytest.raises(InputError, match="not clear whether folders are labels"):
        read_labelled(tmp_path)
    write_voc({first: [("valve", (5, 5, 50, 60))]}, tmp_path / "valve")
    assert [(one.label, one.box) for one in read_labelled(tmp_path)] == [("valve", (5, 5, 50, 60)), ("washer", None)]
    assert read_annotations(tmp_path) is None


@pytest.mark.parametrize(
    ("layout", "pattern", "old", "new", "cause"),
    [
        ("coco", "annotations/inst*", '"bbox"', '"box"', "unknown format"),
        ("coco", "annotations/inst*", "}]}", "", "not valid COCO"),
        ("coco", "annotations/inst*", '"width": ', '"width": 1', "may have been cropped"),
        ("coco", "annotations/inst*", '"id": 1,', '"id": 0,', "images .* have the same id"),
        ("coco", "annotations/inst*", '"id": 8,', '"id": 7,', "categories .* have the same id"),
        ("coco", "annotations/inst*", '"RBC"', "null", 'there is no "name"'),
        ("coco", "annotations/inst*", '"image_id": 1', '"image_id": 5', "there is no '5'"),
        ("roboflow", "data.yaml", "names", "nc: 4\nnames", '3 "names", but its "nc" is 4'),
        ("voc", "Annotations/*", "</annotation>", "", "not valid Pascal VOC"),
        ("voc", "Annotations/*", "xmin", "left", "lacks its name or its bndbox"),
        ("darknet", "[0-9]*.txt", "\n\n", "\n0 20 10 120 60", "line 3, is not .* fractions"),
        ("darknet", "[0-9]*.txt", "\n\n", "\n9 0.5 0.5 0.1 0.1", "has class 9, which .*classes.txt does not name"),
        ("roboflow", "data.yaml", "]", "", "not valid YAML"),
    ],
)
def test_a_faulty_file_is_named_with_its_cause(cells, tmp_path, layout, pattern, old, new, cause):
    lay_out(layout, cells, tmp_path)
    file = min(tmp_path.glob(pattern))
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{file.name}.*{cause}"):
        read_labelled(tmp_path)


def test_a_gallery_takes_and_follows_annotations(cells, model, tmp_path):
    (first, boxes), (second, others) = cells.items()
    lay_out("darknet", cells, tmp_path)
    gallery = Gallery(model=model)
    assert [(example.label, example.box) for example in gallery.add_folder(tmp_path).added] == boxes + others
    write_yolo({first: [("Platelets", boxes[0][1])]}, tmp_path)
    (tmp_path / second.name).write_bytes(b"half copied")
    changes = gallery.sync(tmp_path, skip_errors=True)
    assert (changes.added, changes.relabelled, changes.removed) == ((), 1, 1) and second.name in changes.errors[0]
    assert [(e.label, e.box) for e in gallery.examples()] == [("Platelets", boxes[0][1]), *others]
