import pytest

from lookalike.datasets.labelled import read_labelled
from lookalike.datasets.omniglot import open_omniglot
from lookalike.train.loop import trainer


@pytest.fixture(scope="session")
def letters(data):
    """One alphabet, five drawings a letter: enough to train on in a moment."""
    background = data("omniglot") / "images_background"
    return read_labelled(background / "Greek")[::4]


@pytest.fixture(scope="session")
def omniglot(data):
    with open_omniglot(data("omniglot")) as opened:
        yield opened


@pytest.fixture(autouse=True)
def few_checks(monkeypatch):
    monkeypatch.setattr(trainer, "CHECKS", 5)
