"""Galleries past the exact limit. Their vectors are simulated, and short."""

import logging
import shutil

import numpy as np
import pytest

from lookalike import Gallery, Model
from lookalike.core.arrays import unit
from lookalike.gallery.indexed import LARGEST_EXACT

DIMENSION = 96


class ShortVectors(Model):
    dimension = DIMENSION


@pytest.fixture(scope="module")
def short():
    return ShortVectors.load()


def kinds(count, seed):
    return np.random.default_rng(seed).normal(size=(count, DIMENSION)) + 1


def views(centres, seed):
    return unit(centres + np.random.default_rng([seed, 1]).normal(scale=0.6, size=centres.shape)).astype(np.float32)


def filled(location, model, count, seed=0):
    gallery, centres = Gallery(location, model=model), kinds(count, seed)
    gallery.add_vectors([str(number) for number in range(count)], views(centres, 1))
    return gallery, centres


@pytest.mark.parametrize(("count", "galleries"), [(10, 20), (300, 5), (5000, 1)])
def test_false_accepts_and_confidence_hold_as_the_gallery_grows(short, count, galleries):
    """Ten labels are too few to learn that these vectors part more cleanly than real ones, and are only stricter."""
    known, unknown = [], []
    for seed in range(galleries):
        gallery, centres = filled(None, short, count, seed)
        known += enumerate(gallery.recognize_many(list(views(centres[:50], 2)), false_accept_rate=0.1))
        unknown += gallery.recognize_many(list(views(kinds(600 // galleries, 100 + seed), 3)), false_accept_rate=0.1)
    assert np.mean([result.label == str(number) for number, result in known]) > 0.95
    assert 0.04 * (count > 10) <= np.mean([result.label is not None for result in unknown]) < 0.16
    assert np.mean([r.confidence for _, r in known]) > 0.75 > 0.4 > np.mean([r.confidence for r in unknown])
    assert unknown[0].rough == (count == 10)


def test_the_index_finds_what_exact_search_finds_and_follows_changes(location, short):
    gallery, centres = filled(location, short, LARGEST_EXACT + 50)
    stored, queries = views(centres, 1), views(centres[:20], 2)
    found = [{int(match.label) for match in gallery.search(query)} for query in queries]
    exact = [set(np.argsort(-stored @ query)[:10]) for query in queries]
    assert np.mean([len(ours & theirs) for ours, theirs in zip(found, exact, strict=True)]) >= 9.5
    newcomer, other = views(kinds(1, 5), 1), Gallery(location, model=short)
    other.add_vectors(["new"], newcomer)
    assert gallery.recognize(newcomer[0]).label == "new"
    other.rename("new", "renamed")
    other.remove("0")
    assert gallery.recognize(newcomer[0]).label == "renamed"
    assert "0" not in {candidate.label for candidate in gallery.recognize(queries[0], top=50).candidates}
    assert gallery.verify(queries[1], stored[1]).same


def test_a_few_huge_labels_still_give_every_candidate(short):
    gallery, centres = Gallery(model=short), kinds(3, 0)
    gallery.add_vectors(list("abc") * 1500, views(np.tile(centres, (1500, 1)), 1))
    result = gallery.recognize(views(centres, 2)[1])
    assert (result.label, len(result.candidates)) == ("b", 3)
    gallery.calibrate(known={"a": list(views(centres[[0] * 12], 3))}, unknown=list(views(kinds(40, 7), 4)))
    assert not gallery.threshold().rough


def test_a_few_new_labels_beside_a_huge_one_get_a_fresh_fit(short, tmp_path):
    centres, strangers = kinds(11, 0), list(views(kinds(100, 9), 4))
    batches = [
        (["huge"] * 4200, views(centres[[0] * 4200], 1)),
        (list("abcdefghij") * 5, views(np.tile(centres[1:], (5, 1)), 2)),
    ]
    grown, at_once = Gallery(tmp_path / "a.db", model=short), Gallery(model=short)
    for one, other in zip(batches, batches[::-1], strict=True):
        grown.add_vectors(*one)
        grown.recognize(strangers[0])
        at_once.add_vectors(*other)
    for gallery in (grown, Gallery(tmp_path / "a.db", model=short)):
        results = gallery.recognize_many(strangers)
        assert [r.confidence for r in results] == pytest.approx(
            [r.confidence for r in at_once.recognize_many(strangers)], abs=0.02
        )
        assert np.mean([result.label is not None for result in results]) <= 0.05
    assert grown.verify_label("c", views(centres, 5)[3]).same and not grown.verify_label("d", views(centres, 5)[3]).same


def test_the_cached_index_is_reused_but_never_for_another_gallery(short, tmp_path, caplog):
    caplog.set_level(logging.INFO, "lookalike")
    gallery, centres = filled(tmp_path / "a.db", short, LARGEST_EXACT + 1)
    query = views(centres, 2)[7]
    first = gallery.recognize(query)
    assert Gallery(tmp_path / "a.db", model=short).recognize(query) == first
    assert caplog.text.count("Indexing") == 1
    _, other_centres = filled(tmp_path / "b.db", short, LARGEST_EXACT + 1, seed=4)
    shutil.copy(tmp_path / "b.db", tmp_path / "a.db")
    assert Gallery(tmp_path / "a.db", model=short).recognize(views(other_centres, 2)[9]).label == "9"
