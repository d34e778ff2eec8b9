"""What is measured: an exported model, run as users run it, or a baseline that needs no training."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from lookalike.core.examples import Examples
from lookalike.datasets.omniglot import Task
from lookalike.evaluation.metrics import best_threshold, tie_fair_credit
from lookalike.evaluation.systems import Scorer
from lookalike.images import load_picture
from lookalike.models import Model
from lookalike.tasks.recognition import Rule
from lookalike.train.reproduce.protocols import Accuracy


class System:
    """Answers tasks, and describes each picture only once."""

    def __init__(self, trained_on: str = "nothing", notes: dict[str, Any] | None = None) -> None:
        self.trained_on, self.notes = trained_on, notes or {}
        self._described: dict[int, tuple[Any, np.ndarray]] = {}  # by id; holding the picture keeps that id its own

    def describe(self, pictures: Sequence[Any]) -> Sequence[np.ndarray]:
        raise NotImplementedError

    def scores(self, queries: Sequence[np.ndarray], examples: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
        """`[Q, L]`, higher is more alike."""
        raise NotImplementedError

    def recognition(self, tasks: Sequence[Task]) -> Accuracy:
        pairs = zip(self._task_scores(tasks), tasks, strict=True)
        return Accuracy.over([tie_fair_credit(scores, np.array(task.answers)) for scores, task in pairs])

    def verification(self, tasks: Sequence[Task], threshold_from: Sequence[Task]) -> Accuracy:
        """Same or different, on as many pairs of each. The threshold is the best one for other tasks."""
        threshold = best_threshold(*map(np.concatenate, zip(*self._pairs(threshold_from), strict=True)))
        return Accuracy.over([np.concatenate([s > threshold, d <= threshold]) for s, d in self._pairs(tasks)])

    def _pairs(self, tasks: Sequence[Task]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for scores in self._task_scores(tasks):
            yield scores.diagonal(), np.roll(scores, 1, axis=1).diagonal()

    def _task_scores(self, tasks: Sequence[Task]) -> Iterator[np.ndarray]:
        new = {id(p): p for task in tasks for p in (*task.examples, *task.queries) if id(p) not in self._described}
        if pictures := list(new.values()):
            self._described |= {id(p): (p, each) for p, each in zip(pictures, self.describe(pictures), strict=True)}
        for task in tasks:
            queries, examples = ([self._described[id(p)][1] for p in side] for side in (task.queries, task.examples))
            yield self.scores(queries, examples, np.arange(len(examples)) // task.shots)


class Exported(System):
    def __init__(self, model: Model, trained_on: str = "") -> None:
        super().__init__(trained_on, model.manifest.notes)
        self.model = model

    def describe(self, pictures: Sequence[Any]) -> Sequence[np.ndarray]:
        return list(self.model.embed(pictures))

    def scores(self, queries: Sequence[np.ndarray], examples: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
        return Scorer.fit(Rule.of(self.model), Examples.group(np.stack(examples), labels)).scores(np.stack(queries))


class Pixels(System):
    """The nearest example, by the sum of the pixels' absolute differences. One example a label."""

    def describe(self, pictures: Sequence[Any]) -> Sequence[np.ndarray]:
        return [_grey(picture).ravel() for picture in pictures]

    def scores(self, queries: Sequence[np.ndarray], examples: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
        references = np.stack(examples).astype(np.int16)
        return -np.stack([np.abs(references - query).sum(axis=1) for query in queries])


class ModifiedHausdorff(System):
    """The larger of the two mean distances from one centred drawing's ink to the other's (Dubuisson, Jain 1994)."""

    def describe(self, pictures: Sequence[Any]) -> Sequence[np.ndarray]:
        inks = (np.argwhere(_grey(picture) < 128) for picture in pictures)
        return [ink - ink.mean(axis=0) for ink in inks]

    def scores(self, queries: Sequence[np.ndarray], examples: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
        return -np.maximum(_mean_distances(queries, examples), _mean_distances(examples, queries).T)


def _mean_distances(sources: Sequence[np.ndarray], targets: Sequence[np.ndarray]) -> np.ndarray:
    points, sizes = np.concatenate(sources), np.array([len(source) for source in sources])
    nearest = np.stack([KDTree(target).query(points)[0] for target in targets], axis=1)
    return np.add.reduceat(nearest, np.cumsum(sizes) - sizes) / sizes[:, None]


def _grey(picture: Any) -> np.ndarray:
    return np.asarray(load_picture(picture).convert("L"))
