"""Every result has a JSON form, and shows itself in a notebook."""

import base64
import dataclasses
import gc
import io
import json
import pickle
import re
import tracemalloc
import weakref

import numpy as np
import pytest
from PIL import Image

from lookalike import Gallery, Inspector, Region
from lookalike.datasets.synthetic import draw_part, draw_tray
from lookalike.duplicates import find_duplicates
from lookalike.evaluation import check_up
from lookalike.explanation import explain
from lookalike.inspection.synthetic import draw_board

MARKUP = '<script>alert("gear")</script>'


def pictures_in(record):
    found = re.findall(r'src="data:image/\w+;base64,([^"]+)"', record._repr_html_())
    return [Image.open(io.BytesIO(base64.b64decode(content))) for content in found]


def colour_of(record):
    return np.asarray(pictures_in(record)[0]).mean((0, 1))


@pytest.fixture(scope="module")
def gallery(model):
    gallery = Gallery(model=model)
    gallery.add_labelled([(MARKUP, draw_part("gear", 0)), ("key", draw_part("key", 0))])
    gallery.set_details(MARKUP, {"path": MARKUP})
    return gallery


@pytest.fixture(scope="module")
def results(gallery, model, tmp_path_factory):
    """Each with the fewest pictures that it must show."""
    gear, folder = draw_part("gear", 1), tmp_path_factory.mktemp("copies")
    gear.save(folder / "<b>.png")
    gear.save(folder / "copy.png")
    inspector = Inspector(model=model)
    inspector.add_good(draw_board(1))
    yield [  # so that the inspector lives on
        (gallery.recognize(gear), 3),
        (gallery.recognize(model.embed([gear])[0]), 2),
        (gallery.verify(gear, np.asarray(gear)), 2),
        (gallery.verify_label(MARKUP, gear), 1),
        (gallery.search(gear)[0], 1),
        (gallery.find(draw_tray({"gear": 2}, 1)[0]), 1),
        (inspector.inspect(draw_board(2, "stain")), 2),
        (explain(gear, gallery), 2),
        (Gallery(model=model).add(MARKUP, folder / "<b>.png"), 1),
        (find_duplicates(folder, model=model), 2),
        (gallery.threshold(), 0),
        (inspector.threshold(), 0),
        (check_up(gallery), 0),
        (gallery.history()[0], 0),
    ]


def test_each_shows_its_pictures_and_keeps_text_as_text(results):
    for record, count in results:
        assert len(pictures_in(record)) >= count, record
        assert not re.search("<script|<b>", record._repr_html_())
    assert "&lt;script&gt;" in results[0][0]._repr_html_()


def test_the_json_form_and_a_pickle_hold_no_picture(results):
    for record, _ in results:
        assert "base64" not in json.dumps(record.as_dict(), allow_nan=False)
        assert pickle.loads(pickle.dumps(record)).as_dict() == record.as_dict()
    recognition = results[0][0]
    assert recognition.as_dict() == dataclasses.asdict(recognition)
    assert len(pickle.dumps(recognition)) < 2000


def test_a_reused_buffer_shows_each_of_its_frames_and_few_stay_whole(gallery):
    def camera():
        frame = np.empty((1000, 1500, 3), np.uint8)
        for shade in range(0, 240, 20):
            frame[:] = shade
            yield from [Region(frame, (0, 0, 500, 500))] * 2 if shade % 40 else [frame]

    gallery.threshold()
    tracemalloc.start()
    results = gallery.recognize_many(camera())
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 20e6  # of 54 MB
    shades = [shade for shade in range(0, 240, 20) for _ in range(2 if shade % 40 else 1)]
    assert [colour_of(result).mean() for result in results] == pytest.approx(shades, abs=2)


def test_a_result_outlives_its_gallery(model):
    gallery = Gallery(model=model)
    gallery.add("gear", draw_part("gear", 0))
    first, second = (gallery.recognize(draw_part("gear", 1)) for _ in range(2))
    gallery.close()
    assert len(pictures_in(first)) == 1
    gone = weakref.ref(gallery)
    del gallery
    gc.collect()
    assert gone() is None and len(pictures_in(second)) == 1
