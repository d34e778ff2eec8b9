"""Whole runs on real pictures, with the small fast model and a few steps."""

import contextlib
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file
from typer.testing import CliRunner

from lookalike import Gallery, Model
from lookalike.cli.app import build_app
from lookalike.core.examples import Examples
from lookalike.errors import GalleryError, InputError, ModelError
from lookalike.models.catalogue import PRETRAINED
from lookalike.models.dinov2 import SMALL, Recipe
from lookalike.models.weights import fetch
from lookalike.tasks.recognition import Rule, fit, predict
from lookalike.train.finetune import finetune
from lookalike.train.finetune.encoder import Encoder
from lookalike.train.finetune.material import Material
from lookalike.train.finetune.run import _learn
from lookalike.train.finetune.settings import Settings
from lookalike.train.finetune.stand_ins import blends
from lookalike.train.finetune.tuners import EncoderTuner, HeadTuner
from lookalike.train.hardware import open_hardware

FAST = "dinov2-small-fast"


@pytest.fixture(scope="module")
def cells(pictures):
    return {label: files[:3] for label, files in list(pictures("blood").items())[:3]}


@pytest.fixture(scope="module")
def shallow(tmp_path_factory):
    """Within `with shallow():`, FAST is the real network's first five blocks, which train in under half the time."""
    file = tmp_path_factory.mktemp("shallow") / "model.safetensors"
    later = tuple(f"encoder.layer.{block}." for block in range(5, 12))
    save_file({name: v for name, v in load_file(*fetch([SMALL])).items() if not name.startswith(later)}, file)

    @contextlib.contextmanager
    def in_use():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("lookalike.train.finetune.encoder.fetch", lambda files: [file])
            patch.setitem(PRETRAINED, FAST, replace(PRETRAINED[FAST], recipe=Recipe(size=112, middle_block=3)))
            yield

    return in_use


@pytest.fixture
def tuner(cells, shallow):
    with shallow(), open_hardware("auto") as hardware:

        def make(kind, pool=None, **options):
            encoder, material = Encoder(PRETRAINED[FAST].recipe), Material.read(cells, pool)
            return kind(encoder, material, Settings(**options), hardware, lambda pictures: None)

        yield make


@pytest.fixture(scope="module")
def tuned(cells, shallow, tmp_path_factory):
    options = {"model": FAST, "steps": 24, "validation": 0, "learning_rate": 2e-3}
    with shallow():
        return finetune(cells, tmp_path_factory.mktemp("tuned"), **options).folder


def test_the_command_reports_its_check_and_what_it_left_out(cells, tmp_path, caplog):
    """On a gallery whose files are gone, with a broken file among the unlabelled ones."""
    (pool := tmp_path / "pool").mkdir()
    (pool / "broken.jpg").write_bytes(b"")
    with Gallery(tmp_path / "cells.db", model=FAST) as gallery:
        for label, files in cells.items():
            gallery.add(label, *(file.read_bytes() for file in files))
            shutil.copy(files[0], pool)
    arguments = [tmp_path / "cells.db", "--out", tmp_path / "model", "--unlabelled", pool]
    options = "--tune head --augment 0 --steps 3 --json"
    done = CliRunner().invoke(build_app(), ["finetune", *map(str, arguments), *options.split()], catch_exceptions=False)
    row = json.loads(done.stdout)
    assert (done.exit_code, row["labels"], row["examples"], row["unlabelled"], row["steps"]) == (1, 3, 9, 3, 6)
    assert "broken.jpg" in done.stderr and "broken.jpg" in row["errors"][0]
    assert row["verdict"] in ("unclear", "not helped")  # three pictures can prove nothing
    assert any(record.levelname == "WARNING" and "of 3 held-out" in record.message for record in caplog.records)
    notes = Model.load(tmp_path / "model").manifest.notes
    assert (notes["tuned_from"], notes["check"]["verdict"]) == (FAST, row["verdict"])


def test_scores_on_trained_examples_are_not_taken_at_face_value(tuned):
    calibration, usual = Model.load(tuned).manifest.calibration, PRETRAINED[FAST].calibration
    assert calibration.pair_spread >= usual.pair_spread
    gallery = Gallery(model=tuned)
    gallery.add_vectors(
        list(map(str, range(200))), np.random.default_rng(0).normal(size=(200, gallery.model.dimension))
    )
    assert gallery.threshold().rough and gallery.threshold().source == "tuned"  # 200 labels would be firm


def test_blends_keep_a_tuned_model_saying_unknown(tuned, cells, pictures):
    model = Model.load(tuned)
    calibration, everyone = model.manifest.calibration, pictures("blood")
    strangers = model.embed(file for label in everyone if label not in cells for file in everyone[label][:8])

    def fitted(scale, labelled):
        labels, files = zip(*((label, file) for label in labelled for file in labelled[label][:3]), strict=True)
        rule = replace(Rule.of(model), scale=scale)
        return rule, fit(rule, Examples.group(model.embed(files), labels))

    both = calibration, replace(calibration, stand_ins=None)
    with_blends, without = (predict(*fitted(scale, cells), strangers, rate=0.1).accepted.mean() for scale in both)
    assert with_blends <= 0.25 and without > with_blends
    # Labels of another kind, which blends of cells are nothing like, keep the threshold that they give themselves.
    ours, theirs = (
        fitted(scale, pictures("steel"))[1].calibration.threshold(model.profile.decision, 0.1) for scale in both
    )
    assert ours == theirs


def test_a_folder_that_lost_its_stand_ins_is_refused(tuned, tmp_path):
    shutil.copytree(tuned, tmp_path / "copy", ignore=shutil.ignore_patterns("*.npy"))
    with pytest.raises(ModelError, match=r"stand-ins\.npy cannot be read"):
        Model.load(tmp_path / "copy")


@given(st.lists(st.integers(0, 3), min_size=2, max_size=30).filter(lambda labels: len(set(labels)) > 1))
def test_a_blend_is_of_two_different_labels(labels):
    levels, labels = torch.tensor([0, 20, 90, 250], dtype=torch.uint8), torch.tensor(labels)
    mixed = blends(levels[labels].view(-1, 1, 1, 1), labels, torch.Generator().manual_seed(0))
    assert set(mixed.flatten().tolist()) <= {10, 45, 125, 55, 135, 170}


def test_the_model_runs_without_pytorch_and_takes_new_labels(tuned, cells, pictures, tmp_path):
    with Gallery(tmp_path / "cells.db", model=FAST) as gallery:
        gallery.add_labelled((label, files[0]) for label, files in cells.items())
    steel = next(iter(pictures("steel").values()))
    script = """
import sys
sys.modules["torch"] = None
from lookalike import Gallery
gallery = Gallery(sys.argv[1])
gallery.reembed(sys.argv[2])
gallery.add("steel", sys.argv[3])
print(gallery.recognize(sys.argv[4], closed_set=True).label)
"""
    command = [sys.executable, "-c", script, tmp_path / "cells.db", tuned, *steel[:2]]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "steel\n"


def test_tuning_the_encoder_draws_each_labels_examples_together(tuner):
    learner = tuner(EncoderTuner, steps=8, whiten=False, learning_rate=3e-3)
    same = learner.labels[:, None] == learner.labels

    def gap(vectors):
        distances = torch.cdist(vectors, vectors)
        return distances[~same].mean() / distances[same].mean()

    assert gap(learner.fit(torch.arange(9), 1).projected) > 1.1 * gap(learner.pretrained)


@pytest.mark.parametrize(("kind", "tune"), [(EncoderTuner, "blocks"), (HeadTuner, "head")])
def test_held_out_examples_have_no_part_in_the_checked_fit(tuner, kind, tune):
    rows, fits = torch.tensor([0, 1, 3, 4, 6, 7]), []
    for is_spoiled in (False, True):
        learner = tuner(kind, tune=tune, steps=1, augment=float(kind is EncoderTuner))
        if is_spoiled:
            learner.pixels[2::3] = 0
        fits.append(learner.fit(rows, 1).projected)
    assert torch.allclose(fits[0][rows], fits[1][rows], atol=1e-4)
    assert not torch.allclose(fits[0][2::3], fits[1][2::3], atol=1e-2)


def test_the_check_comes_before_the_held_out_examples_are_learnt(tuner):
    learner, fitted = tuner(HeadTuner, tune="head", augment=0), []
    learn = learner.fit
    learner.fit = lambda rows, share: fitted.append(set(rows.tolist())) or learn(rows, share)
    assert _learn(learner, np.arange(9) % 3 == 2, torch.Tensor.numpy)[1].pictures == 3
    assert fitted == [{0, 1, 3, 4, 6, 7}, set(range(9))]


def test_minutes_cut_training_short_and_divergence_is_named(tuner, cells):
    learner = tuner(EncoderTuner, next(iter(cells.values())), steps=10_000, minutes=0.001, blocks=1)
    learner.fit(torch.arange(9), 1)
    assert 1 <= learner.steps < 100
    learner.encoder.backbone.norm.weight.data[0] = torch.nan
    with pytest.raises(ModelError, match="lower learning rate"):
        learner.fit(torch.arange(9), 1)


def test_with_every_ingredient_off_it_is_the_pretrained_model_with_class_means(cells, tmp_path, caplog):
    one_each, calls = {label: files[:1] for label, files in cells.items()}, []
    options = {"tune": "nothing", "whiten": False, "scoring": "cosine"}
    result = finetune(one_each, tmp_path / "model", model=FAST, progress=lambda *call: calls.append(call), **options)
    assert (result.check.verdict, result.steps, calls[-1]) == ("unchecked", 0, (3, 3))
    assert "was not checked" in caplog.text
    model, files = Model.load(result.folder), next(iter(cells.values()))
    assert (model.head.kind, model.head.pooling) == ("cosine", "prototype")
    assert np.allclose(model.embed(files), Model.load(FAST).embed(files), atol=1e-5)


def test_copies_count_once_and_conflicts_and_bare_vectors_are_reported(cells, model):
    (first, second, _), (third, *_), _ = cells.values()
    material = Material.read({"007": [first, second, first], "a/b": [third, second, b"not a picture"]}, None)
    assert material.labels.tolist() == [0, 0, 1]
    assert len(material.errors) == 2 and '"007" and "a/b"' in material.errors[1]
    gallery = Gallery(model=model)
    gallery.add_vectors(["a", "b"], np.eye(2, model.dimension, dtype=np.float32))
    with pytest.raises(InputError, match="2 of the examples were added as vectors"):
        Material.read(gallery, None)


def test_what_cannot_work_is_refused_before_anything_is_written(cells, tmp_path):
    out, label = tmp_path / "model", next(iter(cells))
    (file := tmp_path / "manifest.json").write_text("{}")
    for error, message, examples, destination, options in [
        (InputError, "at least 2 labels", {label: cells[label]}, out, {}),
        (InputError, "cannot be fine-tuned", cells, out, {"model": "handwriting"}),
        (InputError, "not a folder", cells, file / "model", {}),
        (InputError, "manifest.json exists", cells, tmp_path, {}),
        (InputError, "no readable unlabelled", cells, out, {"unlabelled": [b""]}),
        (InputError, "entropy term", cells, out, {"unlabelled": cells[label], "entropy": 0}),
        (GalleryError, "missing.db", tmp_path / "missing.db", out, {}),
    ]:
        with pytest.raises(error, match=message):
            finetune(examples, destination, **options)
    assert list(tmp_path.iterdir()) == [file]
