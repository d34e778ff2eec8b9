"""The published ways of asking, and the accuracy with its interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lookalike.datasets.omniglot import Task
from lookalike.evaluation.metrics import Estimate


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


def random_tasks(classes: Sequence[Sequence[Any]], count: int, *, ways: int, shots: int, seed: int) -> list[Task]:
    """Any `ways` classes, with one query of each."""
    random, tasks = np.random.default_rng(seed), []
    for _ in range(count):
        drawn = [_draw(random, pictures, shots + 1) for pictures in _draw(random, classes, ways)]
        tasks.append(Task([p for each in drawn for p in each[1:]], [each[0] for each in drawn], range(ways), shots))
    return tasks


def enrolment_tasks(
    examples: Sequence[Sequence[Any]], queries: Sequence[Sequence[Any]], count: int, *, shots: int, seed: int
) -> list[Task]:
    """Every class and every query each time, with examples drawn from another source than the queries."""
    random = np.random.default_rng(seed)
    asked = [query for each in queries for query in each]
    answers = [number for number, each in enumerate(queries) for _ in each]
    return [
        Task([p for each in examples for p in _draw(random, each, shots)], asked, answers, shots) for _ in range(count)
    ]


def _draw(random: np.random.Generator, items: Sequence[Any], count: int) -> list[Any]:
    return [items[index] for index in random.choice(len(items), count, replace=False)]
