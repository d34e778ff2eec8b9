import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lookalike import Model, Region
from lookalike.errors import PictureError
from lookalike.images import digest_of
from lookalike.models.workers import ordered_map

BOXES = [(10 * n, 5 * n, 100 + 10 * n, 90 + 5 * n) for n in range(8)]


@pytest.fixture(scope="module")
def quick():
    return Model.load("handwriting", cache=False, threads=2)


@pytest.fixture
def files(pictures):
    return pictures("steel")["patches"][:2]


@pytest.mark.parametrize(
    "given_as", [str, lambda file: file.read_bytes(), Image.open, lambda file: np.array(Image.open(file))]
)
def test_many_boxes_cost_one_decoding_and_give_what_each_gives_alone(quick, files, given_as, monkeypatch):
    from lookalike.models import boxes

    regions = [Region(picture, box) for picture in map(given_as, files) for box in BOXES]
    alone = [quick.embed([region])[0] for region in regions]
    decodings, load_boxes = [], boxes.load_boxes
    monkeypatch.setattr(boxes, "load_boxes", lambda *args, **kw: decodings.append(1) or load_boxes(*args, **kw))
    together = list(quick.embed_each(regions))
    assert len(decodings) == 2
    assert [record.digest for record in together] == [digest_of(region) for region in regions]
    np.testing.assert_allclose([record.vector for record in together], alone, atol=1e-5)


def test_a_box_outside_its_picture_fails_alone(quick, files):
    outcomes = quick.embed_each(Region(files[0], box) for box in (BOXES[0], (900, 900, 950, 950), BOXES[1]))
    assert [isinstance(outcome, PictureError) for outcome in outcomes] == [False, True, False]


def test_a_reused_frame_buffer_is_not_taken_for_one_picture(quick, files):
    frames = [np.array(Image.open(file)) for file in files]

    def camera():
        buffer = np.empty_like(frames[0])
        for frame in frames:
            buffer[:] = frame
            yield Region(buffer, BOXES[0])

    expected = [digest_of(Region(frame, BOXES[0])) for frame in frames]
    assert [record.digest for record in quick.embed_each(camera())] == expected


@given(st.integers(0, 40), st.integers(1, 4), st.booleans())
def test_the_pool_keeps_order_and_reads_only_a_little_ahead(count, threads, live):
    taken = []
    results = ordered_map(lambda n: -n, (taken.append(n) or n for n in range(count)), threads, live=live)
    for place, result in zip(range(count), results, strict=True):
        assert result == -place
        assert len(taken) <= place + 2 * threads + 1


@pytest.mark.parametrize("box", [None, BOXES[0]])
def test_a_live_stream_is_answered_before_its_next_picture_comes(quick, files, box):
    answered = threading.Event()

    def stream():
        yield Region(files[0], box) if box else files[0]
        assert answered.wait(60)
        raise OSError("unplugged")

    records = quick.embed_each(stream(), live=True)
    assert next(records).vector.shape == (quick.dimension,)
    answered.set()
    with pytest.raises(OSError, match="unplugged"):
        next(records)
