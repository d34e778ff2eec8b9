import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookalike.errors import InputError
from lookalike.results import Recognition
from lookalike.review import review_order


def answer(confidence, label=None):
    return Recognition(None, label, confidence, (), rough=False)


def test_one_of_each_crowd_comes_before_a_stray_picture_and_sure_answers_are_left_out():
    kinds = [0, 1, 1, 1, 1, 2, 2, 2, 3, 3]
    vectors = np.eye(16, dtype=np.float32)[kinds] + np.random.default_rng(0).normal(0, 0.02, (10, 16))
    answers = [answer(0.01), *[answer(0.1)] * 7, *[answer(0.99, "known")] * 2]
    order = review_order(vectors, answers)
    assert [kinds[row] for row in order[:2]] == [1, 2] and sorted(order) == list(range(8))
    with pytest.raises(InputError, match="10 vectors and 9 answers"):
        review_order(vectors, answers[1:])


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 2)), max_size=12), st.integers(1, 15))
def test_each_doubtful_row_is_given_once_even_among_copies(rows, top):
    vectors = np.eye(3, dtype=np.float32)[[kind for _, kind in rows]]
    order = review_order(vectors, [answer(confidence) for confidence, _ in rows], top=top)
    assert len(set(order)) == len(order) == min(top, len(rows))
