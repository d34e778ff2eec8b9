"""Every method, trained briefly on real Omniglot and then measured as an exported model on the official runs."""

import pytest

from lookalike.models import Model
from lookalike.train import train
from lookalike.train.methods import METHODS
from lookalike.train.reproduce.protocols import Examiner, as_tasks
from lookalike.train.reproduce.systems import Exported, ModifiedHausdorff, Pixels


def official(system, omniglot):
    return Examiner(system).recognition(as_tasks(omniglot.runs)).accuracy


def test_the_baselines_give_their_published_figures(omniglot):
    assert official(ModifiedHausdorff(), omniglot) == pytest.approx(0.6125)
    assert official(Pixels(), omniglot) == pytest.approx(0.217, abs=0.03)


@pytest.mark.parametrize("method", METHODS)
def test_a_brief_run_learns(method, omniglot, tmp_path):
    options = {"size": 32, "ways": 24, "views": 1, "validation": 0, "report": False}
    result = train(omniglot.minimal(1)[::2], tmp_path / method, method=method, epochs=6, **options)
    assert not result.warnings
    assert official(Exported(Model.load(result.folder, cache=False)), omniglot) > 0.78


def test_the_built_in_model_passes_people(omniglot):
    model = Model.load("handwriting", cache=False)
    assert official(Exported(model), omniglot) >= 0.98
