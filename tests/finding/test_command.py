"""`lookalike find`, `exclude`, and `evaluate` on annotations. Exports are read back by another project's readers."""

import csv
import io
import json
import shutil
import subprocess
import sys

import globox
import pytest
import yaml
from faster_coco_eval import COCO
from PIL import Image, ImageOps

from lookalike import Gallery
from lookalike.datasets.synthetic import DEMO_TRAYS

AWKWARD = {"nut": "../<b>nut</b>", "gear": "=1+1", "screw": "no"}


def boxes_of(annotation):
    return sorted((box.label, tuple(round(edge) for edge in box.ltrb)) for box in annotation.boxes)


@pytest.fixture
def annotations(trays, tray, examples, tmp_path):
    """The true boxes of two trays, as another project writes them."""
    (tmp_path / "images").mkdir()
    photos = {trays / "boxed.jpg": [(label, region.box) for label, region in examples.items()], tray[0]: tray[1]}
    written = globox.AnnotationSet()
    for file, placed in photos.items():
        shutil.copy(file, tmp_path / "images")
        boxes = [globox.BoundingBox.create(label=label, coords=box) for label, box in placed]
        written.add(globox.Annotation(file.name, (800, 600), boxes))
    return written


def test_the_demo_counts_its_trays_without_pytorch():
    program = "import sys; sys.modules['torch'] = None; from lookalike.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "demo", "find", "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = [{k: n for k, n in counts.items() if k != "leaf"} for counts in DEMO_TRAYS.values()]
    assert [json.loads(line)["counts"] for line in done.stdout.splitlines()] == expected


def test_counts_come_as_a_table_or_csv_and_a_bad_file_spoils_only_its_row(run, parts_file, tray, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"")
    Image.new("RGB", (300, 200), "white").save(tmp_path / "blank.png")
    done = run("find", parts_file, tray[0], "broken.jpg", "blank.png", "--csv", status=1)
    rows = [(row["label"], row["count"], bool(row["error"])) for row in csv.DictReader(io.StringIO(done.stdout))]
    assert sorted(rows) == [
        ("", "", True),
        ("", "0", False),
        ("gear", "2", False),
        ("nut", "5", False),
        ("screw", "3", False),
    ]
    assert "10 things: 5 × nut, 3 × screw, 2 × gear" in done.stderr
    assert "(nothing)  0" in run("find", parts_file, "blank.png", "--check", status=3).stdout


def test_files_hold_the_boxes_that_were_printed(run, model, examples, tray, tmp_path):
    with Gallery(tmp_path / "parts.db", model=model) as gallery:
        gallery.add_labelled((AWKWARD.get(label, label), region) for label, region in examples.items())
    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "phone").mkdir()
    Image.open(tray[0]).rotate(90, expand=True).save(tmp_path / "phone/1.JPG", exif=exif, quality=95)
    flags = [part for name in ("annotated", "crops", "coco", "yolo") for part in (f"--{name}", f"out/{name}")]
    rows = run("find", "parts.db", tray[0], "phone", "--json", "--report", "out/page.html", *flags).rows
    printed = {
        name: sorted((thing["label"], tuple(thing["box"])) for thing in row["things"])
        for name, row in zip(("1.jpg", "1-2.jpg"), rows, strict=True)
    }
    assert [len(things) for things in printed.values()] == [10, 10]

    out = tmp_path / "out"
    coco = globox.AnnotationSet.from_coco(out / "coco/annotations.json")
    assert {one.image_id.removeprefix("images/"): boxes_of(one) for one in coco} == printed
    assert len(COCO(str(out / "coco/annotations.json")).getAnnIds()) == 20
    names = yaml.safe_load((out / "yolo/data.yaml").read_text())["names"]
    yolo = globox.AnnotationSet.from_yolo_v5(out / "yolo/labels", image_folder=out / "yolo/images")
    yolo.map_labels({str(number): name for number, name in enumerate(names)})
    assert {one.image_id: boxes_of(one) for one in yolo} == printed
    exported = Image.open(out / "coco/images/1-2.jpg")
    assert exported.size == ImageOps.exif_transpose(exported).size == (800, 600)

    crops = list((out / "crops").glob("*/*.jpg"))
    sizes = [(box[2] - box[0], box[3] - box[1]) for things in printed.values() for _, box in things]
    assert sorted(Image.open(crop).size for crop in crops) == sorted(sizes)
    assert len({crop.parent for crop in crops}) == 3
    left, top, _, bottom = printed["1.jpg"][0][1]
    edge = Image.open(out / "annotated/1.jpg").getpixel((left - 1, (top + 3 * bottom) // 4))
    assert max(edge) - min(edge) > 80  # a colour, on a grey bench
    page = (out / "page.html").read_text()
    assert "&lt;b&gt;nut" in page and "<b>nut" not in page and page.count("data:image") == 18
    assert "is not empty" in run("find", "parts.db", tray[0], "--yolo", "out", status=2).stderr


def test_exclude_teaches_lists_and_forgets(run, parts_file, trays, tray, tmp_path):
    shutil.copy(parts_file, tmp_path)
    box = next(box for label, box in tray[1] if label == "gear")
    (row,) = run("exclude", "parts.db", tray[0], "--box", ",".join(map(str, box)), "--json").rows
    assert row["box"] == list(box)
    assert run("find", "parts.db", tray[0], "--json").rows[0]["counts"].get("gear", 0) < 2
    assert run("exclude", "parts.db", "--json").rows == [row]
    assert run("exclude", "parts.db", "--forget", row["id"], "--json").rows == []
    assert "Only a gallery" in run("exclude", trays, tray[0], status=2).stderr
    assert "needs the picture" in run("exclude", "parts.db", "--box", "1,1,9,9", status=2).stderr


@pytest.mark.parametrize("layout", ["coco", "yolo", "voc"])
def test_evaluate_scores_a_gallery_on_annotations(run, parts_file, examples, annotations, tmp_path, layout):
    if layout == "coco":
        annotations.save_coco(tmp_path / "boxes.json", auto_ids=True)
    elif layout == "voc":
        annotations.save_pascal_voc(tmp_path / "Annotations")
    else:
        annotations.save_yolo_v5(tmp_path / "labels", label_to_id={label: n for n, label in enumerate(examples)})
        (tmp_path / "classes.txt").write_text("\n".join(examples))
    rows = run("evaluate", parts_file, "--queries", tmp_path, "--json").rows
    assert [(row["label"], row["things"]) for row in rows] == [(None, 16), *sorted(_counts(annotations).items())]
    assert min(row["ap50"] for row in rows) > 0.95 and rows[0]["count_error"] == 0


def _counts(annotations):
    return {label: sum(box.label == label for box in annotations.all_boxes) for label in annotations._labels()}


def test_evaluate_cuts_examples_from_photos_that_it_does_not_search(run, annotations, tmp_path):
    annotations.save_coco(tmp_path / "boxes.json", auto_ids=True)
    done = run("evaluate", "boxes.json", "--shots", 1, "--episodes", 1, "--report", "page.html")
    assert "From 1 example a label" in done.stdout and "in 1 photo," in done.stdout and "(mean)" in done.stdout
    assert "so they are rough" in done.stderr
    assert "The photos with the most mistakes" in (tmp_path / "page.html").read_text()
    assert "every one of these photos" in run("evaluate", "boxes.json", "--queries", "boxes.json", status=2).stderr
    assert "whole numbers" in run("evaluate", "boxes.json", "--shots", "all", status=2).stderr
