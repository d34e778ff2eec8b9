"""Finding's arithmetic, and the script that makes its weights."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lookalike.finding.boxes import overlaps, whole_pixels
from lookalike.images import load_picture
from lookalike.models.pretrained import FINDING
from lookalike.tasks.finding import proposals
from lookalike.tasks.finding.features import Patches
from lookalike.tasks.finding.similarity import SimilarityMap


@given(st.integers(1, 9), st.integers(1, 9), st.integers(2, 9), st.integers(2, 9))
def test_a_box_grows_round_the_patches_that_match_and_beats_a_piece_of_them(left, top, width, height):
    scores = np.zeros((20, 20), np.float32)
    scores[top : top + height, left : left + width] = 1
    boxes = np.array([[left, top, left + width, top + height], [left, top, left + width / 2, top + height]])
    similarity = SimilarityMap(scores)
    (fit, inside, outside), (piece_fit, _, piece_outside) = similarity.evidence(boxes)
    assert fit == 1 > piece_fit and inside > 0.7 and outside < piece_outside


@given(st.floats(0, 99), st.floats(0, 99), st.floats(0.01, 1), st.floats(0.01, 1))
def test_a_rounded_box_keeps_a_pixel_and_stays_inside(left, top, width, height):
    box = whole_pixels(np.array([left, top, left + width, top + height]))
    assert 0 <= box[0] < box[2] <= 100 and 0 <= box[1] < box[3] <= 100


def test_bands_give_the_boxes_of_one_pass(model, tray, monkeypatch):
    seen = Patches.of(load_picture(tray[0]), (20, 20), model.patch_encoder(FINDING.blocks), FINDING)
    whole = proposals.propose(seen)
    monkeypatch.setattr(proposals, "_BAND_PATCHES", 1)
    monkeypatch.setattr(proposals, "_BAND_MARGIN", 5)
    assert overlaps(whole.boxes[:6], proposals.propose(seen).boxes).max(1).min() > 0.8


def test_the_script_makes_files_like_the_shipped_ones(data, tmp_path):
    from lookalike.models.runtime import open_session
    from lookalike.train.finder.__main__ import main

    main([str(data("grocery")), "--out", str(tmp_path), "--scenes", "5", "--steps", "5"])
    for file in FINDING.whitenings:
        made, shipped = np.load(tmp_path / file.name), np.load(file)
        assert made["centre"].shape == shipped["centre"].shape
        assert all(np.isfinite(made[name]).all() for name in shipped)
    inputs = {"patches": np.ones((1, 3, 5, 1152), np.float32), "pixels": np.zeros((1, 24, 40, 3), np.uint8)}
    made, shipped = (open_session(f).run(None, inputs)[0] for f in (tmp_path / "proposer.onnx", FINDING.proposer))
    assert made.shape == shipped.shape == (1, 3, 6, 10, 5)
