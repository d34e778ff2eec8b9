"""What is measured: an exported model, run as users run it, or a baseline that needs no training."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from scipy.spatial import KDTree

from lookalike.images import load_picture
from lookalike.models import Model
from lookalike.tasks.recognition.heads import Examples


class System(Protocol):
    def describe(self, pictures: Sequence[Any]) -> Sequence[np.ndarray]: ...

    def scores(self, queries: Sequence[np.ndarray], examples: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
        """`[Q, L]`, higher is more alike."""


class Exported:
    def __init__(self, model: Model) -> None:
        self.model = model

    def describe(self, pictures: Sequence[Any]) -> Sequence[np.ndarray]:
        return list(self.model.embed(pictures))

    def scores(self, queries: Sequence[np.ndarray], examples: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
        return self.model.head.fit(Examples.group(np.stack(examples), labels)).scores(np.stack(queries))


class Pixels:
    """The nearest example, by the sum of the pixels' absolute differences. One example a label."""

    def describe(self, pictures: Sequence[Any]) -> Sequence[np.ndarray]:
        return [_grey(picture).ravel() for picture in pictures]

    def scores(self, queries: Sequence[np.ndarray], examples: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
        references = np.stack(examples).astype(np.int16)
        return -np.stack([np.abs(references - query).sum(axis=1) for query in queries])


class ModifiedHausdorff:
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
