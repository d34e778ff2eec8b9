"""A model folder is whole or is no model, whenever its writer is killed, and is never replaced unasked."""

import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from lookalike import Model
from lookalike.datasets.labelled import read_labelled
from lookalike.errors import ModelError
from lookalike.files import OverwriteError
from lookalike.importing import import_model
from lookalike.models.folders import check_destination, staged_model_folder
from lookalike.train import train
from lookalike.train.finetune import finetune


def test_training_that_is_killed_while_it_moves_the_model_into_place_resumes(data, tmp_path, monkeypatch):
    letters = read_labelled(data("omniglot") / "images_background/Greek")[:120:5]
    network = nn.Sequential(nn.Flatten(), nn.Linear(256, 8))
    options = {"encoder": network, "size": 16, "ways": 4, "views": 1, "epochs": 1, "validation": 0, "report": False}
    run, kills, replace = tmp_path / "run", [], Path.replace

    def replace_and_copy(file, target):
        """A copy is what a kill would leave, since no clean-up has run."""
        replace(file, target)
        if Path(target).parent == run / "model":
            kills.append(shutil.copytree(run, tmp_path / f"killed after {file.name}") / "model")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_and_copy)
        unbroken = Model.load(train(letters, run / "model", **options).folder)
    *half_moved, whole = kills
    assert Model.load(whole).fingerprint == unbroken.fingerprint
    for folder in half_moved:
        with pytest.raises(ModelError, match="not a whole model folder"):
            Model.load(folder)
        check_destination(folder)
    for folder in (half_moved[0], whole):
        assert (
            Model.load(train(letters, folder, resume=True, overwrite=True, **options).folder).fingerprint
            == unbroken.fingerprint
        )
        assert sorted(path.name for path in folder.parent.rglob("*")) == sorted(path.name for path in run.rglob("*"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_no_command_replaces_a_model_unless_told_to(run, tmp_path):
    shutil.copytree(Path(__file__).parent.parent / "formats/model-1", folder := tmp_path / "model")
    (folder / "notes.txt").write_text("mine")
    before = Model.load(folder).fingerprint
    torch.onnx.export(nn.Flatten(), (torch.ones(1, 3, 4, 4),), tmp_path / "flat.onnx", dynamo=False)
    importing = ["import-model", "flat.onnx", "--mean", "0.5", "--deviation", "0.5"]
    for command in (importing, ["train", "."], ["finetune", "."]):
        assert "holds a model already" in run(*command, "--out", "model", status=2).stderr
    for write in (import_model, train, finetune):
        with pytest.raises(OverwriteError):
            write(tmp_path, folder)
    assert Model.load(folder).fingerprint == before
    run(*importing, "--out", "model", "--overwrite")
    assert Model.load(folder).dimension == 48
    assert sorted(file.name for file in folder.iterdir()) == ["encoder.onnx", "manifest.json", "notes.txt"]


def test_a_model_that_arrives_while_another_is_made_is_kept(tmp_path):
    with pytest.raises(OverwriteError), staged_model_folder(tmp_path) as staging:
        (staging / "manifest.json").write_text("later")
        (tmp_path / "manifest.json").write_text("earlier")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
