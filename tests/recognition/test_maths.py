"""`fit` and `predict` against plain definitions, for every head, on seeded random vectors."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookalike.core.arrays import best_first, unit
from lookalike.core.cache import Cache
from lookalike.core.examples import Examples
from lookalike.models.decisions import GENERAL, JOINED, SPECIALISED
from lookalike.models.heads import HEADS, NETWORK_HEADS, Head, ScoreScale
from lookalike.tasks.recognition import CalibrationSet, Rule, State, fit, predict
from lookalike.tasks.recognition.calibration import Calibration
from lookalike.tasks.recognition.ranking import label_scores
from lookalike.tasks.recognition.task import adapted

seeds = st.integers(0, 2**32 - 1)


class Network:
    def run(self, outputs, feed):
        return [4 - np.abs(feed["queries"][:, None] - feed["references"]).sum(2)]


def clusters(rng, counts, noise=0.3, centres=None):
    labels = np.repeat(np.arange(len(counts)), counts)
    centres = rng.normal(size=(len(counts), 24)) if centres is None else centres
    return unit(centres[labels] + rng.normal(scale=noise, size=(len(labels), 24))).astype("f4"), labels


def rule_for(kind, pooling="prototype"):
    head = Head(kind, pooling, 0.1, Network() if kind in NETWORK_HEADS else None)
    scale = ScoreScale.measure(head, [Examples.group(*clusters(np.random.default_rng(0), [6] * 20))])
    return Rule(head, scale, GENERAL if kind == "adaptive" else SPECIALISED)


RULES = [rule_for(kind, pooling) for kind in HEADS for pooling in ("prototype", "attention")]


def scores(rule, vectors, labels, queries):
    state = fit(rule, Examples.group(vectors, labels))
    return label_scores(rule, state.metric, state.labels, queries)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: f"{rule.head.kind}-{rule.head.pooling}")
def test_each_head_names_the_known_and_rejects_strangers_in_any_order(rule):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(5, 24))
    (vectors, labels), (queries, _) = (clusters(rng, counts, centres=centres) for counts in ([1, 2, 3, 4, 4], [1] * 5))
    state = fit(rule, Examples.group(vectors, labels))
    known, strangers = predict(rule, state, queries), predict(rule, state, -queries)
    assert known.labels[:, 0].tolist() == list(range(5)) and known.accepted.all()
    assert known.confidence.min() > strangers.confidence.max() and strangers.accepted.sum() <= 1
    expected = scores(rule, vectors, labels, queries)
    np.testing.assert_allclose(scores(rule, vectors[::-1], -labels[::-1], queries)[:, ::-1], expected, atol=1e-4)


def test_fixed_heads_equal_a_naive_loop():
    rng = np.random.default_rng(0)
    (vectors, labels), (queries, _) = clusters(rng, [3] * 4), clusters(rng, [5])
    for rule, score in (
        (rule_for("cosine"), lambda query, own: query @ unit(own.mean(0))),
        (rule_for("euclidean"), lambda query, own: -((query - own.mean(0)) ** 2).sum()),
        (rule_for("cosine", "attention"), lambda query, own: 0.1 * np.log(np.exp(own @ query / 0.1).mean())),
    ):
        expected = [[score(query, vectors[labels == label]) for label in range(4)] for query in queries]
        np.testing.assert_allclose(scores(rule, vectors, labels, queries), expected, atol=1e-5)


def test_the_metrics_noise_is_what_new_pictures_show():
    rng, rule = np.random.default_rng(0), rule_for("adaptive")
    centres = rng.normal(size=(8, 24))
    metric = fit(rule, Examples.group(*clusters(rng, [5] * 8, centres=centres))).metric
    new = Examples.group(*clusters(rng, [200] * 8, centres=centres))
    residuals = new.vectors - new.means[new.labels]
    seen = (metric.whitening(residuals + metric.whitening.centre) * residuals).sum(1).mean()
    assert metric.noise == pytest.approx(seen, rel=0.25)


@given(st.sampled_from(RULES), st.lists(st.integers(1, 6), min_size=1, max_size=8), st.sampled_from([0, 0.5]), seeds)
def test_decisions_are_finite_and_independent_and_adapting_only_adds(rule, counts, noise, seed):
    rng = np.random.default_rng(seed)
    queries = np.vstack([clusters(rng, [1] * 11)[0], np.zeros((1, 24), "f4")])
    given = CalibrationSet(unlabelled=queries[: 12 * (seed % 2)])
    state = fit(rule, Examples.group(*clusters(rng, counts, noise)), given=given)
    together, alone = predict(rule, state, queries), predict(rule, state, queries[2:3])
    assert np.isfinite(together.scores).all() and ((together.confidence >= 0) & (together.confidence <= 1)).all()
    np.testing.assert_allclose(together.scores[2], alone.scores[0], atol=1e-3)
    more = predict(rule, adapted(rule, state, queries), queries)
    assert (more.labels == together.labels).all() and (more.accepted >= together.accepted).all()


@pytest.mark.parametrize("rule", RULES[::2], ids=HEADS)
@pytest.mark.parametrize("rate", [0.05, None])
def test_identical_labels_are_never_trusted(rule, rate):
    vectors = np.ones((6, 24), "f4") / 24**0.5
    assert predict(rule, fit(rule, Examples.group(vectors, list("aabbcc"))), vectors[:1], rate=rate).confidence <= 0.5


def test_a_state_is_only_arrays():
    rng, rule = np.random.default_rng(0), replace(rule_for("adaptive"), profile=JOINED)
    examples, (queries, _) = Examples.group(*clusters(rng, [2] * 4)), clusters(rng, [12])
    state = fit(rule, examples, 0.1 * examples.means, CalibrationSet(unknown=queries, unlabelled=queries))
    (cache := Cache("test")).put({"state": state})
    for ours, restored in zip(
        *(predict(rule, each, queries) for each in (state, cache.get("state", State))), strict=True
    ):
        np.testing.assert_array_equal(ours, restored)


@given(st.sampled_from([JOINED, GENERAL, SPECIALISED]), st.integers(0, 300), st.floats(1e-4, 0.98), seeds)
def test_no_lower_rate_lowers_the_threshold(profile, count, rate, seed):
    calibration = Calibration(unknown=np.random.default_rng(seed).normal(size=count))
    assert calibration.threshold(profile, rate + 0.01) <= calibration.threshold(profile, rate) + 1e-9


@pytest.mark.parametrize(("count", "lowest"), [(20, 0.07), (500, 0.09)])
def test_real_unknowns_hold_the_rate_on_average(count, lowest):
    rng = np.random.default_rng(0)
    thresholds = [Calibration(unknown=rng.gumbel(size=count)).threshold(GENERAL, 0.1) for _ in range(400)]
    assert lowest < np.mean(rng.gumbel(size=(2000, 1)) > thresholds) < 0.125


def test_known_pictures_bring_the_confidence_to_their_own_curve():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(size=5000)
    refitted = Calibration().refitted(log_odds, 2 * log_odds - 1 + rng.logistic(size=5000) > 0)
    assert (refitted.bias, refitted.slope) == pytest.approx((-1, 2), abs=0.12)


@given(st.integers(1, 30), st.integers(1, 40), seeds)
def test_best_first_equals_a_full_sort(count, top, seed):
    values = np.random.default_rng(seed).normal(size=(3, count))
    assert (best_first(values, top) == np.argsort(-values)[:, :top]).all()
