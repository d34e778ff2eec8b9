"""Finding's arithmetic, and the script that makes its weights."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lookalike.finding import descriptors, features, proposals
from lookalike.finding.boxes import overlaps, whole_pixels
from lookalike.images import load_picture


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
