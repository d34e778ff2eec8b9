"""Verification and retrieval, which both compare single pictures: here, an episode's queries with its examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lookalike.core.arrays import Scores
from lookalike.core.sampling import at_most
from lookalike.evaluation.episodes import Episode
from lookalike.evaluation.metrics import RATES, Roc, recall_at
from lookalike.evaluation.records import RetrievalFigures, VerificationFigures
from lookalike.evaluation.systems import System
from lookalike.tasks.recognition.claims import pair_margin

RANKS = (1, 5, 10)
# Each of these limits is for all the episodes together.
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
    from sklearn.metrics import label_ranking_average_precision_score as mean_average_precision

    rng, head = np.random.default_rng(seed), system.rule.head
    episodes = episodes[: np.clip(_EXAMPLES // len(episodes[0].examples), 3, 100)]
    same, different, sizes, searches, accepts = [], [], [], [], []
    for number, episode in enumerate(episodes):
        examples = system.examples(episode.examples)
        most = min(_QUERIES, _PAIRS_SCORED // len(episode.examples)) // len(episodes)
        rows = at_most(max(1, most), episode.queries, rng)
        queries, is_same = system.vectors[rows], system.labels[rows, None] == examples.names[examples.labels]
        scores = head.compare(queries, examples.vectors)
        sizes.append(len(rows))
        searches.append(
            [mean_average_precision(is_same, scores), *(recall_at(k, scores, is_same).mean() for k in RANKS)]
        )
        if head.kind == "learned":  # `verify` averages the two orders, which only a learned head tells apart
            scores = (scores + head.compare(examples.vectors, queries).T) / 2
        same.append(at_most(_PAIRS_KEPT // len(episodes), scores[is_same], rng))
        different.append(at_most(_PAIRS_KEPT // len(episodes), scores[~is_same], rng))
        if number < _EPISODES_VERIFIED:
            margin = partial(pair_margin, system.rule, system.fit(examples), rate=rate, label_count=len(examples.names))
            most = _PAIRS_VERIFIED // min(len(episodes), _EPISODES_VERIFIED)
            sides = (at_most(most, np.argwhere(side), rng) for side in (is_same, ~is_same))
            pairs = (np.stack([queries[side[:, 0]], examples.vectors[side[:, 1]]], axis=1) for side in sides)
            accepts.append([np.mean([margin(pair) > 0 for pair in side]) for side in pairs])
    roc = Roc.of(np.hstack(same), np.hstack(different))
    in_hindsight = {str(each): roc.true_accepts_at(each) for each in sorted({*RATES, rate})}
    verification = VerificationFigures(roc.auc, roc.equal_error_rate, in_hindsight, *np.mean(accepts, 0).tolist())
    precision, *recalls = np.average(searches, 0, sizes).tolist()
    retrieval = RetrievalFigures(dict(zip(map(str, RANKS), recalls, strict=True)), precision)
    return Pairs(verification, retrieval, np.hstack(same), np.hstack(different), roc)
