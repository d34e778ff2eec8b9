"""Grouping at sizes that real pictures would make too slow, with the comparison's answers known."""

import tracemalloc

import numpy as np
import sklearn.cluster  # noqa: F401 (or its import would be traced, which is slow)
from hypothesis import given
from hypothesis import strategies as st

from lookalike.core.neighbours import nearest
from lookalike.duplicates.grouping import Grouping
from lookalike.duplicates.matching import Framing, Match

WHOLE = Match((Framing(True), Framing(True)))


def labels_of(vectors, layouts, compare):
    return Grouping(vectors, layouts, compare).within().labels()


def by_source(sources, asked):
    def compare(pairs):
        asked.append(pairs)
        return [WHOLE if is_copy else None for is_copy in sources[pairs[:, 0]] == sources[pairs[:, 1]]]

    return compare


def test_30_000_pictures_need_no_square_matrix():
    count, rng, asked = 30_000, np.random.default_rng(0), []
    sources = np.arange(count) % 27_000
    vectors = (rng.standard_normal((count, 8))[sources] + 0.01 * rng.standard_normal((count, 8))).astype(np.float32)
    tracemalloc.start()
    labels = labels_of(vectors, vectors[:, :6], by_source(sources, asked))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (labels[:3000] == labels[27_000:]).mean() > 0.999
    assert len(np.unique(labels)) >= 27_000
    assert sum(map(len, asked)) < 15 * count
    assert peak < 4000 * count


def test_many_copies_of_two_kinds_still_make_one_group():
    rng, asked = np.random.default_rng(0), []
    vectors = np.vstack([rng.normal(2, 0.01, (40, 8)), rng.normal(2.5, 0.01, (40, 8)), rng.normal(0, 1, (100, 8))])
    sources = np.r_[np.zeros(80, int), 1:101]
    labels = labels_of(vectors, vectors, by_source(sources, asked))
    assert len(set(labels[:80])) == 1
    assert len(set(labels)) == 101
    pairs = np.vstack(asked)
    assert len(np.unique(pairs, axis=0)) == len(pairs)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=13))
def test_a_few_pictures_are_grouped_exactly_even_if_their_vectors_say_nothing(sources):
    sources, vectors = np.array(sources), np.ones((len(sources), 4), np.float32)
    labels = labels_of(vectors, vectors, by_source(sources, []))
    assert np.array_equal(labels == labels[:, None], sources == sources[:, None])


@given(st.integers(1, 300), st.integers(0, 99))
def test_small_searches_are_exact(count, seed):
    vectors = np.random.default_rng(seed).standard_normal((count, 5), np.float32)
    scores = vectors @ vectors.T
    np.fill_diagonal(scores, -np.inf)
    found = nearest(vectors, np.arange(count), np.arange(count), 3)
    assert np.array_equal(found[:, : count - 1], np.argsort(-scores, axis=1)[:, : min(3, count - 1)])
    assert (found[:, count - 1 :] == -1).all()


def test_a_poor_copy_that_fits_two_pictures_does_not_make_them_one():
    mismatches = {(0, 1): 0.1, (0, 2): 0.6, (3, 4): 0.1, (2, 3): 0.9}  # 2 is a poor copy of 0, and nearly one of 3

    def compare(pairs):
        return [Match(WHOLE.framings, mismatches[a, b]) if (a, b) in mismatches else None for a, b in pairs.tolist()]

    labels = labels_of(np.eye(5), np.eye(5), compare)
    assert sorted(np.flatnonzero(labels == label).tolist() for label in set(labels)) == [[0, 1, 2], [3, 4]]
