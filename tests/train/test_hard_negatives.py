"""Training on forgeries and on lists of pairs."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from lookalike import Model
from lookalike.datasets.labelled import read_labelled
from lookalike.datasets.pairs import Pair
from lookalike.datasets.paper import photographed, recoloured, rescanned
from lookalike.errors import InputError
from lookalike.images import load_picture
from lookalike.models.preprocessing import Preprocessing
from lookalike.train import train
from lookalike.train.data.kinds import detect_kind
from lookalike.train.data.sources import Classes, classes_of_pairs
from lookalike.train.methods import METHODS, build_method
from lookalike.train.settings import Settings


@pytest.fixture(scope="module")
def trained(writers, tmp_path_factory):
    root = tmp_path_factory.mktemp("signatures")
    for side, pictures in vars(writers).items():
        for picture in pictures:
            (folder := root / "data" / picture.label / side).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(picture.path, folder / picture.path.name)
    return train(root / "data", root / "model", method="siamese", size=48, epochs=4, report=False)


def pairs_of(*rows):
    return [Pair(Path(first), Path(second), bool(same)) for first, second, same in rows]


def grouped(pictures):
    labels = dict.fromkeys(picture.label for picture in pictures)
    return [sorted(str(p.path) for p in pictures if p.label == label) for label in labels]


def test_writers_train_the_strokes_encoder_against_their_forgeries(trained):
    manifest = Model.load(trained.folder).manifest
    assert (manifest.notes["settings"]["encoder"], manifest.notes["hard_negatives"]) == ("strokes", 18)
    assert manifest.notes["classes"] == {"training": 6, "validation": 2, "test": 0}
    assert manifest.preprocessing.shape == (48, 120, 1) and manifest.preprocessing.ink
    assert 0 <= trained.equal_error_rate < 0.5


@pytest.mark.parametrize(("change", "share"), [(recoloured, 0.1), (rescanned, 0.4), (photographed, 0.4)])
def test_paper_scanner_and_pen_colour_give_nothing_away(change, share, trained, writers):
    """Changing them moves a score by a small share of what forging does."""
    model = Model.load(trained.folder, cache=False)
    references = model.embed(picture.path for picture in writers.genuine[::3])

    def scores(images):
        return model.head.compare(model.embed(images), references).diagonal()

    claims = [[picture.path for picture in side[1::3]] for side in (writers.genuine, writers.forged)]
    genuine, forged = map(scores, claims)
    changed = [scores(change(load_picture(path), seed) for seed, path in enumerate(paths)) for paths in claims]
    assert np.abs(np.subtract(changed, [genuine, forged])).mean() < share * (genuine - forged).mean()


def test_a_wide_picture_keeps_its_proportions():
    page = np.full((200, 900), 255, np.uint8)
    page[[80, 81, 119, 120], 200:600] = page[80:121, [200, 201, 598, 599]] = 0
    rows, columns, _ = np.nonzero(Preprocessing(144, 1, width=360, ink=True).apply(load_picture(page)) < 200)
    assert np.ptp(columns) / np.ptp(rows) == pytest.approx(10, rel=0.07)


def test_signatures_are_told_from_drawings_and_photos(writers, letters, data):
    assert detect_kind(Classes(writers.genuine)) == "signatures"
    assert detect_kind(Classes(writers.genuine), own_encoder=True) != "signatures"
    assert detect_kind(Classes(letters[:8], has_forgeries=True)) == "signatures"
    assert detect_kind(Classes(read_labelled(data("objects"))[::16], has_forgeries=True)) == "photos"


def test_same_pairs_make_classes_and_different_ones_their_negatives():
    classes = classes_of_pairs(pairs_of(("a", "b", 1), ("c", "b", 1), ("x", "y", 1), ("a", "fake", 0), ("c", "x", 0)))
    assert grouped(classes.pictures) == [["a", "b", "c"], ["x", "y"]]
    assert grouped(classes.negatives) == [["fake", "x"], ["c"]]
    assert grouped(classes.only(classes.pictures[:3]).negatives) == [["fake"]]


def test_a_folder_a_person_joins_the_pairs_that_a_list_does_not():
    classes = classes_of_pairs(pairs_of(("A/1", "A/2", 1), ("A/3", "A/4", 1), ("A/5", "B/1", 0)))
    assert grouped(classes.pictures) == [["A/1", "A/2", "A/3", "A/4", "A/5"]]
    assert grouped(classes.negatives) == [["B/1"]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [([("a", "b", 1), ("b", "c", 1), ("a", "c", 0)], "a and c are listed as different"), ([("a", "b", 0)], "no pair")],
)
def test_a_list_that_cannot_train_says_why(rows, message):
    with pytest.raises(InputError, match=message):
        classes_of_pairs(pairs_of(*rows))


def test_a_list_of_pairs_trains(letters, tmp_path):
    rows = [f"{a.path},{b.path},{int(a.label == b.label)}" for a, b in itertools.pairwise(letters[:40])]
    (file := tmp_path / "pairs.csv").write_text("\n".join(["first,second,same", *rows]))
    result = train(file, tmp_path / "m", size=16, ways=8, views=1, epochs=1, validation=0, report=False)
    notes = Model.load(result.folder).manifest.notes
    assert (notes["classes"]["training"], notes["hard_negatives"], notes["settings"]["kind"]) == (8, 14, "drawings")


@pytest.mark.parametrize("name", METHODS)
def test_a_hard_negative_is_pushed_from_its_own_class_alone(name):
    torch.manual_seed(0)
    method = build_method((8,), Settings(method=name)).eval()
    features = (torch.randn(8) + 0.2 * torch.randn(5, 8)).requires_grad_()

    def gradient(labels):
        return torch.autograd.grad(method.loss(method.represent(features), torch.tensor(labels)), features)[0][4]

    def score(features):
        vectors = method.represent(features)
        return method.scores(vectors[:2], vectors[4:]).sum()

    step = gradient([0, 0, 1, 1, ~0])
    assert score(torch.cat([features[:4], features[4:] - 0.01 * step / step.norm()])) < score(features)
    assert not gradient([0, 0, 1, 1, ~2]).any()


def test_a_signature_head_learns_which_way_a_forgery_differs():
    method = build_method((1,), Settings(method="siamese", kind="signatures"))
    method.loss(torch.tensor([[0.0], [0.0], [0.5]]), torch.tensor([0, 0, ~0])).backward()
    method.skews.data -= method.skews.grad
    worse, same, better = method.scores(torch.tensor([[0.5], [0.0], [-0.5]]), torch.zeros(1, 1))[:, 0]
    assert worse < better <= same
