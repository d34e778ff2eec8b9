"""A model folder is whole or is no model, at whatever moment its writer is killed."""

import shutil
from pathlib import Path

import pytest
from torch import nn

from lookalike import Model
from lookalike.datasets.labelled import read_labelled
from lookalike.errors import ModelError
from lookalike.models.folders import check_destination
from lookalike.train import train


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
        assert Model.load(train(letters, folder, resume=True, **options).folder).fingerprint == unbroken.fingerprint
        assert sorted(path.name for path in folder.parent.rglob("*")) == sorted(path.name for path in run.rglob("*"))
