import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from lookalike.evaluation.metrics import Estimate, Reliability, Roc, recall_at, tie_fair_credit


def test_equal_error_rate_of_two_bell_curves():
    rng = np.random.default_rng(0)
    roc = Roc.of(rng.normal(2, 1, 40_000), rng.normal(0, 1, 90_000))
    assert roc.equal_error_rate == pytest.approx(0.1587, abs=0.004)  # the tail beyond one deviation
    assert Roc.of(np.ones(3), np.zeros(5)).equal_error_rate == 0


@pytest.mark.parametrize("k", [1, 3, 5])
def test_accuracy_and_recall_agree_with_scikit_learn(k):
    rng = np.random.default_rng(k)
    answers = rng.integers(8, size=300)
    values = rng.normal(size=(300, 8)) + np.eye(8)[answers]
    assert tie_fair_credit(values, answers).mean() == reference.accuracy_score(answers, values.argmax(1))
    recalls = recall_at(k, values, np.arange(8) == answers[:, None])
    assert np.mean(recalls) == pytest.approx(reference.top_k_accuracy_score(answers, values, k=k))


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), max_size=4), st.integers(0, 2), st.integers(1, 6))
def test_recall_is_the_mean_over_every_order_of_ties(others, score, k):
    references = [(score, True), *others]
    hits = [
        any(is_relevant for _, is_relevant in sorted(order, key=lambda pair: -pair[0])[:k])
        for order in itertools.permutations(references)
    ]
    assert recall_at(k, *(np.array([row]) for row in zip(*references, strict=True))) == pytest.approx(np.mean(hits))


def test_reliability_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    confidence = np.hstack([rng.random(20_000), 0, 0.5, 1])
    is_right = rng.random(len(confidence)) < confidence**2
    reliability = Reliability.of(confidence, is_right)
    accuracy, said = calibration_curve(is_right, confidence, n_bins=10)
    assert reliability.accuracy == pytest.approx(accuracy)
    assert reliability.confidence == pytest.approx(said)
    assert reliability.ece == pytest.approx(1 / 6, abs=0.01)  # the area between x and x²


def test_a_constant_scorer_gets_chance():
    assert tie_fair_credit(np.ones((3, 20)), np.array([0, 7, 19])).tolist() == [0.05] * 3
    roc = Roc.of(np.ones(5), np.ones(50))
    assert (roc.auc, roc.equal_error_rate, roc.true_accepts_at(0.1)) == (0.5, 0.5, 0)
    assert recall_at(5, np.ones((1, 20)), np.eye(1, 20, dtype=bool)) == pytest.approx(0.25)


def test_repeating_episodes_does_not_shrink_the_interval():
    credit, pictures = np.arange(40) % 2.0, np.arange(40)
    once, often = (Estimate.over([credit] * count, [pictures] * count) for count in (1, 500))
    assert often.ci95 == pytest.approx(once.ci95)
    assert often.ci95 > 1.96 * (0.25 / 40) ** 0.5
    assert often.ci95_episodes == 0


def test_a_few_right_answers_prove_little():
    assert Estimate.over([np.ones(10)], [np.arange(10)]).ci95 >= 0.25
    assert Estimate.over([np.ones(1000)], [np.arange(1000) // 100]).ci95 >= 0.25  # ten patients
    assert Estimate.over([np.ones(1000)], [np.arange(1000)]).ci95 < 0.005
