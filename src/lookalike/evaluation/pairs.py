"""Verification and retrieval, which both compare single pictures: here, an episode's queries with its examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lookalike.core.arrays import Scores
from lookalike.evaluation.episodes import Episode, at_most
from lookalike.evaluation.figures import RetrievalFigures, VerificationFigures
from lookalike.evaluation.metrics import Roc, average_precision, recall_at
from lookalike.evaluation.systems import System
from lookalike.tasks.recognition.claims import pair_margin

RATES = (0.001, 0.01, 0.1)
RANKS = (1, 5, 10)
# All across the episodes.
_EXAMPLES = 2000
_QUERIES = 4000
_PAIRS_SCORED = 2**23
_EPISODES_VERIFIED, _PAIRS_VERIFIED = 10, 200
_PAIRS_KEPT = 100_000  # same ones, and different ones again


@dataclass(frozen=True)
class Pairs:
    verification: VerificationFigures
    retrieval: RetrievalFigures
    same: Scores
    different: Scores
    roc: Roc


def measure_pairs(system: System, episodes: Sequence[Episode], rate: float, seed: int) -> Pairs:
    rng, head = np.random.default_rng(seed), system.head
    episodes = episodes[: np.clip(_EXAMPLES // len(episodes[0].examples), 3, 100)]
    same, different, precisions, recalls = [], [], [], []
    accepts: list[list[float]] = []
    for episode in episodes:
        examples = system.examples(episode.examples)
        most = min(_QUERIES, _PAIRS_SCORED // len(episode.examples)) // len(episodes)
        rows = at_most(max(1, most), episode.queries, rng)
        scores = head.compare(system.vectors[rows], examples.vectors)
        is_same = system.labels[rows, None] == examples.names[examples.labels]
        for ranking in zip(scores, is_same, strict=True):
            precisions.append(average_precision(*ranking))
            recalls.append([recall_at(k, *ranking) for k in RANKS])
        if head.kind == "learned":  # `verify` averages the two orders, which only a learned head tells apart
            scores = (scores + head.compare(examples.vectors, system.vectors[rows]).T) / 2
        same.append(at_most(_PAIRS_KEPT // len(episodes), scores[is_same], rng))
        different.append(at_most(_PAIRS_KEPT // len(episodes), scores[~is_same], rng))
        if len(accepts) < _EPISODES_VERIFIED:
            queries, most = system.vectors[rows], _PAIRS_VERIFIED // min(len(episodes), _EPISODES_VERIFIED)
            sides = (np.argwhere(side) for side in (is_same, ~is_same))
            pairs = [side[at_most(most, np.arange(len(side)), rng)].T for side in sides]
            margin = partial(
                pair_margin, system.rule, system.fit(examples), rate=rate, label_count=len(examples.counts)
            )
            stacked = (np.stack([queries[q], examples.vectors[e]], axis=1) for q, e in pairs)
            accepts.append([sum(margin(pair) > 0 for pair in side) / len(side) for side in stacked])
    roc = Roc.of(np.hstack(same), np.hstack(different))
    in_hindsight = {str(rate): roc.true_accepts_at(rate) for rate in sorted({*RATES, rate})}
    return Pairs(
        VerificationFigures(roc.auc, roc.equal_error_rate, in_hindsight, *np.mean(accepts, 0).tolist()),
        RetrievalFigures(
            dict(zip(map(str, RANKS), np.mean(recalls, 0).tolist(), strict=True)), float(np.mean(precisions))
        ),
        np.hstack(same),
        np.hstack(different),
        roc,
    )
