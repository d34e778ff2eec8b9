import pytest

from lookalike import Model
from lookalike.datasets.labelled import read_labelled
from lookalike.recognition import measure_defaults
from lookalike.recognition.heads import Examples


def test_the_handwriting_calibration_is_what_its_validation_alphabet_gives(data):
    """Stored weights go stale, silently, if the meaning of the confidence's features changes."""
    model, pictures = Model.load("handwriting"), read_labelled(data("omniglot") / "images_background/Gujarati")
    examples = Examples.group(model.embed(p.path for p in pictures), [p.label for p in pictures])
    measured, stored = measure_defaults(model.head, [examples]), model.manifest.calibration
    assert stored.confidence_weights == pytest.approx(measured.confidence_weights, abs=0.05)
    assert stored.wrong_spread == pytest.approx(measured.wrong_spread, abs=0.01)
