import pytest

from lookalike import Model
from lookalike.core.examples import Examples
from lookalike.datasets.labelled import read_labelled
from lookalike.models.heads import ScoreScale


def test_the_handwriting_calibration_is_what_its_validation_alphabet_gives(data):
    model, pictures = Model.load("handwriting"), read_labelled(data("omniglot") / "images_background/Gujarati")
    examples = Examples.group(model.embed(p.path for p in pictures), [p.label for p in pictures])
    measured, stored = ScoreScale.measure(model.head, [examples]), model.manifest.calibration
    assert (stored.pair_mean, stored.pair_spread) == pytest.approx((measured.pair_mean, measured.pair_spread), abs=0.02)
