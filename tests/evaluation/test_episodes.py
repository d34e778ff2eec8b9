import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookalike.errors import InputError
from lookalike.evaluation.episodes import MOST_QUERIES, EpisodePool
from lookalike.evaluation.metrics import Estimate, tie_fair_credit

rows = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.booleans()), min_size=15, max_size=60)


@pytest.mark.parametrize("grouping", [None, "within", "apart"])
@given(rows, st.booleans(), st.sampled_from([None, 2, 3]), st.integers(1, 2))
def test_every_episode_keeps_the_rules(grouping, rows, is_split, ways, shots):
    labels, groups, is_query = map(np.array, zip(*rows, strict=True))
    pool = EpisodePool.of(labels, is_query=is_query if is_split else None, groups=groups, grouping=grouping)
    try:
        episodes = pool.episodes(ways=ways, shots=shots, count=4)
    except InputError as error:
        assert not pool.usable(ways, shots) or "use up every group" in str(error)
        return
    for episode in episodes:
        examples, queries = episode.examples, episode.queries
        enrolled, counts = np.unique(labels[examples], return_counts=True)
        assert len(queries) and len(set(examples) | set(queries)) == len(examples) + len(queries)
        assert set(counts) == {shots} and len(enrolled) == (ways or len(enrolled)) > 1
        assert set(labels[queries]) <= set(enrolled)
        if is_split:
            assert is_query[queries].all() and not is_query[examples].any()
        if grouping == "within":
            assert len(set(groups[examples]) | set(groups[queries])) == 1
        if grouping == "apart":
            assert not set(groups[examples]) & set(groups[queries])


def test_the_seed_decides_the_episodes():
    pool = EpisodePool.of(np.arange(200) % 10)
    first, again, other = ([e.examples.tolist() for e in pool.episodes(ways=5, count=9, seed=s)] for s in (1, 1, 2))
    assert first == again != other


def test_a_label_with_one_picture_competes_but_is_never_asked_about():
    pool = EpisodePool.of(["a", "a", "b", "b", "lone"])
    assert all(4 in episode.examples and len(episode.queries) == 2 for episode in pool.episodes())
    assert all(4 not in episode.examples for episode in pool.episodes(ways=2, count=20))


def test_too_few_labels_is_an_error_with_the_counts():
    with pytest.raises(InputError, match=r"needs 5 .* Of 3 labels \(5 pictures\), 2 can"):
        EpisodePool.of(["a", "a", "b", "b", "lone"]).episodes(ways=5)


@pytest.mark.parametrize("groups", [np.arange(60) % 2, np.arange(60) // 5], ids=["two sites", "two parts a label"])
def test_two_groups_a_label_are_enough_to_ask_about_every_label(groups):
    pool = EpisodePool.of(np.arange(60) // 10, groups=groups, grouping="apart")
    assert all(len(episode.queries) == 30 for episode in pool.episodes(shots=5))


def test_fixed_examples_give_one_episode_with_every_query():
    (episode,) = EpisodePool.of(np.arange(5000) % 4, is_query=np.arange(5000) >= 4).episodes(shots=1)
    assert len(episode.queries) == 4996


def test_a_large_task_is_bounded():
    episodes = EpisodePool.of(np.arange(20_000) // 2).episodes()
    assert [(len(episode.examples), len(episode.queries)) for episode in episodes] == [(10_000, MOST_QUERIES)] * 5


@pytest.mark.parametrize(("ways", "shots"), [(None, 1), (3, 2)])
def test_the_interval_covers_the_accuracy_on_new_pictures(ways, shots):
    """On 100 small folders from one source. The interval that papers use covers it far too seldom."""
    rng = np.random.default_rng(0)
    labels = np.arange(60) // 12
    episodes = EpisodePool.of(labels).episodes(ways=ways, shots=shots, count=100)
    estimates = []
    for _ in range(100):
        vectors = 2.2 * np.eye(5)[labels] + rng.normal(size=(60, 5))
        credits = []
        for episode in episodes:
            means = vectors[episode.examples].reshape(-1, shots, 5).mean(1)
            scores = -((vectors[episode.queries, None] - means) ** 2).sum(2)
            answers = np.searchsorted(labels[episode.examples][::shots], labels[episode.queries])
            credits.append(tie_fair_credit(scores, answers))
        estimates.append(Estimate.over(credits, [e.queries for e in episodes], len(episodes[0].examples) / 60))
    errors = np.abs([e.mean for e in estimates] - np.mean([e.mean for e in estimates]))
    assert np.mean(errors <= [e.ci95 for e in estimates]) >= 0.92
    assert np.mean([e.ci95 for e in estimates]) < 1.5 * np.quantile(errors, 0.95)
    assert np.mean(errors <= [e.ci95_episodes for e in estimates]) < 0.6
