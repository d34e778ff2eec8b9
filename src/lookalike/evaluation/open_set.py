"""Saying "unknown": episodes in which some queries are of labels that are not enrolled."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.core.arrays import Scores
from lookalike.evaluation.episodes import Episode, EpisodePool, at_most
from lookalike.evaluation.figures import OpenSetFigures
from lookalike.evaluation.metrics import Reliability, Roc, tie_fair_credit
from lookalike.evaluation.systems import Scorer, System, scores_in_blocks
from lookalike.tasks.recognition import predict

RATES_PLOTTED = (0.002, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 0.99)
_UNKNOWN_SHARE = 0.25
_FEWEST_STRANGERS = 10
_MOST_QUERIES = 500  # known ones, and unknown ones again
_EXAMPLES_IN_ALL = 2000


@dataclass(frozen=True)
class OpenSet:
    figures: OpenSetFigures
    false_accepts: Scores
    found: Scores
    """Both at each of `RATES_PLOTTED`."""
    reliability: Reliability


def open_episodes(pool: EpisodePool, episodes: Sequence[Episode], seed: int) -> list[Episode]:
    """Add the queries of labels that have no examples at all. If there are too few, leave some labels out instead."""
    rng, labels = np.random.default_rng(seed), pool.labels
    strangers, opened = pool.strangers, []
    count = int(np.clip(_EXAMPLES_IN_ALL // len(episodes[0].examples), 3, 60))
    for episode in itertools.islice(itertools.cycle(episodes), count):
        examples, known = episode.examples, episode.queries
        unknown = strangers[~np.isin(pool.sources[strangers], pool.sources[examples])]
        if pool.grouping == "within":
            unknown = unknown[pool.groups[unknown] == pool.groups[examples[0]]]
        if len(unknown) < _FEWEST_STRANGERS:
            asked = np.unique(labels[known])
            left_out = rng.choice(asked, max(1, round(_UNKNOWN_SHARE * len(asked))), replace=False)
            is_unknown = np.isin(labels[known], left_out)
            examples = examples[~np.isin(labels[examples], left_out)]
            known, unknown = known[~is_unknown], known[is_unknown]
        if len(known):
            kept = min(1, _MOST_QUERIES / max(len(known), len(unknown)))
            sides = [at_most(max(1, round(kept * len(side))), side, rng) for side in (known, unknown)]
            opened.append(Episode(examples, np.concatenate(sides)))
    return opened


def measure_open_set(system: System, episodes: Sequence[Episode], rate: float) -> OpenSet:
    rates = (rate, *RATES_PLOTTED)
    trials = [_decide(system, episode, rates) for episode in episodes]
    aurocs, founds, false_accepts = [], [], []
    for is_known, credit, confidence, accepted in trials:
        aurocs.append(Roc.of(confidence[is_known], confidence[~is_known]).auc)
        founds.append((accepted * credit[:, None])[is_known].mean(0))
        false_accepts.append(accepted[~is_known].mean(0))
    found, let_in = np.mean(founds, 0), np.mean(false_accepts, 0)
    is_known, credit, confidence, _ = map(np.concatenate, zip(*trials, strict=True))
    reliability = Reliability.of(confidence, credit)
    ece_known = Reliability.of(confidence[is_known], credit[is_known]).ece
    figures = OpenSetFigures(
        float(np.mean(aurocs)), rate, float(found[0]), float(let_in[0]), reliability.ece, ece_known
    )
    return OpenSet(figures, let_in[1:], found[1:], reliability)


def _decide(system: System, episode: Episode, rates: Sequence[float]) -> tuple[np.ndarray, ...]:
    """For each query: whether it is known, its credit, its confidence, and whether each rate accepts it."""
    rule, examples, parts = system.rule, system.examples(episode.examples), []
    state, names = system.fit(examples), examples.names
    for block, scores in scores_in_blocks(
        Scorer(rule, examples, state.metric, state.labels), system.vectors, episode.queries
    ):
        columns = np.searchsorted(names, system.labels[block]).clip(max=len(names) - 1)
        is_known = names[columns] == system.labels[block]
        decisions = predict(rule, state, system.vectors[block], top=1)
        accepted = decisions.log_odds[:, None] > [state.calibration.threshold(rule.profile, rate) for rate in rates]
        parts.append((is_known, is_known * tie_fair_credit(scores, columns), decisions.confidence, accepted))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
