"""Scoring and calibration against plain definitions, on seeded random vectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from lookalike.arrays import best_first, unit
from lookalike.recognition import Recognizer, References, measure_defaults
from lookalike.recognition.calibration import WrongLevels, fit_logistic
from lookalike.recognition.heads import Examples, make_head
from lookalike.recognition.heads.metric import _damping

HEADS = [make_head("adaptive"), make_head("cosine"), make_head("euclidean"), make_head("cosine", "attention", 0.1)]
seeds = st.integers(0, 2**32 - 1)


def clusters(rng, counts, noise=0.5):
    labels = np.repeat(np.arange(len(counts)), counts)
    return unit(rng.normal(size=(len(counts), 24))[labels] + rng.normal(scale=noise, size=(len(labels), 24))).astype(
        "f4"
    ), labels


@pytest.mark.parametrize("rows", [5, 60])
def test_the_damping_is_the_shrunk_inverse_covariance(rows):
    scatter = np.random.default_rng(0).normal(size=(rows, 24)).astype("f4")
    damping = _damping(scatter, 3.0)
    np.testing.assert_allclose(
        np.eye(24) - damping.T @ damping, 3 * np.linalg.inv(scatter.T @ scatter + 3 * np.eye(24)), atol=1e-4
    )


def test_fixed_heads_equal_a_naive_loop():
    rng = np.random.default_rng(0)
    (vectors, labels), (queries, _) = clusters(rng, [3] * 4), clusters(rng, [5])
    definitions = [
        lambda query, own: query @ unit(own.mean(0)),
        lambda query, own: -((query - own.mean(0)) ** 2).sum(),
        lambda query, own: 0.1 * np.log(np.exp(own @ query / 0.1).mean()),
    ]
    for head, score in zip(HEADS[1:], definitions, strict=True):
        expected = [[score(query, vectors[labels == label]) for label in range(4)] for query in queries]
        np.testing.assert_allclose(head.fit(Examples.group(vectors, labels)).scores(queries), expected, atol=1e-5)


@pytest.fixture(scope="module")
def defaults():
    examples = Examples.group(*clusters(np.random.default_rng(0), [6] * 20))
    return {head: measure_defaults(head, [examples]) for head in HEADS}


@given(
    st.sampled_from(HEADS),
    st.lists(st.integers(1, 6), min_size=1, max_size=8),
    st.sampled_from([0, 0.5]),
    st.booleans(),
    seeds,
)
def test_decisions_are_finite_and_independent_for_any_gallery(defaults, head, counts, noise, has_pool, seed):
    rng = np.random.default_rng(seed)
    queries = np.vstack([clusters(rng, [1] * 11)[0], np.zeros((1, 24), "f4")])
    references = References(unlabelled=queries) if has_pool else None
    recognizer = Recognizer(head, defaults[head], Examples.group(*clusters(rng, counts, noise)), references)
    together, alone = recognizer.decide(queries), recognizer.decide(queries[2:3])
    assert np.isfinite(together.scores).all() and ((together.confidence >= 0) & (together.confidence <= 1)).all()
    np.testing.assert_allclose(together.scores[2], alone.scores[0], atol=1e-3)


@pytest.mark.parametrize("head", HEADS)
def test_identical_labels_are_never_trusted(defaults, head):
    vectors = np.ones((6, 24), "f4") / 24**0.5
    decisions = Recognizer(head, defaults[head], Examples.group(vectors, list("aabbcc"))).decide(vectors[:1])
    assert decisions.confidence[0] <= 0.5


@given(st.integers(2, 3000), st.floats(1e-4, 0.98), seeds)
def test_a_lower_rate_never_lowers_the_threshold(count, rate, seed):
    wrong = WrongLevels.estimate(np.random.default_rng(seed).normal(size=count), count, 1.0, "calibration")
    assert wrong.threshold(rate) >= wrong.threshold(rate + 0.01)


@pytest.mark.parametrize(("count", "lowest"), [(4, 0.02), (30, 0.07), (500, 0.09)])
def test_the_threshold_holds_its_rate_on_average(count, lowest):
    rng = np.random.default_rng(0)
    thresholds = [
        WrongLevels.estimate(rng.gumbel(size=count), count, 1.28, "gallery").threshold(0.1) for _ in range(400)
    ]
    assert lowest < np.mean(rng.gumbel(size=(2000, 1)) > thresholds) < 0.115


def test_the_logistic_fit_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(5000, 2))
    outcomes = features @ [2, 0.5] - 1 + rng.logistic(size=5000) > 0
    reference = LogisticRegression(C=1e6).fit(features, outcomes)
    weights = fit_logistic(np.hstack([np.ones((5000, 1)), features]), outcomes, [0, 1, 1])
    np.testing.assert_allclose(weights, [*reference.intercept_, *reference.coef_[0]], atol=0.02)


@given(st.integers(1, 30), st.integers(1, 40), seeds)
def test_best_first_equals_a_full_sort(count, top, seed):
    scores = np.random.default_rng(seed).normal(size=(3, count))
    assert (best_first(scores, top) == np.argsort(-scores)[:, :top]).all()
