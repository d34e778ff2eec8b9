"""The built-in models, on the alphabet that they were validated on."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

from lookalike import Model
from lookalike.datasets.omniglot import seeded_runs
from lookalike.datasets.paper import photographed
from lookalike.images import load_picture
from lookalike.models.ink import framed_ink
from lookalike.train.reproduce.systems import Exported


def test_the_first_model_keeps_its_fingerprint_and_the_second_has_its_own():
    first, second = (Model.load(name).fingerprint for name in ("handwriting", "handwriting-2"))
    assert first.startswith("5a41aba1c8c00381") and second != first


def test_photographed_paper_costs_only_the_first_model(alphabet):
    scans = seeded_runs(alphabet("Gujarati"), 2)
    photos = [
        replace(task, queries=[photographed(load_picture(query), seed) for seed, query in enumerate(task.queries)])
        for task in scans
    ]
    first, second = (Exported(Model.load(name)) for name in ("handwriting", "handwriting-2"))
    clean = second.recognition(scans).accuracy
    assert clean >= 0.85 and second.recognition(photos).accuracy >= clean - 0.05
    assert first.recognition(photos).accuracy < clean - 0.3


def test_ink_is_found_in_a_negative_too(letters):
    photo = photographed(load_picture(letters[0].path), 0)
    assert np.abs(framed_ink(photo, 72, 72).astype(int) - framed_ink(ImageOps.invert(photo), 72, 72)).max() <= 8


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (4000, 2), (50, 50)])
def test_blank_paper_of_any_shape_stays_blank(size):
    assert (framed_ink(Image.new("RGB", size, "ivory"), 16, 40) == 255).all()
