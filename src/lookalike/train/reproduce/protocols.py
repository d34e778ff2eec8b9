"""The published ways of asking, and the accuracy with its interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lookalike.datasets.omniglot import OneShotRun
from lookalike.evaluation.metrics import Estimate, tie_fair_credit
from lookalike.train.reproduce.systems import System


@dataclass(frozen=True)
class Task:
    """`shots` examples of each class in turn; and queries, with the class of each."""

    examples: Sequence[Any]
    queries: Sequence[Any]
    answers: np.ndarray
    shots: int = 1


@dataclass(frozen=True)
class Accuracy:
    accuracy: float
    ci95: float
    """Half the interval's width. It is taken over tasks, since the trials of one task share their examples."""
    trials: int

    @classmethod
    def over(cls, credits: Sequence[np.ndarray]) -> "Accuracy":
        estimate = Estimate.over(credits, [np.arange(len(credit)) for credit in credits])
        return cls(estimate.mean, estimate.ci95_episodes, sum(map(len, credits)))


class Evaluator:
    """Puts tasks to a system, describing each picture once."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.known: dict[int, np.ndarray] = {}
        self.pictures: list[Any] = []  # keeps the pictures alive, so that their ids stay theirs

    def scores(self, tasks: Sequence[Task]) -> Iterator[np.ndarray]:
        new = {id(p): p for task in tasks for p in (*task.examples, *task.queries) if id(p) not in self.known}
        if new:
            self.known |= zip(new, self.system.describe(list(new.values())), strict=True)
            self.pictures += new.values()
        for task in tasks:
            queries, examples = ([self.known[id(p)] for p in side] for side in (task.queries, task.examples))
            yield self.system.scores(queries, examples, np.arange(len(examples)) // task.shots)

    def recognition(self, tasks: Sequence[Task]) -> Accuracy:
        pairs = zip(self.scores(tasks), tasks, strict=True)
        return Accuracy.over([tie_fair_credit(scores, task.answers) for scores, task in pairs])

    def verification(self, tasks: Sequence[Task], threshold_from: Sequence[Task]) -> Accuracy:
        """Same or different, on as many pairs of each. The threshold is the best one for other tasks."""
        same, different = (np.sort(np.concatenate(side)) for side in zip(*self._pairs(threshold_from), strict=True))
        mistakes = np.arange(len(same)) + len(different) - np.searchsorted(different, same)
        threshold = same[mistakes.argmin()]
        return Accuracy.over([np.concatenate([s >= threshold, d < threshold]) for s, d in self._pairs(tasks)])

    def _pairs(self, tasks: Sequence[Task]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for scores in self.scores(tasks):
            yield scores.diagonal(), np.roll(scores, 1, axis=1).diagonal()


def as_tasks(runs: Sequence[OneShotRun]) -> list[Task]:
    return [Task(run.examples, run.queries, np.arange(len(run.queries))) for run in runs]


def random_tasks(classes: Sequence[Sequence[Any]], count: int, *, ways: int, shots: int, seed: int) -> list[Task]:
    """Any `ways` classes, with one query of each."""
    random, tasks = np.random.default_rng(seed), []
    for _ in range(count):
        drawn = [_draw(random, pictures, shots + 1) for pictures in _draw(random, classes, ways)]
        tasks.append(Task([p for each in drawn for p in each[1:]], [each[0] for each in drawn], np.arange(ways), shots))
    return tasks


def enrolment_tasks(
    examples: Sequence[Sequence[Any]], queries: Sequence[Sequence[Any]], count: int, *, shots: int, seed: int
) -> list[Task]:
    """Every class and every query each time, with examples drawn from another source than the queries."""
    random = np.random.default_rng(seed)
    asked = [query for each in queries for query in each]
    answers = np.repeat(np.arange(len(queries)), [len(each) for each in queries])
    return [
        Task([p for each in examples for p in _draw(random, each, shots)], asked, answers, shots) for _ in range(count)
    ]


def _draw(random: np.random.Generator, items: Sequence[Any], count: int) -> list[Any]:
    return [items[index] for index in random.choice(len(items), count, replace=False)]
