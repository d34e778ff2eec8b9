import json
from dataclasses import asdict

import numpy as np
import pytest

from lookalike import Gallery
from lookalike.errors import GalleryError, InputError
from lookalike.evaluation import check_up
from lookalike.evaluation.checkup import left_out


def gallery_of(model, labels, vectors):
    gallery = Gallery(model=model)
    gallery.add_vectors([str(label) for label in labels], np.asarray(vectors, np.float32))
    return gallery


def clusters(labels, noise=0.3, dimension=48):
    rng = np.random.default_rng(0)
    return rng.normal(size=(max(labels) + 1, dimension))[labels] + noise * rng.normal(size=(len(labels), dimension))


def test_it_equals_really_removing_each_example(steel, tiny):
    gallery = Gallery(model=tiny)
    gallery.add_folder(steel)
    examples, right = gallery.examples(), []
    vectors = gallery.vectors(examples)
    for row, example in enumerate(examples):
        others = gallery_of(tiny, [e.label for e in examples if e != example], np.delete(vectors, row, 0))
        right.append(others.recognize(example.path, closed_set=True).label == example.label)
    found = check_up(gallery)
    assert 0 < found.accuracy == pytest.approx(np.mean(right))
    assert found.tested == 48 and gallery.examples() == examples
    assert json.loads(json.dumps(asdict(found)))["suspects"][0]["example"]["path"]


@pytest.mark.parametrize("rows", [40, 240], ids=["one at a time", "in folds"])
def test_the_fitted_head_has_not_seen_the_example(rows, model):
    """A head that has seen them tells even random vectors apart."""
    vectors = np.random.default_rng(0).normal(size=(rows, model.dimension))
    assert check_up(gallery_of(model, np.arange(rows) % 4, vectors)).accuracy < 0.45


def test_a_mislabelled_picture_is_the_first_suspect(steel, model):
    gallery = Gallery(model=model)
    gallery.add_folder(steel)
    moved = gallery.examples("crazing")[2]
    gallery.relabel_example(moved.id, "scratches")
    suspect = check_up(gallery).suspects[0]
    assert (suspect.example.id, suspect.looks_like.label) == (moved.id, "crazing")


def test_two_names_for_one_thing_are_confusable_and_in_need(tiny):
    labels = np.arange(48) // 6
    found = check_up(gallery_of(tiny, labels, clusters(np.minimum(labels, 6))))
    (pair,) = found.confusable
    assert {pair.first.label, pair.second.label} == {need.label for need in found.needs} == {"6", "7"}
    assert pair.mistakes == round(48 * (1 - found.accuracy))


def test_the_figures_agree_or_say_how_they_differ(tiny):
    labels = np.arange(60) // 5
    gallery = gallery_of(tiny, labels, clusters(labels, noise=2))
    every, one = check_up(gallery, top=99), check_up(gallery, top=1)
    mistakes = round(every.tested * (1 - every.accuracy))
    assert sum(pair.mistakes for pair in every.confusable) == mistakes > one.confusable[0].mistakes
    assert sum(suspect.looks_like is not None for suspect in every.suspects) == mistakes
    assert sum(need.examples * (1 - need.accuracy) for need in every.needs) == pytest.approx(mistakes)
    assert f"of the {mistakes} mistakes" in one.notes[-1]
    assert every.found <= every.accuracy and "stricter than accuracy" in every.notes[0]


def test_bursts_do_not_count_as_found(tiny):
    """Each label is three unrelated pictures, each taken twice."""
    found = check_up(gallery_of(tiny, np.arange(24) // 6, clusters(np.arange(24) // 2, noise=0.01)))
    assert found.found < 0.2 < 0.8 < found.accuracy


def test_a_sound_gallery_has_no_findings(tiny):
    labels = np.arange(48) // 6
    found = check_up(gallery_of(tiny, labels, clusters(labels)))
    assert (found.accuracy, found.confusable, found.suspects, found.needs) == (1, (), (), ())


def test_one_example_a_label_still_names_the_closest(tiny):
    found = check_up(gallery_of(tiny, range(12), clusters([*range(11), 3])), top=2)
    assert (found.accuracy, found.tested, found.suspects) == (None, 0, ())
    assert {(need.label, need.rival) for need in found.needs} == {("3", "11"), ("11", "3")}
    assert {found.confusable[0].first.label, found.confusable[0].second.label} == {"3", "11"}


def test_a_lone_example_is_not_counted_as_a_mistake(tiny):
    labels = [0, 0, 0, 1, 1, 2]
    found = check_up(gallery_of(tiny, labels, clusters(labels)))
    assert (found.accuracy, found.tested, [need.label for need in found.needs]) == (1, 5, ["2"])


def test_a_large_gallery_is_sampled(tiny, monkeypatch):
    monkeypatch.setattr(left_out, "MOST_ASKED", 200)
    labels = np.hstack([np.arange(9000) // 2, 4500, 4501])
    vectors = clusters(labels)
    vectors[-1] = vectors[-2] + 0.01
    vectors[0] = vectors[1998] + 0.01  # "0" and "999" sort far apart
    found = check_up(gallery_of(tiny, labels, vectors))
    assert (found.tested, found.examples, found.accuracy) == (200, 9002, 199 / 200)
    assert [{pair.first.label, pair.second.label} for pair in found.confusable] == [{"0", "999"}, {"4500", "4501"}]
    assert "202 of its 9,002" in found.notes[-1]


def test_galleries_with_nothing_to_compare(tiny):
    with pytest.raises(GalleryError, match="empty"):
        check_up(Gallery(model=tiny))
    with pytest.raises(InputError, match="takes a Gallery"):
        check_up("parts.db")
    assert check_up(gallery_of(tiny, "aa", clusters([0, 0]))).accuracy is None
