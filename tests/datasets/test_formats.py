"""Each format's own corners: shapes, splits, number spellings, and what must be refused."""

import contextlib
import json
import re

import numpy as np
import pytest
from faster_coco_eval.core import mask as coco_masks
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

from lookalike import Gallery
from lookalike.datasets.annotations import read_annotations
from lookalike.datasets.labelled import read_labelled
from lookalike.errors import InputError
from lookalike.inspection.folders import read_parts

BOX = (20, 10, 120, 60)
ROW = "0 0.35 0.35 0.5 0.5"
PHOTO = Image.fromarray(np.random.default_rng(0).integers(0, 255, (100, 200, 3), np.uint8))


def lay_out(root, files):
    """Files by their paths. None is a photo of 200 × 100 pixels."""
    for name, content in files.items():
        (file := root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None or isinstance(content, Image.Image):
            (content or PHOTO).save(file)
        else:
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def boxes(source):
    return {photo.path.stem: photo.boxes for photo in read_annotations(source)}


def coco(*annotations, name="a.png"):
    return {
        "images": [{"id": 1, "file_name": name, "width": 200, "height": 100}],
        "categories": [{"id": 1, "name": "nut"}],
        "annotations": [{"image_id": 1, "category_id": 1} | one for one in annotations],
    }


def labelme(*shapes):
    return {"shapes": [{"label": "nut"} | one for one in shapes], "imagePath": "..\\old\\a.jpg", "imageWidth": 200}


def voc(inner):
    return f"<annotation><filename>a.png</filename><object><name>nut</name>{inner}</object></annotation>"


def mask(*marks, mode="L"):
    picture = Image.new(mode, (200, 100))
    for (left, top, right, bottom), value in marks:
        ImageDraw.Draw(picture).rectangle((left, top, right - 1, bottom - 1), value)
    return picture


CVAT = {"attributes": {"occluded": False}}
RUNS = {"size": [100, 200], "counts": [2010, *[50, 50] * 99, 50, 8040]}
BNDBOX = "<bndbox><xmin>21,2</xmin><ymin> 11.0 </ymin><xmax>1.2e2</xmax><ymax>60</ymax></bndbox>"


@pytest.mark.parametrize(
    "document",
    [
        coco({"bbox": ["20", "10", "100.0", 50], "image_id": "1", "category_id": 1.0}),
        coco({"segmentation": [[20, 10, 40, 10, 30, 30], [100, 60, 120, 60, 110, 50]]}),
        coco({"bbox": [], "segmentation": RUNS}),
        coco({"bbox": [20, 10, 100, 50], "segmentation": RUNS, "iscrowd": 1} | CVAT),
        coco({"bbox": [45, -15, 50, 100], "attributes": {"rotation": 270.0}}),
        labelme({"shape_type": "rectangle", "points": [[120, 60], [20, 10]]}),
        labelme({"points": [[20, 10], [120, 30], [50, 60]]}, {"label": "_background_", "points": [[1, 1], [9, 9]]}),
        labelme({"shape_type": "oriented_rectangle", "points": [[70, 10], [120, 30], [70, 60], [20, 30]]}),
        labelme({"shape_type": "linestrip", "points": [[20, 10], [30, 60], [120, 20]]}),
        labelme({"shape_type": "mask", "points": [[20, 10], [119, 59]]}),
        labelme(
            {"shape_type": "circle", "points": [[45, 35], [60, 55]], "group_id": 0},
            {"shape_type": "point", "points": [[120, 30]], "group_id": 0},
        ),
        voc(BNDBOX + "<part><name>hole</name><bndbox><xmin>1</xmin></bndbox></part>"),
        voc("<polygon><pt><x>20</x><y>10</y></pt><pt><x>120</x><y>60</y></pt></polygon>"),
        voc(
            "<bndbox><xmin>46</xmin><ymin>-14</ymin><xmax>95</xmax><ymax>85</ymax></bndbox>"
            "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
        ),
        *(
            f'<annotations><image name="a.png" width="200" height="100"><tag label="x"/>{shape}</image></annotations>'
            for shape in (
                '<box label="nut" xtl="45" ytl="-15" xbr="95" ybr="85" rotation="90.00"/>',
                '<ellipse label="nut" cx="70" cy="35" rx="25" ry="50" rotation="90"/>',
                '<mask label="nut" rle="0, 5000" left="20" top="10" width="100" height="50"/>',
                '<polyline label="nut" points="20.00,10.00;120.00,60.00"/>',
                '<polygon label="nut" group_id="1" points="20,10;30,10;30,20"/>'
                '<polygon label="nut" group_id="1" points="99,50;120,50;120,60"/>',
                '<skeleton label="nut"><points label="1" points="20,10"/><points label="2" points="120,60"/>'
                '<points label="3" outside="1" points="0,0"/></skeleton>',
            )
        ),
    ],
)
def test_each_shape_gives_the_box_round_it(tmp_path, document):
    name = "annotations/a.xml" if isinstance(document, str) else "annotations/a.json"
    lay_out(tmp_path, {"images/a.png": None, name: document})
    for source in ("", name, "annotations", "images"):
        assert boxes(tmp_path / source) == {"a": [("nut", BOX)]}


def test_a_turned_circle_keeps_its_box_and_a_turned_square_grows(tmp_path):
    shapes = '<ellipse label="a" cx="50" cy="50" rx="20" ry="20" rotation="45"/>'
    shapes += '<box label="b" xtl="30" ytl="30" xbr="70" ybr="70" rotation="45"/>'
    lay_out(tmp_path, {"a.png": None, "a.xml": f'<annotations><image name="a.png">{shapes}</image></annotations>'})
    assert boxes(tmp_path) == {"a": [("a", (30, 30, 70, 70)), ("b", (22, 22, 78, 78))]}


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 199), st.integers(1, 300)), min_size=2, max_size=6))
def test_packed_runs_give_the_box_that_cocos_own_tools_give(tmp_path_factory, runs):
    pixels = np.zeros(100 * 200, np.uint8)
    for row, column, length in [*runs, (50, 50, 1)]:
        pixels[100 * column + row :][:length] = 1
    packed = coco_masks.encode(np.asfortranarray(pixels.reshape(200, 100).T))
    x, y, width, height = coco_masks.toBbox(packed).tolist()
    document = coco({"segmentation": {"size": packed["size"], "counts": packed["counts"].decode()}})
    root = lay_out(tmp_path_factory.getbasetemp() / "runs", {"a.png": None, "a.json": document})
    assert boxes(root) == {"a": [("nut", (x, y, x + width, y + height))]}


def test_a_track_moves_evenly_until_it_is_outside(tmp_path):
    shapes = "".join(
        f'<box frame="{frame}" outside="{int(frame == 3)}" xtl="{left}" ytl="10" xbr="120" ybr="60"/>'
        for frame, left in ((0, 20), (2, 40), (3, 40))
    )
    file = lay_out(tmp_path, {"a.xml": f'<annotations><track label="nut">{shapes}</track></annotations>'}) / "a.xml"
    with pytest.raises(InputError, match="Save images"):
        read_annotations(file)
    lay_out(tmp_path, {f"images/frame_00000{frame}.PNG": None for frame in range(5)})
    assert [[box[0] for _, box in own] for own in boxes(file).values()] == [[20], [30], [40], [], []]


def test_splits_with_namesakes_keep_their_own_boxes_and_other_tasks_are_passed_over(tmp_path):
    files = {"annotations/panoptic_val.json": coco({"segments_info": []})}
    files["annotations/stuff_val.json"] = coco({"bbox": [0, 0, 200, 100]})
    for left, split in enumerate(("train", "val")):
        files[f"images/{split}/a.png"] = None
        files[f"annotations/instances_{split}.json"] = coco({"bbox": [left, 0, 9, 9]})
    found = [(one.path.parent.name, one.box) for one in read_labelled(lay_out(tmp_path, files))]
    assert found == [("train", (0, 0, 9, 9)), ("val", (1, 0, 10, 9))]


def test_crowds_and_difficult_things_are_kept_apart(tmp_path, caplog):
    files = {"a.json": coco({"bbox": [0, 0, 9, 9]}, {"bbox": [20, 10, 100, 50], "iscrowd": 1, "segmentation": RUNS})}
    files |= {"b.xml": voc(BNDBOX + "<difficult>1</difficult>"), "a.png": None, "b.png": None}
    a, b = read_annotations(lay_out(tmp_path, files))
    assert (a.crowds, b.boxes, b.difficult) == ([("nut", BOX)],) * 3
    assert len(read_labelled(tmp_path)) == 2 and "1 region" in caplog.text


def test_a_voc_list_gives_its_split(tmp_path):
    files = {"ImageSets/Main/val.txt": "b\r\nc\r\n", "ImageSets/Main/nut_val.txt": "b -1\nc  1\n"}
    for name in "abc":
        files |= {f"JPEGImages/{name}.jpg": None, f"Annotations/{name}.xml": voc(BNDBOX)}
        files[f"SegmentationClass/{name}.png"] = mask(((0, 0, 9, 9), 7))
    lay_out(tmp_path, files)
    assert [list(boxes(tmp_path / name)) for name in ("", *list(files)[:2])] == [["a", "b", "c"], ["b", "c"], ["c"]]
    assert {one.path.suffix for one in read_labelled(tmp_path)} == {".jpg"}


@pytest.mark.parametrize(
    "row",
    [
        "0.0 3.5e-01 .35 +0.5 5E-1",
        "0.000000e+00\t0,35\t0,35\t0,5\t0,5\r\n",
        f"\ufeff\n{ROW} 0.93\n{ROW}",
        ROW.encode("utf-16"),
        "0 0.35 0.1 0.6 0.3 0.35 0.6 0.1 0.3",
        "0 0.1 0.1 0.6 0.1 0.3 0.6 0.99",
    ],
)
def test_a_yolo_row_in_any_spelling(tmp_path, row):
    lay_out(tmp_path, {"a.png": None, "a.txt": row, "_darknet.labels": "nut", "empty.png": None})
    assert boxes(tmp_path) == {"a": [("nut", BOX)], "empty": []}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.yaml", "train: images/train\nval: [images/val]\nnames: {'0': nut}"),
        ("data.yaml", "path: C:\\gone\ntrain: /content/set/images/train\nvalidation: val.txt\ntest:\nnames: [nut]"),
        ("data.yaml", "train: train.txt\nval: val.txt\nnc: 1"),
        ("settings/set.yml", "path: ..\ntrain: [train.txt, val.txt]\nnames: [nut]"),
        ("obj.data", "classes = 1\ntrain = data/train.txt\nvalid = data/val.txt\nnames = data/obj.names\n"),
    ],
)
def test_a_description_gives_exactly_its_pictures(tmp_path, name, text):
    files = {name: text, "train.txt": "./images/train/a.png\n", "val.txt": "data\\images\\val\\b.png\r\n"}
    files |= {"obj.names": "nut", "labels/train/a.txt": ROW, "labels/rejected/c.txt": ROW}
    lay_out(tmp_path, files | dict.fromkeys(("images/train/a.png", "images/val/b.png", "images/rejected/c.png")))
    for source in [name] + [""] * ("/" not in name):
        assert boxes(tmp_path / source) == {"a": [("nut", BOX)], "b": []}
    assert boxes(tmp_path / "train.txt") == {"a": [("nut", BOX)]}


def test_annotations_behind_a_link_are_read(tmp_path):
    lay_out(tmp_path, {"set/a.png": None, "elsewhere/a.xml": voc(BNDBOX)})
    (tmp_path / "set/boxes").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/loop").symlink_to(tmp_path / "set")
    assert boxes(tmp_path / "set") == {"a": [("nut", BOX)]}


def test_keypoints_are_no_outline(tmp_path):
    files = {"a.png": None, "a.txt": f"{ROW} 0.9 0.9 2 0 0 0", "data.yaml": "kpt_shape: [2, 3]\nnames: [nut]"}
    assert boxes(lay_out(tmp_path, files)) == {"a": [("nut", BOX)]}


@pytest.mark.parametrize("key", ["path", "train", "names", "nc"])
def test_nested_aliases_are_refused_at_once(tmp_path, key):
    lines = ["a0: &a0 [x]"] + [f"a{n}: &a{n} [{','.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    lay_out(tmp_path, {"data.yaml": "\n".join([*lines, "names: [nut]", f"{key}: *a11"])})
    with pytest.raises(InputError, match=r"data\.yaml"):
        read_labelled(tmp_path / "data.yaml")


OTHER = (150, 70, 160, 90)
TWO = [("nut", BOX), ("bolt", OTHER)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"masks/a.png": mask((BOX, 1), (OTHER, 1))}, [("object", BOX), ("object", OTHER)]),
        *(
            ({name: mask((BOX, 255))}, [("object", BOX)])
            for name in ("images/a.png", "images/a_label.bmp", "masks/mask_a.png", "seg/a.png", "ann_dir/a.png")
        ),
        ({"masks/a.png": mask((BOX, 255)).filter(ImageFilter.GaussianBlur(1))}, [("object", BOX)]),
        ({"masks/nut/a.jpg": mask((BOX, 255)), "masks/bolt/a.png": mask((OTHER, 1), mode="1")}, TWO),
        ({"ground_truth/nut/a_mask.png": mask((BOX, "white"), mode="RGB")}, TWO[:1]),
        (
            {"images/a_mask.png": mask((BOX, 1), (OTHER, 2)), "images/_classes.csv": "0, background\n1, nut\n2, bolt"},
            TWO,
        ),
        (
            {"masks/a.png": mask((BOX, 1), (OTHER, 2)), "masks/_classes.csv": 'Class;Pixel Value\r"nut";1\rbolt;2,0'},
            TWO,
        ),
        (
            {
                "masks/a.png": mask((BOX, 1), (OTHER, 2), ((0, 0, 5, 5), 255), mode="I;16"),
                "data.yaml": "train: images\nmasks_dir: masks\nnames: [background, nut, bolt]",
            },
            TWO,
        ),
        (
            {
                "SegmentationClass/a.png": mask((BOX, (128, 0, 7)), mode="RGB"),
                "SegmentationObject/a.png": mask((BOX, "red"), ((70, 10, 120, 60), "blue"), mode="RGB"),
                "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\nnut:128,0,7::\nbolt:1,2,3::",
            },
            [("nut", (20, 10, 70, 60)), ("nut", (70, 10, 120, 60))],
        ),
    ],
)
def test_each_region_of_a_mask_is_a_thing(tmp_path, files, expected):
    lay_out(tmp_path, files | {"images/a.jpg": None})
    for source in ["", "images", *({"data.yaml"} & files.keys())]:
        assert {name: sorted(own) for name, own in boxes(tmp_path / source).items()} == {"a": sorted(expected)}


def test_a_split_takes_its_own_masks(tmp_path):
    files = {"masks/train/a.png": mask((BOX, 1)), "masks/val/a.png": mask((OTHER, 1))}
    lay_out(tmp_path, files | {"images/train/a.jpg": None, "images/val/a.jpg": None})
    assert boxes(tmp_path / "images/val") == {"a": [("object", OTHER)]}


@pytest.mark.parametrize(
    ("split", "name"),
    [
        ("val2017", "annotations/instances_{}.json"),
        ("images/val", "annotations/{}.json"),
        ("valid", "{}.json"),
        ("nuts", "{}_coco.json"),
        ("val", "{}_masks/a.png"),
        ("val", "masks/{}/a.png"),
    ],
)
def test_a_split_finds_the_annotations_that_bear_its_name(tmp_path, split, name):
    own, other = coco({"bbox": [20, 10, 100, 50]}), coco({"bbox": [1, 1, 9, 9]})
    if name.endswith(".png"):
        own, other = mask((BOX, 1)), mask((OTHER, 1))
    files = {name.format(split.removeprefix("images/")): own, name.format("train"): other}
    (picture,) = read_labelled(lay_out(tmp_path, files | {f"{split}/a.png": None}) / split)
    assert picture.box == BOX


def test_a_drawing_in_two_formats_is_no_mask(tmp_path):
    lay_out(tmp_path, dict.fromkeys(("logo/a.png", "logo/a.jpg"), mask((BOX, 255))))
    assert [(one.label, one.box) for one in read_labelled(tmp_path)] == [("logo", None)] * 2


def test_a_label_on_the_command_line_names_the_boxes(cli, tmp_path):
    lay_out(tmp_path, {"nuts/a.jpg": None, "nuts/a.png": mask((BOX, 255))})
    cli("add", "parts.db", "nuts", "--label", "hex nut", "--model", "dinov2-small", cwd=tmp_path)
    assert [(one.label, one.box) for one in Gallery(tmp_path / "parts.db").examples()] == [("hex nut", BOX)]


def test_photos_of_masks_are_a_label(tmp_path):
    lay_out(tmp_path, dict.fromkeys(("mask/1.png", "mask/2.jpg", "glove/1.png", "glove/2.jpg")))
    assert [(one.label, one.box) for one in read_labelled(tmp_path)] == [("glove", None)] * 2 + [("mask", None)] * 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("tasks.json", [{"annotations": [{"result": [{"value": {"rectanglelabels": ["nut"]}}]}]}], "Label Studio"),
        ("via.json", {"a.png1": {"regions": [{"shape_attributes": {"name": "rect"}}]}}, "VIA"),
        ("via.csv", 'filename,region_shape_attributes\na.png,"{}"', "VIA"),
        ("ml.json", [{"image": "a.png", "annotations": [{"coordinates": {"x": 1}}]}], "CreateML"),
        ("ann/a.png.json", {"objects": [{"classTitle": "nut"}]}, "Supervisely"),
        ("train.tfrecord", b"\0", "TFRecord"),
        ("labelTxt/a.txt", "imagesource:GoogleEarth\ngsd:0.1\n1 1 9 1 9 9 1 9 plane 0", "DOTA"),
        ("labels/a.txt", "1 1 9 1 9 9 1 9 plane 0", "DOTA"),
        ("label_2/a.txt", "Car 0.00 0 -1.5 20 10 120 60 1.6 1.6 3.6 -0.6 1.7 46.7 -1.5", "KITTI"),
        ("panoptic.json", coco({"segments_info": []}), "COCO panoptic"),
        ("images/a.txt", "hex nut 20 10 120 60", "unknown format"),
        ("gt/gt_a.txt", "1,1,9,1,9,9,1,9,text", "unknown format"),
        ("_annotations.txt", "a.png 20,10,120,60,0", "unknown format"),
        ("makesense.csv", "nut,20,10,100,50,a.png,200,100", "unknown format"),
        ("automl.csv", "TRAIN,gs://bucket/a.png,nut,0.1,0.1,,,0.6,0.6,,", "unknown format"),
        ("info.dat", "images/a.png 1 20 10 100 50", "unknown format"),
        ("Label.txt", 'images/a.png\t[{"points": [[20, 10], [120, 60]]}]', "unknown format"),
        ("gt/gt.txt", "1,1,20,10,100,50,1,1,1", "unknown format"),
        ("annotations/a.mat", b"MATLAB 5.0", "unknown format"),
        ("Annotation/pug/a", voc(BNDBOX), "unknown format"),
        ("gtFine/a_gtFine_labelIds.png", mask((BOX, 7)), "Cityscapes"),
        ("train_labels/a_L.png", mask((BOX, 7)), "no picture has its name"),
        ("retina.csv", "images/a.png,20,10,120,60,nut", "unknown format"),
        ("metadata.jsonl", {"file_name": "images/a.png", "objects": {"bbox": [[1, 2, 3, 4]]}}, "unknown format"),
        ("dlib.xml", "<dataset><image file='a.png'><box top='1'/></image></dataset>", "unknown format"),
        ("_annotations.csv", "filename,class,xmin,ymin,xmax,ymax\na.png,nut,1,2,30,40", "Give that file"),
        ("set.json", coco({"bbox": [0.2, 0.2, 0.5, 0.5]}), "fractions"),
        ("set.json", coco({"bbox": [1, 1, 9, 9, 30]}), "four finite numbers"),
        ("set.json", coco({"bbox": [1, 1, 9, 9]}, name="b.png"), "about no picture"),
        ("a.json", labelme({"shape_type": "star", "points": [[1, 1]]}), '"star" is not known'),
        ("masks/a.png", mask((BOX, 1), (OTHER, 2)), "has no name"),
        ("masks/mask_1.png", mask((BOX, 1)), "no picture has its name"),
    ],
)
def test_a_whole_picture_is_never_taught_in_place_of_boxes(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_labelled(lay_out(tmp_path, {"images/a.png": None, name: content}))


@pytest.mark.parametrize("annotations", [{"labels/a.txt": ROW}, {"masks/a.png": mask((BOX, 1))}])
def test_a_part_with_a_boxed_defect_is_never_learned_as_good(tmp_path, annotations):
    lay_out(tmp_path, {"images/a.png": None, "images/b.png": None} | annotations)
    for folder in (tmp_path, tmp_path / "images"):
        with pytest.raises(InputError, match="would be learned as a good part"):
            read_parts(folder)


SOUND = {
    "a.json": json.dumps(
        coco({"bbox": [1, 2, 30, 40], "iscrowd": 0} | CVAT, {"segmentation": RUNS | {"counts": "52"}})
    ),
    "b.json": json.dumps(labelme({"shape_type": "circle", "points": [[45, 35], [60, 55]], "group_id": 1})),
    "a.xml": voc(BNDBOX),
    "b.xml": '<annotations><image name="a.png" width="200"><mask label="n" left="2" top="1" width="9" height="5"/>'
    "</image></annotations>",
    "data.yaml": 'path: "."\ntrain: ["."]\nnc: 1\nnames: {0: "nut"}',
    "a.txt": ROW,
}


@settings(max_examples=300)
@given(
    st.sampled_from(list(SOUND)), st.integers(0, 99), st.sampled_from(["null", "[]", "{}", '""', "-1", "1e999", "0"])
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, name, place, value):
    spans = [found.span() for found in re.finditer(r'"[^"]*"|[\d.]+|\[[^][]*\]', SOUND[name])]
    start, stop = spans[place % len(spans)]
    files = {"a.png": None, "a.txt": ROW, name: SOUND[name][:start] + value + SOUND[name][stop:]}
    root = lay_out(tmp_path_factory.getbasetemp() / f"damaged {name}", files)
    with contextlib.suppress(InputError):
        for picture in read_labelled(root):
            assert picture.box and 0 <= picture.box[0] < picture.box[2] and picture.label != "None"
