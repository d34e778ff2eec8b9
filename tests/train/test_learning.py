"""Every method, trained briefly on one real alphabet and then measured as an exported model on another."""

import pytest

from lookalike.datasets.omniglot import seeded_runs
from lookalike.models import Model
from lookalike.train import train
from lookalike.train.methods import METHODS
from lookalike.train.reproduce.systems import Exported, ModifiedHausdorff, Pixels

BRIEF = {"kind": "drawings", "size": 20, "ways": 16, "views": 1, "validation": 0, "epochs": 16, "report": False}
LEARNT = 0.45


@pytest.fixture(scope="module")
def unseen(alphabet):
    return seeded_runs(alphabet("Korean"), 5)


def accuracy(system, tasks):
    return system.recognition(tasks).accuracy


def test_the_shape_of_the_ink_beats_its_pixels(unseen):
    assert accuracy(ModifiedHausdorff(), unseen[:1]) > 2 * accuracy(Pixels(), unseen) > 0.2


@pytest.mark.parametrize("method", METHODS)
def test_a_brief_run_learns(method, letters, unseen, tmp_path):
    slower = {"size": 28, "epochs": 32} if method == "relation" else {}  # it must also learn to compare
    result = train(letters, tmp_path / method, method=method, **BRIEF | slower)
    assert not result.warnings
    assert accuracy(Exported(Model.load(result.folder, cache=False)), unseen) > LEARNT


def test_an_untrained_network_would_not_pass(letters, unseen, tmp_path):
    result = train(letters, tmp_path / "m", learning_rate=1e-12, **BRIEF | {"epochs": 0.1})
    assert accuracy(Exported(Model.load(result.folder, cache=False)), unseen) < LEARNT
