"""Finding's arithmetic, and the script that makes its weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookalike.evaluation.scenes.scoring import Tally
from lookalike.finding import Scene, Thing, descriptors, features, proposals
from lookalike.finding.boxes import overlaps, whole_pixels
from lookalike.images import load_picture


def scene(*things):
    return Scene(None, 10_000, 100, tuple(Thing(label, (20 * n, 0, 20 * n + 10, 10), p) for label, n, p in things))


def test_scores_agree_with_a_calculation_by_hand():
    truth = [scene(("a", 0, 1), ("a", 1, 1), ("b", 2, 1)), scene()]
    found = [scene(("a", 0, 0.9), ("a", 0, 0.8), ("a", 2, 0.7), ("c", 5, 0.6), ("a", 1, 0.2)), scene(("a", 0, 0.1))]
    scores = Tally(found, truth, ["a", "b"]).scores(0.3)
    # Precision is 1 up to a recall of a half (51 of COCO's 101 points), and a half beyond it.
    assert vars(scores["a"]) == pytest.approx(
        {"ap50": 76 / 101, "ap": 76 / 101, "precision": 1 / 3, "recall": 1 / 2, "f1": 2 / 5, "count_error": 1 / 2}
    )
    assert (scores["b"].ap50, scores["b"].f1, scores["b"].count_error) == (0, 0, 1)


def test_more_than_a_hundred_things_count_and_so_does_finding_nothing():
    shelf = scene(*(("a", n, 0.9) for n in range(150)))
    assert Tally([shelf], [shelf], ["a"]).scores(0.3)["a"].ap50 == pytest.approx(1)
    assert Tally([scene()], [shelf], ["a"]).scores(0.3)["a"].ap50 == 0


@given(st.integers(1, 400))
def test_tiles_cover_every_patch_and_stay_small(length):
    tiles = features._tiles(length)
    assert {patch for start, stop in tiles for patch in range(start, stop)} == set(range(length))
    assert all(0 <= start < stop <= length and stop - start <= 28 for start, stop in tiles)


@given(st.floats(0, 99), st.floats(0, 99), st.floats(0.01, 1), st.floats(0.01, 1))
def test_a_rounded_box_keeps_a_pixel_and_stays_inside(left, top, width, height):
    box = whole_pixels(np.array([left, top, left + width, top + height]))
    assert 0 <= box[0] < box[2] <= 100 and 0 <= box[1] < box[3] <= 100


def test_bands_give_the_boxes_of_one_pass(model, tray, monkeypatch):
    seen = features.Features.of(load_picture(tray[0]), model.patch_encoder(features.BLOCKS), (20, 20))
    whole = proposals.propose(seen)
    monkeypatch.setattr(proposals, "_BAND_PATCHES", 1)
    monkeypatch.setattr(proposals, "_BAND_MARGIN", 5)
    assert overlaps(whole.boxes[:6], proposals.propose(seen).boxes).max(1).min() > 0.8


def test_the_script_makes_files_like_the_shipped_ones(data, tmp_path):
    from lookalike.models.runtime import open_session
    from lookalike.train.finder.__main__ import main

    main([str(data("grocery")), "--out", str(tmp_path), "--scenes", "5", "--steps", "5"])
    made, shipped = np.load(tmp_path / "whitening.npy"), np.load(descriptors.WHITENING)
    assert made.shape == shipped.shape and np.isfinite(made).all()
    inputs = {"patches": np.ones((1, 3, 5, 1152), np.float32), "pixels": np.zeros((1, 24, 40, 3), np.uint8)}
    made, shipped = (open_session(f).run(None, inputs)[0] for f in (tmp_path / "proposer.onnx", proposals.PROPOSER))
    assert made.shape == shipped.shape == (1, 3, 6, 10, 5)
