"""One task, put to every system on the same episodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.evaluation.episodes import Episode, EpisodePool, Shots
from lookalike.evaluation.figures import Result
from lookalike.evaluation.naming import Answers, answer, balanced_accuracy, estimate
from lookalike.evaluation.open_set import OpenSet, measure_open_set, open_episodes
from lookalike.evaluation.pairs import Pairs, measure_pairs
from lookalike.evaluation.systems import System

_LABELS_KEPT = 0.9  # with fewer, more shots would only seem to help, by making the task smaller


@dataclass(frozen=True)
class Task:
    shots: Shots
    episodes: list[Episode]


@dataclass(frozen=True)
class Measured:
    """A result, with the detail that the report draws."""

    result: Result
    answers: list[Answers]
    open_set: OpenSet | None
    pairs: Pairs


@dataclass(frozen=True)
class Protocol:
    pool: EpisodePool
    ways: int | None
    episodes: int | None
    rate: float
    seed: int

    def task(self, shots: Shots) -> Task:
        return Task(shots, self.pool.episodes(ways=self.ways, shots=shots, count=self.episodes, seed=self.seed))

    def allows(self, shots: int) -> bool:
        """Whether nearly all the labels have enough pictures."""
        return len(self.pool.askable(self.ways, shots)) >= max(1, _LABELS_KEPT * len(self.pool.askable(self.ways, 1)))

    def measure(self, task: Task, systems: Sequence[System]) -> list[Measured]:
        episodes, pool = task.episodes, self.pool
        opened = open_episodes(pool, episodes, self.seed)
        ways = np.array([len(np.unique(pool.labels[episode.examples])) for episode in episodes])
        measured: list[Measured] = []
        for system in systems:
            answers = answer(system, episodes)
            accuracy, difference = estimate(pool, episodes, [each.credit for each in answers]), None
            if measured:
                gaps = [ours.credit - first.credit for ours, first in zip(answers, measured[0].answers, strict=True)]
                difference = estimate(pool, episodes, gaps)
            open_set = measure_open_set(system, opened, self.rate) if opened else None
            pairs = measure_pairs(system, episodes, self.rate, self.seed)
            result = Result(
                model=system.model,
                head=system.head_name,
                ways=round(ways.mean()),
                shots=task.shots,
                accuracy=accuracy.mean,
                ci95=accuracy.ci95,
                ci95_episodes=accuracy.ci95_episodes,
                balanced_accuracy=balanced_accuracy(pool, answers),
                chance=float(np.mean(1 / ways)),
                episodes=len(episodes),
                queries=len(np.unique(np.concatenate([episode.queries for episode in episodes]))),
                difference=difference.mean if difference else None,
                difference_ci95=difference.ci95 if difference else None,
                open_set=open_set.figures if open_set else None,
                verification=pairs.verification,
                retrieval=pairs.retrieval,
            )
            measured.append(Measured(result, answers, open_set, pairs))
        return measured
