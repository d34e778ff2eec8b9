"""Scoring what `find` found."""

import numpy as np
import pytest
from faster_coco_eval import COCO, COCOeval_faster
from hypothesis import given
from hypothesis import strategies as st

from lookalike.datasets.records import AnnotatedPhoto
from lookalike.evaluation.scenes.records import Score
from lookalike.evaluation.scenes.scoring import match, scores
from lookalike.finding import Scene, Thing
from lookalike.finding.exports import coco_document


def box(place):
    return 20 * place, 0, 20 * place + 10, 10


def scene(things):
    return Scene(None, 10_000, 100, tuple(sorted(things, key=lambda thing: -thing.confidence)))


def matches(found, true, **ignored):
    things = [Thing(label, box(place), confidence) for label, place, confidence in found]
    return match(scene(things), AnnotatedPhoto(None, [(label, box(place)) for label, place in true], **ignored))


def score(*photos, label="a"):
    return Score(*scores(photos, [label], [0.3])[0, 0])


def test_scores_agree_with_a_calculation_by_hand():
    found = [("a", 0, 0.9), ("a", 0, 0.8), ("a", 2, 0.7), ("c", 5, 0.6), ("a", 1, 0.2)]
    photos = matches(found, [("a", 0), ("a", 1), ("b", 2)]), matches([("a", 0, 0.1)], [])
    # Precision is 1 up to a recall of a half (51 of COCO's 101 points), and a half beyond it.
    assert vars(score(*photos)) == pytest.approx(vars(Score(76 / 101, 76 / 101, 1 / 3, 1 / 2, 2 / 5, 1 / 2)))
    assert score(*photos, label="b") == Score(0, 0, 0, 0, 0, 1)


def test_more_than_a_hundred_things_count_and_so_does_finding_nothing():
    shelf = [("a", place) for place in range(150)]
    assert score(matches([(*thing, 0.9) for thing in shelf], shelf)) == Score(1, 1, 1, 1, 1, 0)
    assert score(matches([], shelf)) == Score(0, 0, 0, 0, 0, 1)


def test_crowds_and_difficult_things_count_neither_way():
    found = [("a", 1, 0.9), ("a", 5, 0.8), ("a", 6, 0.8), ("a", 9, 0.8), ("a", 0, 0.5)]
    ignored = {"difficult": [("a", box(1)), ("a", box(2))], "crowds": [("a", (100, 0, 140, 50)), (None, box(9))]}
    assert score(matches(found, [("a", 0), ("a", 1), ("a", 2)], **ignored)) == Score(1, 1, 1, 1, 1, 0)
    assert score(matches(found, [("a", 0)], crowds=[("b", (0, 0, 999, 99))])).precision == 1 / 5


@given(st.integers(0, 2**32))
def test_average_precision_is_cocos(seed):
    rng = np.random.default_rng(seed)

    def near(places, size=40):
        corners = 60 * rng.integers(0, places, 2) + rng.uniform(0, 10, 2)
        return Thing(str(rng.choice(["a", "b"])), (*corners, *corners + size), round(rng.random(), 1))

    true = [[Thing("a", (0, 0, 40, 40), 1), *(near(3) for _ in range(8)), near(2, 100)] for _ in range(3)]
    found = [scene(near(3) for _ in range(30)) for _ in true]
    document = coco_document([Scene(None, 999, 999, tuple(things)) for things in true], ["a", "b"])
    for crowd in document["annotations"][9::10]:
        crowd["iscrowd"] = 1
    truth = COCO(document)
    reference = COCOeval_faster(truth, truth.loadRes(coco_document(found, ["a", "b"])["annotations"]), "bbox")
    reference.evaluate()
    reference.accumulate()
    expected = reference.eval["precision"][:, :, 0, 0, -1].mean(1)
    boxes = [[(thing.label, thing.box) for thing in things] for things in true]
    ours = score(*(match(s, AnnotatedPhoto(None, b[:-1], crowds=b[-1:])) for s, b in zip(found, boxes, strict=True)))
    assert (ours.ap50, ours.ap) == pytest.approx((expected[0], expected.mean()))
