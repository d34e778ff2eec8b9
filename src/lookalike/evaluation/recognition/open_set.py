"""Saying "unknown": episodes in which some queries are of labels that are not enrolled."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.core.sampling import at_most
from lookalike.evaluation.episodes import Episode, EpisodePool
from lookalike.evaluation.metrics import Reliability, Roc
from lookalike.evaluation.records import OpenSetFigures
from lookalike.evaluation.systems import System
from lookalike.tasks.recognition import predict

RATES_PLOTTED = (0.002, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 0.99)
_UNKNOWN_SHARE = 0.25
_FEWEST_STRANGERS = 10
_MOST_QUERIES = 500  # known ones, and unknown ones again
_EXAMPLES_IN_ALL = 2000


@dataclass(frozen=True)
class OpenSet:
    figures: OpenSetFigures
    false_accepts: list[float]
    found: list[float]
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
    aurocs, founds, false_accepts, outcomes = [], [], [], []
    for episode in episodes:
        examples, labels = system.examples(episode.examples), system.labels[episode.queries]
        state = system.fit(examples)
        decisions = predict(system.rule, state, system.vectors[episode.queries], top=1)
        is_known, is_right = np.isin(labels, examples.names), examples.names[decisions.labels[:, 0]] == labels
        thresholds = [state.calibration.threshold(system.rule.profile, each) for each in (rate, *RATES_PLOTTED)]
        accepted = decisions.log_odds[:, None] > thresholds
        aurocs.append(Roc.of(decisions.confidence[is_known], decisions.confidence[~is_known]).auc)
        founds.append((accepted & is_right[:, None])[is_known].mean(0))
        false_accepts.append(accepted[~is_known].mean(0))
        outcomes.append((is_known, is_right, decisions.confidence))
    auroc, found, let_in = (np.mean(values, 0).tolist() for values in (aurocs, founds, false_accepts))
    is_known, is_right, confidence = map(np.concatenate, zip(*outcomes, strict=True))
    reliability, on_known = (Reliability.of(confidence[rows], is_right[rows]) for rows in (slice(None), is_known))
    figures = OpenSetFigures(auroc, rate, found[0], let_in[0], reliability.ece, on_known.ece)
    return OpenSet(figures, let_in[1:], found[1:], reliability)
