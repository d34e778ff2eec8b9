"""Naming a label when the right one is enrolled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from lookalike.core.arrays import Indices, Scores, Vectors
from lookalike.evaluation.episodes import Episode, EpisodePool
from lookalike.evaluation.metrics import Estimate, tie_fair_credit
from lookalike.evaluation.systems import Scorer, System, scores_in_blocks


@dataclass(frozen=True)
class Answers:
    """One entry a query."""

    rows: Indices
    credit: Scores
    own: Scores
    """The logit of the right label."""
    rivals: Indices
    """The best of the wrong labels."""
    rival_levels: Scores

    @classmethod
    def of(cls, scorer: Scorer, vectors: Vectors, labels: Indices, rows: Indices) -> "Answers":
        """Ask a scorer, which holds their labels and at least one more, about these rows."""
        names, parts = scorer.examples.names, []
        for block, scores in scores_in_blocks(scorer, vectors, rows):
            each, columns = np.arange(len(block)), np.searchsorted(names, labels[block])
            others = scores.copy()
            others[each, columns] = -np.inf
            own, rival_levels = scorer.rule.logits(scores[each, columns]), scorer.rule.logits(others.max(1))
            parts.append(cls(block, tie_fair_credit(scores, columns), own, names[others.argmax(1)], rival_levels))
        return cls.joined(parts)

    @classmethod
    def joined(cls, parts: Iterable["Answers"]) -> "Answers":
        columns = zip(*([getattr(part, field.name) for field in fields(cls)] for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


def answer(system: System, episodes: Sequence[Episode]) -> list[Answers]:
    return [Answers.of(system.scorer(e.examples), system.vectors, system.labels, e.queries) for e in episodes]


def estimate(pool: EpisodePool, episodes: Sequence[Episode], credits: Sequence[Scores]) -> Estimate:
    used = np.mean([len(np.unique(pool.sources[episode.examples])) for episode in episodes])
    teaching = pool.may_teach & np.isin(pool.labels, pool.labels[np.concatenate([e.examples for e in episodes])])
    share = float(used) / len(np.unique(pool.sources[teaching]))
    return Estimate.over(credits, [pool.sources[episode.queries] for episode in episodes], share)


def balanced_accuracy(pool: EpisodePool, answers: Sequence[Answers]) -> float:
    joined = Answers.joined(answers)
    asked, right = (np.bincount(pool.labels[joined.rows], weights) for weights in (None, joined.credit))
    return float(np.mean(right[asked > 0] / asked[asked > 0]))
