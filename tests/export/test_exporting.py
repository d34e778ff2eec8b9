"""Whole files, with real networks, run by a bare ONNX Runtime."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from lookalike import Gallery, Inspector, Model, Region
from lookalike.export import ExportError, export_onnx, exporting
from lookalike.inspection.synthetic import draw_board

FORMATS = Path(__file__).parents[1] / "formats"
RNG = np.random.default_rng(0)


def bare(file):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(file, options)


def pixels(picture):
    return np.asarray((picture if isinstance(picture, Image.Image) else Image.open(picture)).convert("RGB"))


def assert_repeats(file, gallery, pictures, rate=None):
    session, given = bare(file), {"false_accept_rate": np.array(rate, np.float32)} if rate else {}
    names = [*json.loads(session.get_modelmeta().custom_metadata_map["labels"]), None]
    assert [each.name for each in session.get_inputs()] == ["image"]
    ours = gallery.recognize_many(pictures, false_accept_rate=rate)
    for picture, answer in zip(pictures, ours, strict=True):
        label, confidence = session.run(["label", "confidence"], {"image": pixels(picture), **given})
        assert (names[label], confidence) == (answer.label, pytest.approx(answer.confidence, abs=1e-3))
    return [answer.label for answer in ours]


def noise(height=40, width=30):
    return Image.fromarray(RNG.integers(256, size=(3, 3, 3), dtype=np.uint8)).resize((width, height))


@pytest.fixture
def tiny(tmp_path):
    """A gallery with a model folder, which is a copy."""
    model = Model.load(shutil.copytree(FORMATS / "model-1-tuned", tmp_path / "model"), cache=False)
    gallery = Gallery(tmp_path / "tiny.db", model=model)
    gallery.add_labelled((label, noise()) for label in ("b", "a", 'болт "猫"'))
    return gallery


def test_the_command_writes_a_file_that_answers_as_the_gallery_does(run, model, pictures, tmp_path):
    shop, gallery = list(pictures("grocery", "train").items())[::16], Gallery(tmp_path / "shop.db", model=model)
    gallery.add_labelled((label, files[0]) for label, files in shop[:3])
    gallery.calibrate(false_accept_rate=0.1)
    (row,) = run("export", "shop.db", "--out", "shop.onnx", "--json").rows
    assert (row["rate"], row["agreed"], row["checked"]) == (0.1, 12, 12) and row["largest_difference"] < 1e-3
    asked = [files[1] for _, files in shop] + [Image.open(shop[0][1][2]).resize((1500, 4000))]
    labels = assert_repeats("shop.onnx", gallery, asked)
    assert None in labels and set(labels) - {None}
    assert assert_repeats("shop.onnx", gallery, asked[:-1], rate=1e-6) != labels[:-1]
    content = Path("shop.onnx").read_bytes()
    assert not any(part in content for part in (bytes(tmp_path), b".jpg", b"JFIF", b"shop.db"))
    onnx.checker.check_model(content)


def test_the_default_model_is_exported_with_the_labels_names(pictures, tmp_path):
    shop, gallery = pictures("grocery", "train"), Gallery(model="dinov2-siglip2")
    gallery.add_vectors(names := ["Banana", "Lemon"], gallery.model.embed([shop[name][0] for name in names]))
    assert gallery.view().state.labels.names
    export_onnx(gallery, tmp_path / "shop.onnx")
    assert assert_repeats(tmp_path / "shop.onnx", gallery, [shop["Banana"][1], shop["Leek"][0]]) == ["Banana", None]


def test_an_inspector_with_a_taught_defect_and_ignored_areas(model, tmp_path):
    inspector = Inspector(model=model)
    inspector.configure(any_angle=False, ignore=[(0, 0, 60, 30), (0.1, 0.05, 0.3, 0.12)])
    inspector.add_good(draw_board(1))
    inspector.add_defect("stain", Region(draw_board(2, "stain"), (200, 130, 320, 240)))
    export = export_onnx(inspector, file := tmp_path / "line.onnx")
    assert export.agreed == export.checked == 8
    session, parts = bare(file), [draw_board(3), draw_board(4, "scratch").resize((300, 700))]
    for part, ours in zip(parts, answers := inspector.inspect_many(parts), strict=True):
        passed, score, scores = session.run(["passed", "score", "map"], {"image": pixels(part)})
        assert (passed, score) == (ours.passed, pytest.approx(ours.score, abs=1e-3))
        assert scores == pytest.approx(ours.heat, abs=1e-3)
    assert [ours.passed for ours in answers] == [True, False]
    with pytest.raises(Exception, match="areas to ignore"):
        session.run(None, {"image": pixels(noise(20, 20))})
    inspector.configure(smallest_defect=5)
    with pytest.raises(ExportError, match="tiles"):
        export_onnx(inspector, file)


def test_a_gallery_beyond_the_exact_limit_is_exported_with_every_label(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("lookalike.gallery.gallery.LARGEST_EXACT", 10)
    monkeypatch.setattr("lookalike.gallery.indexed.fitting._SAMPLE_ROWS", 16)
    tiny.add_labelled((f"label {number}", noise()) for number in range(20))
    export_onnx(tiny, file := tmp_path / "large.onnx")
    assert len(tiny.view().state.labels.counts) < 23
    assert_repeats(file, tiny, [noise() for _ in range(10)])


def test_an_older_network_is_converted_and_its_notes_and_names_are_left_out(tmp_path):
    folder = shutil.copytree(FORMATS / "model-1-tuned", tmp_path / "model")
    network = onnx.version_converter.convert_version(onnx.load(folder / "encoder.onnx"), 13)
    for part in (network, network.graph, *network.graph.node):
        part.doc_string = "/home/someone/train.py"
        part.metadata_props.add(key="stack", value="/home/someone/train.py")
    network.graph.name = network.graph.node[0].name = "/home/someone"
    onnx.save(network, folder / "encoder.onnx")
    (gallery := Gallery(model=folder)).add("a", noise())
    export_onnx(gallery, tmp_path / "a.onnx")
    assert b"someone" not in (tmp_path / "a.onnx").read_bytes()


def test_a_file_that_fails_its_check_is_not_written(tiny, tmp_path, monkeypatch):
    right = exporting.preprocessed
    monkeypatch.setattr(exporting, "preprocessed", lambda image, steps: right(255 - image, steps))
    with pytest.raises(ExportError, match="repeated only"):
        export_onnx(tiny, tmp_path / "wrong.onnx")
    assert not (tmp_path / "wrong.onnx").exists()


def test_only_an_earlier_export_is_replaced(run, tiny):
    Path("mine.onnx").write_bytes(b"mine")
    assert "--overwrite" in run("export", "tiny.db", "--out", "mine.onnx", status=2).stderr
    assert ".onnx" in run("export", "tiny.db", "--out", "tiny.db", "--overwrite", status=2).stderr
    run("export", "absent.db", "--out", "new.onnx", status=2)
    assert Path("mine.onnx").read_bytes() == b"mine" and not Path("absent.db").exists()
    assert "12 of 12" in run("export", "tiny.db", "--out", "mine.onnx", "--overwrite").stdout
    tiny.remove("b")
    run("export", "tiny.db", "--out", "mine.onnx")
    assert_repeats("mine.onnx", tiny, [noise() for _ in range(5)])


@pytest.mark.parametrize(
    ("name", "reason"), [("faces", "aligns each face"), ("handwriting-2", "paper"), (FORMATS / "model-1", "learned")]
)
def test_what_cannot_be_exported_is_refused_with_the_reason(name, reason, tmp_path):
    gallery = Gallery(model=name)
    gallery.add_vectors(["a"], np.ones((1, gallery.model.dimension), np.float32))
    with pytest.raises(ExportError, match=reason):
        export_onnx(gallery, tmp_path / "a.onnx")
