import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power

from lookalike.core.calibration import threshold_for
from lookalike.core.folds import held_out
from lookalike.core.whitening import Whitening


@given(st.integers(1, 30), st.integers(2, 20), st.sampled_from([0.25, 0.5]))
def test_whitening_is_its_formula(rows, width, power):
    variation, vectors = np.random.default_rng(rows).normal(size=(2, rows, width)).astype(np.float32)
    covariance = variation.T @ variation
    expected = fractional_matrix_power(np.eye(width) + covariance / (2 * covariance.trace() / width), -power)
    whitening = Whitening.fit(variation, vectors[0], 2, power)
    np.testing.assert_allclose(whitening(vectors), (vectors - vectors[0]) @ expected.real, atol=2e-3)
    np.testing.assert_allclose(whitening.matrix(), expected.real, atol=1e-3)


def test_no_variation_changes_nothing():
    vectors = np.ones((3, 5), np.float32)
    assert (Whitening.fit(0 * vectors, 0 * vectors[0], 1)(vectors) == vectors).all()


@given(st.lists(st.integers(-1, 12), max_size=40), st.integers(1, 6))
def test_each_group_is_held_out_once_and_whole(groups, most):
    groups = np.array(groups, int)
    masks = list(held_out(groups, most))
    assert len(masks) <= most and (sum(masks, 0 * groups) == (groups >= 0)).all()
    assert not any(set(groups[mask]) & set(groups[~mask]) for mask in masks)


@pytest.mark.parametrize("count", [40, 400])
def test_the_threshold_holds_its_rate_on_new_scores(count):
    draws = np.random.default_rng(0).exponential(size=(500, count))
    thresholds = [threshold_for(0.05, scores, prior=0, prior_weight=4, tail=1) for scores in draws]
    assert np.exp(-np.array(thresholds)).mean() == pytest.approx(0.05, abs=0.008)
