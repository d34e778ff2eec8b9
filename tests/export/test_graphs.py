"""Each part of the graph against the code that it stands for, on arrays and with no network."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lookalike.core.arrays import unit
from lookalike.core.examples import Examples
from lookalike.export.document import Document
from lookalike.export.inspection import inspected
from lookalike.export.pixels import preprocessed, reduced
from lookalike.export.recognition import recognized
from lookalike.models.decisions import JOINED, SPECIALISED
from lookalike.models.heads import Head, ScoreScale
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.profile import PatchProfile
from lookalike.models.runtime import open_session
from lookalike.tasks import inspection, recognition
from lookalike.tasks.inspection.parts import Scale
from lookalike.tasks.inspection.threshold import threshold

WIDTH = 32


def traced(build, **inputs):
    """A function that runs `build`'s graph, whose inputs are given as (dtype, shape)."""
    document = Document("rate", 0.05)
    tensors = [document.input(name, *form) for name, form in inputs.items()]
    session = open_session(document.serialise(build(document, *tensors), {}))
    unused = {"image": np.zeros((1, 1, 3), np.uint8)}
    return lambda **feed: session.run(None, unused | {name: np.asarray(value) for name, value in feed.items()})


@pytest.mark.parametrize(
    "steps",
    [
        Preprocessing(196),
        Preprocessing(28, channels=1, resample="box"),
        Preprocessing(64, width=48, resample="bilinear", crop_from=(70, 55)),
        Preprocessing(32, resample="lanczos", crop_from=37),
    ],
)
def test_pixels_are_pillows_to_the_last_bit(steps):
    run = traced(lambda document: {"pixels": preprocessed(document.image, steps)})

    @given(st.integers(1, 500), st.integers(1, 500))
    def check(height, width):
        image = np.random.default_rng(height).integers(256, size=(height, width, 3), dtype=np.uint8)
        assert np.array_equal(run(image=image)[0], steps.apply(Image.fromarray(image)))

    check()


def test_a_patchs_colour_is_pillows():
    image = np.random.default_rng(0).integers(256, size=(30 * 14, 40 * 14, 3), dtype=np.uint8)
    (colours,) = traced(lambda document: {"colours": reduced(document.image, 14)})(image=image)
    assert np.array_equal(colours, Image.fromarray(image).reduce(14))


@pytest.mark.parametrize(
    ("head", "count", "shots", "has_names", "is_calibrated"),
    [
        ("adaptive", 1, 1, True, False),
        ("adaptive", 2, 1, False, False),
        ("adaptive", 30, 3, True, True),
        ("cosine", 5, 2, False, True),
        ("euclidean", 5, 2, False, False),
    ],
)
def test_a_gallerys_graph_decides_as_predict_does_at_any_rate(head, count, shots, has_names, is_calibrated):
    rng = np.random.default_rng(count)
    centres = rng.normal(size=(2 * count, WIDTH)) + rng.normal(size=WIDTH)

    def draw(labels, noise=0.5):
        return unit(centres[labels] + noise * rng.normal(size=(len(labels), WIDTH))).astype(np.float32)

    labels, strangers = np.repeat(np.arange(count), shots), rng.integers(count, 2 * count, 40)
    scale = ScoreScale.measure(Head(head), [Examples.group(draw(strangers), np.arange(40))])
    rule = recognition.Rule(Head(head), scale, JOINED if head == "adaptive" else SPECIALISED)
    given_set = recognition.CalibrationSet(unknown=draw(strangers), unlabelled=draw(strangers))
    names = 0.07 * draw(np.arange(count)) if has_names else None
    state = recognition.fit(rule, Examples.group(draw(labels), labels), names, given_set if is_calibrated else None)
    run = traced(lambda document, vector: recognized(rule, state, vector, document.rate), vector=("f4", [1, WIDTH]))
    queries = draw(rng.integers(2 * count, size=100), rng.uniform(0, 1.2, (100, 1)))
    accepted = []
    for rate, feed in [(0.05, {}), *((rate, {"rate": np.float32(rate)}) for rate in (0.0025, 0.333))]:
        ours = recognition.predict(rule, state, queries, rate=rate)
        label, confidence = np.transpose([run(vector=query[None], **feed) for query in queries])
        assert np.array_equal(label, np.where(ours.accepted, ours.labels[:, 0], -1))
        assert confidence == pytest.approx(ours.confidence, abs=1e-3)
        accepted.append(ours.accepted.sum())
    assert accepted[1] < accepted[2] < len(queries)
    with pytest.raises(Exception, match="between 0 and 1"):
        run(vector=queries[:1], rate=np.float32(5))


@pytest.mark.parametrize(("good", "taught"), [(1, 0), (5, 1), (12, 2)])
def test_an_inspectors_graph_scores_as_predict_does_on_any_grid(good, taught):
    rng = np.random.default_rng(good)
    layout = rng.normal(size=(16, 16, 2, WIDTH))

    def part(fault=0.0, is_moved=False):
        rows, columns = rng.integers(10, 14, 2)
        patches = layout[rng.integers(3) :, rng.integers(3) :][:rows, :columns].copy()
        patches[3:6, 4:7] = patches[6:9, 1:4] if is_moved else patches[3:6, 4:7] + fault * layout[-1, -1]
        patches = unit(patches + 0.3 * rng.normal(size=patches.shape)).reshape(rows, columns, -1)
        grid = np.dstack([patches, 0.1 * rng.normal(size=(rows, columns, 2))]).astype(np.float16)
        return (Scale(grid, rng.random((rows, columns)) < 0.05),)

    defects = [inspection.Taught(0, part(1), None) for _ in range(taught)]
    profile = replace(PatchProfile(), lone_level=0.15)
    state = inspection.fit(inspection.Examples([part() for _ in range(good)], (), defects), profile)
    run = traced(
        lambda document, grid, seen: inspected(state, grid, seen, document.rate),
        grid=("f2", [None, None, 2 * WIDTH + 2]),
        seen=(bool, [None, None]),
    )
    verdicts = set()
    for number in range(24):
        (scale,), rate = part(number % 3 * rng.random(), is_moved=number % 8 == 7), rng.choice([0.01, 0.3])
        ours = inspection.predict(state, (scale,), threshold(state.held_out, profile.spread, rate))
        passed, score, scores = run(grid=scale.grid, seen=~scale.ignored, rate=np.float32(rate))
        assert scores == pytest.approx(ours.scores, abs=1e-3) and score == pytest.approx(ours.scores.max(), abs=1e-3)
        assert passed == (not ours.defects)
        verdicts.add(bool(passed))
    assert verdicts == {True, False}
