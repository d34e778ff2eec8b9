"""Whole runs: their budgets, checkpoints, faults and bad input."""

import io
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from lookalike.datasets.labelled import read_labelled
from lookalike.errors import InputError, ModelError
from lookalike.images import load_picture
from lookalike.models import Model
from lookalike.models.preprocessing import Preprocessing
from lookalike.train import train
from lookalike.train.data.dataset import Dataset
from lookalike.train.data.sources import Classes
from lookalike.train.loop import trainer

QUICK = {"kind": "drawings", "size": 16, "ways": 8, "views": 1, "report": False}


def vectors_of(result, letters):
    return Model.load(result.folder, cache=False).embed([picture.path for picture in letters[:4]])


def linear(side=16):
    return nn.Sequential(nn.Flatten(), nn.Linear(side * side, 16))


def at_step(monkeypatch, step, action):
    take_step = trainer.Trainer._step

    def step_or_act(self, learner):
        if self.history.step == step:
            action(self)
        take_step(self, learner)

    monkeypatch.setattr(trainer.Trainer, "_step", step_or_act)


def interrupt(_):
    raise KeyboardInterrupt


def test_a_resumed_run_ends_where_an_unbroken_one_does(letters, tmp_path, monkeypatch):
    options = {**QUICK, "epochs": 4, "validation": 0, "method": "triplet", "mining": "random"}
    unbroken = train(letters, tmp_path / "unbroken", **options)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        at_step(patch, 11, interrupt)
        train(letters, tmp_path / "broken", **options)
    with pytest.raises(InputError, match="--resume"):
        train(letters, tmp_path / "broken", **options)
    with pytest.raises(InputError, match="another run: seed was 0"):
        train(letters, tmp_path / "broken", resume=True, seed=1, **options)
    with pytest.raises(InputError, match="another run: the pictures"):
        train(letters[1:], tmp_path / "broken", resume=True, **options)

    at_step(monkeypatch, 0, interrupt)  # it must not start again
    resumed = train(letters, tmp_path / "broken", resume=True, **options)
    assert np.array_equal(vectors_of(resumed, letters), vectors_of(unbroken, letters))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "unbroken"]


def test_a_damaged_checkpoint_is_named(letters, tmp_path):
    (tmp_path / "m.checkpoint").write_bytes(b"half")
    with pytest.raises(InputError, match="not a readable checkpoint"):
        train(letters, tmp_path / "m", resume=True, epochs=1, **QUICK)


def test_a_users_module_is_trained_as_a_copy(letters, tmp_path):
    encoder = linear()
    before, random_state = encoder[1].weight.clone(), torch.get_rng_state()
    result = train(letters, tmp_path / "m", encoder=encoder, epochs=3, validation=0.2, test=0.2, **QUICK)
    assert vectors_of(result, letters).shape == (4, 16)
    assert result.test_accuracy > 0.4  # five classes
    assert torch.equal(before, encoder[1].weight)
    assert torch.equal(random_state, torch.get_rng_state())


@pytest.mark.parametrize(
    "options",
    [
        {"method": "siamese", "pairs": "balanced", "optimiser": "sgd", "encoder": "conv4"},
        {"method": "matching", "full_context": True, "shots": 2},
        {"precision": "fp16", "optimiser": "adam"},
    ],
    ids=str,
)
def test_options_train_with_a_class_of_one_picture_and_fewer_classes_than_ways(options, letters, tmp_path):
    result = train(letters[:21], tmp_path / "m", epochs=8, validation=0, turns=1, **QUICK, **options)
    assert result.steps > 5
    assert not result.warnings
    assert np.isfinite(vectors_of(result, letters)).all()


def test_photos_train_the_pretrained_encoder(data, tmp_path):
    faces = read_labelled(data("faces"))[:40:3]
    result = train(faces, tmp_path / "m", size=28, epochs=1, validation=0, report=False)
    model = Model.load(result.folder)
    assert (model.manifest.notes["settings"]["encoder"], model.dimension) == ("dinov2", 384)


def test_a_budget_in_minutes_is_kept(letters, tmp_path):
    result = train(letters, tmp_path / "m", minutes=0.01, patience=0, **QUICK)
    assert result.seconds >= 0.6
    assert result.stopped == "the budget was spent"


def test_a_high_rate_is_diagnosed(letters, tmp_path):
    with pytest.raises(ModelError, match=r"diverged.*learning rate \(1e\+09\)"):
        train(letters, tmp_path / "m", encoder=linear(), optimiser="sgd", learning_rate=1e9, epochs=50, **QUICK)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("damage", "diagnosis"), [(float("nan"), "diverged"), (-1.0, "collapsed")])
def test_a_late_fault_keeps_the_best_weights(damage, diagnosis, letters, tmp_path, monkeypatch):
    def ruin(self):
        for parameter in self.network.branches.parameters():
            parameter.data.fill_(damage)

    at_step(monkeypatch, 110, ruin)
    result = train(letters, tmp_path / "m", encoder=linear().append(nn.ReLU()), epochs=40, validation=0, **QUICK)
    assert diagnosis in result.warnings[-1]
    assert result.epochs < 35
    assert vectors_of(result, letters).std(axis=0).max() > 0


def test_a_loss_stuck_at_a_coin_toss_is_explained(letters, tmp_path):
    options = {"method": "siamese", "pairs": "balanced", "optimiser": "sgd", "validation": 0}
    blind = linear().append(nn.Sigmoid()).requires_grad_(False)
    blind[1].weight.mul_(0.01)
    result = train(letters, tmp_path / "m", encoder=blind, epochs=26, **options, **QUICK)
    assert "stuck near 0.69" in result.warnings[0]
    assert "50% to every pair" in result.warnings[0]


def test_training_stops_when_validation_stops_improving(letters, tmp_path, monkeypatch):
    at_step(monkeypatch, 0, lambda self: self.history.checks[0].update(score=1.0))
    result = train(letters, tmp_path / "m", encoder=linear(), epochs=10, patience=2, validation=0.5, **QUICK)
    assert result.stopped == "validation was clearly worse for 2 checks"
    assert result.epochs < 5
    assert "starting weights" in result.warnings[0]


def test_two_validation_classes_are_said_to_mean_little(letters, tmp_path):
    result = train(letters, tmp_path / "m", encoder=linear(), epochs=2, **QUICK)
    assert result.chance == 0.5 and result.ci95 > 0.2
    assert "only 2 classes" in result.warnings[-1]


def test_labels_that_mean_nothing_are_reported(letters, tmp_path):
    order = np.random.default_rng(0).permutation(len(letters))
    pairs = [(str(place % 12), letters[row].path) for place, row in enumerate(order)]
    result = train(pairs, tmp_path / "m", epochs=4, validation=0.5, **QUICK)
    assert "no sign of having learned" in result.warnings[-1]


def test_a_box_is_what_is_trained_on(letters, tmp_path):
    sheet = np.hstack([np.asarray(load_picture(picture.path)) for picture in letters[:10]])
    Image.fromarray(sheet).save(file := tmp_path / "sheet.png")
    boxed = [replace(p, path=file, box=(105 * n, 0, 105 * n + 105, 105)) for n, p in enumerate(letters[:10])]
    cut, whole = (Dataset(Classes(each), Preprocessing(16), io.BytesIO()) for each in (boxed, letters[:10]))
    assert cut.digest == whole.digest


def test_a_model_with_one_score_for_every_pair_validates_at_chance(letters, tmp_path):
    blind = linear().requires_grad_(False)
    blind[1].weight.zero_()
    result = train(letters, tmp_path / "m", method="siamese", encoder=blind, epochs=1, validation=0.2, **QUICK)
    assert result.accuracy == pytest.approx(1 / 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "protonet"}, "method is 'protonet'. It should be 'siamese'"),
        ({"minuets": 5}, "Unknown option 'minuets'"),
        ({"minutes": float("nan")}, "minutes is nan.* range is 0.001"),
        ({"ways": 2.5}, "ways is 2.5. It should be a valid integer"),
        ({"mining": "hard"}, "option of triplet, not of prototypical"),
        ({"encoder": "dinov2", "size": 100}, "multiple of 14"),
        ({"encoder": linear(9)}, r"must map \[N, 1, 40, 40\]"),
        ({"encoder": print}, "a name or a torch.nn.Module"),
        ({"ways": 1000, "queries": 9}, "limit of 4096 pictures"),
        ({"resume": True}, "no .*checkpoint to resume"),
        ({"validation": 0.5, "test": 0.5}, "Too few classes: there are 24"),
    ],
)
def test_bad_options_say_what_is_wrong(options, message, letters, tmp_path):
    with pytest.raises(InputError, match=message):
        train(letters, tmp_path / "m", **options)


def test_classes_of_one_picture_are_not_enough(letters, tmp_path):
    with pytest.raises(InputError, match="there are 23, of which 1 have two or more"):
        train([*letters[:5], *letters[10::5]], tmp_path / "m", validation=0)


def test_a_damaged_picture_is_named_before_training(letters, tmp_path):
    (broken := tmp_path / "broken.png").write_bytes(letters[0].path.read_bytes()[:60])
    with pytest.raises(InputError, match=r"broken\.png"):
        train([*letters, replace(letters[0], path=broken)], tmp_path / "m", epochs=1, **QUICK)


TWO_PROCESSES = """
import sys, torch
from lookalike.train import train
from lookalike.train.loop import trainer

def run_and_record(self, watch, run=trainer.Trainer.run):
    history = run(self, watch)
    weights = sum(parameter.double().abs().sum().item() for parameter in self.network.parameters())
    print(history.step, history.pictures, weights, *self.batches[self.hardware.rank].pictures)
    return history

trainer.Trainer.run, trainer.CHECKS = run_and_record, 3
train(sys.argv[1], sys.argv[2], minutes=0.01, kind="drawings", size=16, ways=8, views=1, validation=0, report=False)
"""


def test_two_processes_share_one_model(letters, tmp_path):
    folder = shutil.copytree(
        letters[0].path.parents[1], tmp_path / "data", ignore=shutil.ignore_patterns("*_[12]?.png", "*_0[5-9].png")
    )
    # The test hosts the meeting point, as torchrun does, but on a socket of its own: PyTorch's takes every interface.
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    shared = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(store.port),
        "WORLD_SIZE": "2",
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", TWO_PROCESSES, folder, tmp_path / "m"],
            env=os.environ | shared | {"RANK": str(rank), "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
        )
        for rank in range(2)
    ]
    try:
        first, second = (process.communicate(timeout=600)[0].split() for process in processes)
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    assert first[:3] == second[:3]
    assert first[3:] != second[3:]
    assert int(first[1]) == int(first[0]) * 2 * 24
    assert Model.load(tmp_path / "m").manifest.notes["hardware"].startswith("2 × ")


@pytest.mark.parametrize("name", ["manifest.json", "encoder.onnx", "report.html"])
def test_a_file_of_the_users_own_is_never_replaced(letters, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name} exists"):
        train(letters, tmp_path, epochs=1, **QUICK)
    assert (tmp_path / name).read_text() == "{}"


def test_an_earlier_model_is_replaced_only_when_told_and_other_files_stay(letters, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    train(letters, tmp_path, epochs=1, **QUICK)
    with pytest.raises(InputError, match="--overwrite"):
        train(letters, tmp_path, epochs=1, seed=1, **QUICK)
    train(letters, tmp_path, epochs=1, seed=1, overwrite=True, **QUICK)
    assert Model.load(tmp_path).manifest.notes["settings"]["seed"] == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["encoder.onnx", "manifest.json", "notes.txt"]
