"""What a gallery answers, on real pictures with the real model."""

import hashlib

import numpy as np
import pytest

from lookalike import Gallery
from lookalike.errors import GalleryError, InputError, PictureError


@pytest.fixture(scope="module")
def objects(pictures):
    return dict(list(pictures("objects").items())[:14])


@pytest.fixture(scope="module")
def steel(pictures):
    return pictures("steel")


def enrolled(model, labelled, labels, shots=1, location=None):
    gallery = Gallery(location, model=model)
    gallery.add_labelled((label, file) for label in labels for file in labelled[label][:shots])
    return gallery


def test_one_example_each_names_the_known_and_rejects_the_rest(model, objects):
    labels = list(objects)
    gallery = enrolled(model, objects, labels[:8])
    known = gallery.recognize_many([objects[label][2] for label in labels[:8]])
    unknown = gallery.recognize_many([file for label in labels[8:] for file in objects[label]])
    assert [result.label for result in known] == labels[:8]
    assert sum(result.label is not None for result in unknown) <= 4
    assert min(result.confidence for result in known) > max(result.confidence for result in unknown)
    assert known[0].rough and "calibrate" in gallery.threshold().note


@pytest.mark.parametrize(("labels", "shots"), [(1, 1), (1, 5), (2, 1), (2, 5), (3, 1), (6, 5)])
def test_a_picture_of_nothing_enrolled_is_unknown(model, steel, objects, labels, shots):
    gallery = enrolled(model, steel, list(steel)[:labels], shots)
    results = gallery.recognize_many([files[0] for files in objects.values()])
    assert all(result.label is None and result.candidates for result in results)
    assert np.mean([result.confidence for result in results]) < 0.15
    assert gallery.recognize(steel["crazing"][0]).label == "crazing"
    assert gallery.recognize(objects["obj0000"][0], closed_set=True).label in steel


def test_a_large_label_gains_no_edge(model, steel):
    """Two arbitrary halves of one kind: a fair gallery cannot prefer either, whatever their sizes."""
    vectors, shares = model.embed(steel["pitted_surface"][:70]), []
    for small in range(8):
        gallery = enrolled(model, steel, ["crazing", "patches", "scratches"])
        gallery.add_vectors(["small"] + ["large"] * 45, np.vstack([vectors[small], vectors[8:53]]))
        results = gallery.recognize_many(steel["pitted_surface"][53:70], closed_set=True)
        shares.append(np.mean([result.label == "large" for result in results]))
    assert 0.25 < np.mean(shares) < 0.75


def test_an_answer_is_the_same_alone_in_a_batch_and_in_any_order(model, steel, tmp_path):
    gallery = enrolled(model, steel, steel, 2, tmp_path / "parts.db")
    queries = [files[3] for files in steel.values()]
    before = hashlib.sha256((tmp_path / "parts.db").read_bytes()).digest()
    alone = [gallery.recognize(query) for query in queries]
    assert gallery.recognize_many(queries) == alone == gallery.recognize_many(queries[::-1])[::-1]
    assert hashlib.sha256((tmp_path / "parts.db").read_bytes()).digest() == before
    reordered = enrolled(model, steel, reversed(steel), 2).recognize_many(queries)
    assert [result.confidence for result in reordered] == [result.confidence for result in alone]


def test_limits_and_bad_arguments(model, steel):
    query = steel["crazing"][3]
    with pytest.raises(GalleryError, match="Add examples"):
        Gallery(model=model).recognize(query)
    gallery = enrolled(model, steel, steel)
    scores = [candidate.score for candidate in gallery.recognize(query, top=99).candidates]
    assert len(scores) == 6 and scores == sorted(scores, reverse=True)
    assert gallery.recognize_many([]) == []
    for options in (
        {"top": 0},
        {"false_accept_rate": 5},
        {"false_accept_rate": 5e-324},
        {"false_accept_rate": float("nan")},
    ):
        with pytest.raises(InputError):
            gallery.recognize(query, **options)
    good, bad, again = gallery.recognize_each([query, b"junk", query])
    assert good == again and isinstance(bad, PictureError)


def test_advice_is_given_when_it_would_help_and_not_otherwise(model, steel, objects, caplog):
    gallery = enrolled(model, steel, ["crazing"])
    gallery.recognize_many([files[0] for files in objects.values()])
    assert not caplog.text
    gallery.recognize_many(steel["crazing"][1:15])
    assert "add one of each as an example" in caplog.text


def test_real_unknowns_make_the_threshold_firm_and_true(model, steel):
    labels = list(steel)
    gallery = enrolled(model, steel, labels[:3])
    strangers = [file for label in labels[3:] for file in steel[label][:50]]
    threshold = gallery.calibrate(
        known={label: steel[label][1:15] for label in labels[:3]}, unknown=strangers[::2], false_accept_rate=0.2
    )
    assert (threshold.rough, threshold.source, threshold.false_accept_rate) == (False, "calibration", 0.2)
    assert 0.08 < np.mean([result.label is not None for result in gallery.recognize_many(strangers[1::2])]) < 0.32
    assert gallery.threshold(0.001).rough
    assert gallery.calibrate(reset=True).source == "gallery"


@pytest.mark.parametrize("labels", [0, 8])
def test_verify_is_symmetric_and_right(model, objects, labels):
    gallery, (one, other) = enrolled(model, objects, list(objects)[:labels]), list(objects.values())[-2:]
    same, different = gallery.verify(one[0], one[1]), gallery.verify(one[0], other[0])
    assert same.same if labels else same.undecided
    assert not (different.same or different.undecided) and same.confidence > different.confidence
    assert gallery.verify(one[1], one[0]) == same


def test_search_ranks_an_objects_other_views_first(model, objects):
    matches = enrolled(model, objects, objects, 3).search(objects["obj0003"][3], top=4)
    assert [match.label == "obj0003" for match in matches] == [True, True, True, False]
