"""One task, put to every system on the same episodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.core.arrays import Scores, joined
from lookalike.evaluation.episodes import Episode, EpisodePool, Shots
from lookalike.evaluation.metrics import Estimate
from lookalike.evaluation.recognition.open_set import OpenSet, measure_open_set, open_episodes
from lookalike.evaluation.recognition.pairs import Pairs, measure_pairs
from lookalike.evaluation.records import Result
from lookalike.evaluation.request import Request
from lookalike.evaluation.systems import Answers, System

MORE_SHOTS = 5
_LABELS_KEPT = 0.9  # with fewer, more shots would only seem to help, by making the task smaller


@dataclass(frozen=True)
class Task:
    shots: Shots
    episodes: list[Episode]

    def answers(self, system: System) -> list[Answers]:
        return [system.scorer(e.examples).answers(system.vectors, system.labels, e.queries) for e in self.episodes]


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
    request: Request

    def tasks(self) -> list[Task]:
        usual: list[Shots] = ["all"] if self.pool.is_split else [1, MORE_SHOTS] if self.allows(MORE_SHOTS) else [1]
        return [self.task(shots) for shots in self.request.shots or usual]

    def task(self, shots: Shots) -> Task:
        count, seed = self.request.episodes, self.request.seed
        return Task(shots, self.pool.episodes(ways=self.ways, shots=shots, count=count, seed=seed))

    def allows(self, shots: int) -> bool:
        """Whether nearly all the labels have enough pictures."""
        return len(self.pool.askable(self.ways, shots)) >= max(1, _LABELS_KEPT * len(self.pool.askable(self.ways, 1)))

    def estimate(self, task: Task, credits: Sequence[Scores]) -> Estimate:
        """Take each episode's credits."""
        pool, examples = self.pool, [episode.examples for episode in task.episodes]
        used = np.mean([len(np.unique(pool.sources[rows])) for rows in examples])
        teaching = pool.may_teach & np.isin(pool.labels, pool.labels[np.concatenate(examples)])
        share = float(used) / len(np.unique(pool.sources[teaching]))
        return Estimate.over(credits, [pool.sources[episode.queries] for episode in task.episodes], share)

    def measure(self, task: Task, systems: Sequence[System]) -> list[Measured]:
        episodes, pool, rate, seed = task.episodes, self.pool, self.request.rates[0], self.request.seed
        opened = open_episodes(pool, episodes, seed)
        ways = np.array([len(np.unique(pool.labels[episode.examples])) for episode in episodes])
        measured: list[Measured] = []
        for system in systems:
            answers = task.answers(system)
            accuracy, difference = self.estimate(task, [each.credit for each in answers]), None
            if measured:
                gaps = [ours.credit - first.credit for ours, first in zip(answers, measured[0].answers, strict=True)]
                difference = self.estimate(task, gaps)
            rows, credit, *_ = joined(answers)
            asked, right = np.bincount(pool.labels[rows]), np.bincount(pool.labels[rows], credit)
            open_set = measure_open_set(system, opened, rate) if opened else None
            pairs = measure_pairs(system, episodes, rate, seed)
            result = Result(
                model=system.model,
                head=system.head,
                ways=round(ways.mean()),
                shots=task.shots,
                accuracy=accuracy.mean,
                ci95=accuracy.ci95,
                ci95_episodes=accuracy.ci95_episodes,
                balanced_accuracy=float(np.mean(right[asked > 0] / asked[asked > 0])),
                chance=float(np.mean(1 / ways)),
                episodes=len(episodes),
                queries=len(np.unique(rows)),
                difference=difference.mean if difference else None,
                difference_ci95=difference.ci95 if difference else None,
                open_set=open_set.figures if open_set else None,
                verification=pairs.verification,
                retrieval=pairs.retrieval,
            )
            measured.append(Measured(result, answers, open_set, pairs))
        return measured
