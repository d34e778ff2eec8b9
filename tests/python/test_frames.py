"""DataFrames and Hugging Face data sets come in; DataFrames and supervision's detections go out."""

import zipfile
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import supervision
from PIL import Image

from lookalike import Gallery, Region, to_dataframe, to_detections
from lookalike.datasets.frames import read_frame
from lookalike.datasets.labelled import read_labelled
from lookalike.errors import InputError, PictureError
from lookalike.evaluation import evaluate
from lookalike.finding import Scene, Thing
from lookalike.images import load_picture


def data_set(pictures, labels):
    features = datasets.Features(image=datasets.Image(), fine=datasets.ClassLabel(names=sorted(set(labels))))
    return datasets.Dataset.from_dict({"image": pictures, "fine": labels}, features)


def zipped(files):
    with zipfile.ZipFile(archive := Path(files[0]).with_name("all.zip"), "w") as opened:
        for number, file in enumerate(files):
            opened.write(file, f"{number}.png")
    return [f"zip://{number}.png::{archive}" for number in range(len(files))]


FORMS = {
    "paths": lambda files, labels: pd.DataFrame({"file": files, "species": labels}, index=range(9, 0, -1)),
    "arrays": lambda files, labels: pd.DataFrame({"x": [np.asarray(Image.open(f)) for f in files], "class": labels}),
    "data set of paths": data_set,
    "data set of bytes": lambda files, labels: data_set([Path(f).read_bytes() for f in files], labels).with_format(
        "np"
    ),
    "data set in a zip": lambda files, labels: data_set(zipped(files), labels),
    "stream": lambda files, labels: data_set([Image.open(f).copy() for f in files], labels).to_iterable_dataset(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_its_pictures_and_labels(parts, form):
    read = read_frame(FORMS[form](*parts))
    assert [picture.label for picture in read] == parts[1]
    assert [load_picture(picture.image) for picture in read] == [load_picture(file) for file in parts[0]]


@pytest.mark.parametrize("form", ["paths", "data set of bytes"])
def test_it_is_taken_wherever_a_labelled_set_is(parts, model, form, tmp_path):
    frame, options = FORMS[form](*parts), {"model": model, "shots": 1, "episodes": 2}
    for add in (Gallery.add_folder, Gallery.add_labelled):
        add(gallery := Gallery(model=model), frame)
        assert gallery.labels() == {"gear": 3, "key": 3, "leaf": 3}
    (gallery := Gallery(model=model)).add_vectors(parts[1][:3], model.embed(parts[0][:3]))
    assert gallery.calibrate(known=frame).held["known"] >= 6
    evaluation = evaluate(frame, report=tmp_path / "report.html", **options)
    assert evaluation.results == evaluate(zip(parts[1], parts[0], strict=True), **options).results
    assert "<th>accuracy</th>" in evaluation._repr_html_()


def test_other_columns_are_read_as_in_a_list(parts, tmp_path):
    boxes = {"left": [0.1, None], "top": [0.2, None], "right": [0.5, None], "bottom": [1, None]}
    frame = pd.DataFrame({"path": parts[0][:2], "label": [7, 8], "group": "day 1", "sku": ["=A1", None], **boxes})
    frame.to_csv(tmp_path / "list.csv", index=False)
    assert read_frame(frame) == read_labelled(tmp_path / "list.csv")
    held = read_frame(frame.assign(path=[Image.open(file) for file in parts[0][:2]], vector=[np.ones(9)] * 2))[0]
    assert (held.label, held.box, held.details["sku"]) == ("7", (32, 64, 160, 320), "=A1")
    assert "vector" not in held.details


def test_a_box_in_one_cell_is_read(parts):
    frame, box = pd.DataFrame({"path": parts[0][:1], "label": ["gear"]}), (10, 20, 110, 60)
    for cell in (list(box), np.array(box, float), tuple(np.array(box))):
        assert read_frame(frame.assign(box=[cell]))[0].box == box
    assert read_frame(frame.assign(path=[Region(parts[0][0], box)]))[0].box == box


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("bbox", [1, 2, 30, 40]),
        ("boxes", np.ones((2, 4))),
        ("objects", {"bbox": [[1, 2, 30, 40]], "category": [0]}),
        ("things", [{"xmin": 1, "ymin": 2, "xmax": 30, "ymax": 40}]),
        ("mask", Image.new("L", (5, 5))),
    ],
)
def test_a_whole_picture_is_never_taught_in_place_of_a_tables_shapes(parts, name, cell):
    with pytest.raises(InputError, match=f'boxes or masks in "{name}"'):
        read_frame(pd.DataFrame({"path": parts[0][:2], "label": "gear", name: pd.Series([None, cell])}))


def test_every_method_takes_the_same_forms_of_a_labelled_set(parts, model):
    (files, labels), gallery = parts, Gallery(model=model)
    gallery.add_labelled({labels[0]: files[0], labels[1]: [Image.open(files[1])]})
    assert gallery.calibrate(known=np.array([labels[3:5], files[3:5]]).T).held["known"] == 2
    for pairs, cause in [([(files[0], "a")], "its path first"), ([(1, 2, 3)], "not a .label, path. pair")]:
        with pytest.raises(InputError, match=cause):
            gallery.add_labelled(pairs)


def test_a_table_that_cannot_be_read_says_why(parts, model):
    files, labels = parts
    for table, cause in [
        (pd.DataFrame({"path": files, "a": labels, "b": labels}), 'no label column among "a", "b"'),
        (pd.DataFrame({"a": files, "label": labels}), "no picture column"),
        (pd.DataFrame({"path": files[:2], "label": ["a", None]}), "row 2, has no label"),
        (pd.DataFrame({"path": [files[0], None], "label": ["a", "b"]}), "row 2, has no path"),
        (pd.DataFrame({"path": [], "label": []}), "is empty"),
        (data_set(files, labels).map(lambda row: {"fine": -1}), "row 1, has no label"),
        (pd.DataFrame({"path": files, "label": [["a", "b"]] * 9}), 'more than a name in its column "label"'),
        (pd.DataFrame([[files[0], "a", "b"]], columns=["path", "label", "label"]), "two columns of one name"),
        (datasets.DatasetDict(train=data_set(files, labels)), "one of them: train"),
    ]:
        with pytest.raises(InputError, match=cause):
            Gallery(model=model).add_labelled(table)
    with pytest.raises(InputError, match="column of pictures"):
        model.embed(pd.DataFrame({"path": files}))


def test_results_become_a_row_each(parts, model):
    (files, labels), gallery = parts, Gallery(model=model)
    gallery.add_labelled(pd.DataFrame({"path": files[:6], "label": labels[:6], "shelf": [4, 5, 6] * 2}))
    frame = to_dataframe(gallery.recognize_each([*files[6:], "gone.png"], closed_set=True))
    assert list(frame["label"][:3]) == labels[6:] and list(frame["best.details.shelf"][:3]) == ["4", "5", "6"]
    assert list(frame["error"].notna()) == [False, False, False, True]
    assert to_dataframe([]).empty


THINGS = (Thing("nut", (1, 2, 30, 40), 0.9), Thing(None, (5, 5, 9, 9), 0.5))


def test_a_scene_counts_zero_of_what_it_lacks():
    frame = to_dataframe([Scene("a", 50, 50, THINGS), Scene("b", 50, 50, ()), PictureError("cut")])
    assert frame["counts.nut"].tolist() == [1, 0, pd.NA]


def test_supervision_draws_a_scene():
    detections = to_detections(Scene("a", 50, 50, THINGS), {"gear": 1, "nut": 2})
    assert detections.xyxy.tolist() == [[1, 2, 30, 40], [5, 5, 9, 9]]
    assert (list(detections.class_id), list(detections["class_name"])) == ([1, 2], ["nut", "unknown"])
    assert supervision.BoxAnnotator().annotate(np.zeros((50, 50, 3), np.uint8), detections)[2, 20].any()
    assert len(to_detections(Scene("b", 50, 50, ()))) == 0
    with pytest.raises(InputError, match="not among the labels"):
        to_detections(Scene("a", 50, 50, THINGS), ["gear"])
