import pytest

from lookalike.datasets.forgeries import Writers
from lookalike.datasets.labelled import LabelledPicture, read_labelled
from lookalike.train.loop import trainer, validation


@pytest.fixture(scope="session")
def alphabet(data):
    """Only the background alphabets: no test may look at those that figures are reported on."""
    return lambda name: [
        LabelledPicture(picture.path, f"{name}/{picture.label}", name)
        for picture in read_labelled(data("omniglot") / "images_background" / name)
    ]


@pytest.fixture(scope="session")
def letters(alphabet):
    """One alphabet, five drawings a letter: enough to train on in a moment."""
    return alphabet("Greek")[::4]


@pytest.fixture(scope="session")
def writers(data):
    """Eight of the writers that figures are not reported on, with three genuine and three forged signatures each."""
    folders = sorted(data("signatures").iterdir())[20:28]
    return Writers(
        *(
            [LabelledPicture(file, each.name) for each in folders for file in sorted((each / side).iterdir())[:3]]
            for side in ("genuine", "forged")
        )
    )


@pytest.fixture(autouse=True)
def few_checks(monkeypatch):
    monkeypatch.setattr(trainer, "CHECKS", 5)
    monkeypatch.setattr(trainer, "TRAINED_PER_CHECKED", 1)
    monkeypatch.setattr(validation, "EPISODES", 20)
