"""Scoring and calibration against plain definitions, on seeded random vectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookalike.core.arrays import best_first, unit
from lookalike.tasks.recognition import CalibrationSet, Recognizer, measure_defaults
from lookalike.tasks.recognition.calibration import Calibration, Impostors, no_impostors, trust_in
from lookalike.tasks.recognition.heads import Examples, make_head
from lookalike.tasks.recognition.heads.metric import _damping
from lookalike.tasks.recognition.judge import shipped_judge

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
def test_decisions_are_finite_and_independent_for_any_gallery(defaults, head, counts, noise, has_pile, seed):
    rng = np.random.default_rng(seed)
    queries = np.vstack([clusters(rng, [1] * 11)[0], np.zeros((1, 24), "f4")])
    given = CalibrationSet(unlabelled=queries if has_pile else queries[:0])
    recognizer = Recognizer(head, defaults[head], Examples.group(*clusters(rng, counts, noise)), given)
    together, alone = recognizer.decide(queries), recognizer.decide(queries[2:3])
    assert np.isfinite(together.scores).all() and ((together.confidence >= 0) & (together.confidence <= 1)).all()
    np.testing.assert_allclose(together.scores[2], alone.scores[0], atol=1e-3)


@pytest.mark.parametrize("head", HEADS)
def test_identical_labels_are_never_trusted(defaults, head):
    vectors = np.ones((6, 24), "f4") / 24**0.5
    decisions = Recognizer(head, defaults[head], Examples.group(vectors, list("aabbcc"))).decide(vectors[:1])
    assert decisions.confidence[0] <= 0.5


def calibration_from(unknown, is_fitted=True, has_pile=False, labels=1, labels_are=None):
    real = Impostors(unknown, trust_in(len(unknown), 4))
    return Calibration(shipped_judge(is_fitted, has_pile), labels, labels_are, "model", no_impostors(), 0, real)


@given(st.integers(0, 300), st.floats(1e-4, 0.98), st.booleans(), st.booleans(), st.integers(1, 99), seeds)
def test_no_lower_rate_or_new_label_lowers_the_threshold(count, rate, is_fitted, has_pile, labels, seed):
    def threshold(rate=rate, labels=labels, labels_are=None):
        unknown = np.random.default_rng(seed).normal(size=count)
        return calibration_from(unknown, is_fitted, has_pile, labels, labels_are).threshold(rate)

    assert max(threshold(rate + 0.01), threshold(labels_are="kinds")) <= threshold() + 1e-9
    assert min(threshold(labels=labels + 1), threshold(labels_are="individuals")) >= threshold() - 1e-9


@pytest.mark.parametrize(("count", "lowest"), [(20, 0.07), (500, 0.09)])
def test_real_unknowns_hold_the_rate_on_average(count, lowest):
    rng = np.random.default_rng(0)
    thresholds = [calibration_from(rng.gumbel(size=count)).threshold(0.1) for _ in range(400)]
    assert lowest < np.mean(rng.gumbel(size=(2000, 1)) > thresholds) < 0.12


def test_known_pictures_bring_the_confidence_to_their_own_curve():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(size=5000)
    is_right = 2 * log_odds - 1 + rng.logistic(size=5000) > 0
    assert calibration_from(np.empty(0)).refitted(log_odds, is_right).line == pytest.approx((-1, 2), abs=0.12)


@given(st.integers(1, 30), st.integers(1, 40), seeds)
def test_best_first_equals_a_full_sort(count, top, seed):
    scores = np.random.default_rng(seed).normal(size=(3, count))
    assert (best_first(scores, top) == np.argsort(-scores)[:, :top]).all()
