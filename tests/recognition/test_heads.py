"""What must hold of every head in the table, on seeded random vectors."""

import numpy as np
import pytest

from lookalike.core.arrays import unit
from lookalike.tasks.recognition import Recognizer, measure_defaults
from lookalike.tasks.recognition.heads import HEADS, Examples, make_head

LABELS = np.repeat(np.arange(5), [1, 2, 3, 4, 4])
RNG = np.random.default_rng(0)
CENTRES = RNG.normal(size=(5, 24))
VECTORS, QUERIES, PILE = (
    unit(CENTRES[labels] + RNG.normal(scale=0.3, size=(len(labels), 24))).astype("f4")
    for labels in (LABELS, np.arange(5), np.arange(20) % 5)
)


def network(queries, others):
    return 4 - np.abs(queries[:, None] - others).sum(2)


@pytest.fixture(params=[(kind, pooling) for kind in HEADS for pooling in ("prototype", "attention")], ids=str)
def head(request):
    kind, pooling = request.param
    return make_head(kind, pooling, 0.1, network if HEADS[kind].needs_graph else None)


@pytest.mark.parametrize("pile", [None, PILE], ids=["alone", "pile"])
def test_it_names_the_right_label_whatever_the_order_names_and_batch(head, pile):
    scores = head.fit(Examples.group(VECTORS, LABELS), pile=pile).scores(QUERIES)
    assert list(scores.argmax(1)) == list(range(5))
    renamed = head.fit(Examples.group(VECTORS, -LABELS), pile=pile)
    np.testing.assert_allclose(renamed.scores(QUERIES)[:, ::-1], scores, atol=1e-4)
    np.testing.assert_allclose(renamed.scores(QUERIES[2:3])[0, ::-1], scores[2], atol=1e-4)
    reordered = head.fit(Examples.group(VECTORS[::-1], LABELS[::-1]), pile=pile)
    np.testing.assert_allclose(reordered.scores(QUERIES), scores, atol=0.02)


def test_a_restored_or_lent_fit_scores_as_the_fit_does(head):
    examples = Examples.group(VECTORS, LABELS)
    scorer = head.fit(examples, pile=PILE)
    np.testing.assert_allclose(scorer.for_examples(examples).scores(QUERIES), scorer.scores(QUERIES), atol=1e-6)
    refined = scorer.refined(PILE, 1.0)
    np.testing.assert_array_equal(head.restore(examples, refined.arrays()).scores(QUERIES), refined.scores(QUERIES))


def test_levels_keep_the_order_and_give_sound_decisions(head):
    scores = np.sort(head.compare(QUERIES, VECTORS).ravel())
    assert (np.diff(head.unbounded(scores)) >= 0).all()
    examples = Examples.group(VECTORS, LABELS)
    recognizer = Recognizer(head, measure_defaults(head, [examples]), examples)
    known, strangers = recognizer.decide(QUERIES), recognizer.decide(-QUERIES)
    assert known.confidence.min() > strangers.confidence.max() and not strangers.accepted.any()
