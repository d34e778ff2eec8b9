"""What each training step sees. A batch depends only on the seed and its number, so a resumed run repeats it."""

import math
from dataclasses import dataclass

import numpy as np

from lookalike.core.arrays import Indices
from lookalike.train.data.dataset import Dataset

CLASSES_PER_GROUP = 12
"""Classes of one alphabet are each other's hardest negatives, so a batch takes this many from each."""


@dataclass(frozen=True)
class Batch:
    pictures: Indices
    turns: Indices
    """Which of the square's eight orientations each picture is shown in."""
    labels: Indices
    """Equal where both the class and the turn are: a turned class is a new class. A hard negative of `c` has `~c`."""


class ClassBatches:
    """`ways` classes, each with up to `pictures` pictures and as many hard negatives: for all pairs, or episodes."""

    def __init__(
        self, dataset: Dataset, *, ways: int, pictures: int, turns: int, seed: int, by_group: bool = True
    ) -> None:
        self.dataset, self.pictures, self.turns, self.seed = dataset, pictures, turns, seed
        self.groups = dataset.groups if by_group else np.arange(len(dataset.members))[:, None]
        self.ways = min(ways, len(dataset.members) * turns)
        self.sizes = np.repeat([len(group) for group in self.groups], turns)
        self.share = CLASSES_PER_GROUP
        while np.minimum(self.sizes, self.share).sum() < self.ways:
            self.share += 1

    def __getitem__(self, number: int) -> Batch:
        random = np.random.default_rng([self.seed, number])
        chosen: list[tuple[int, int]] = []
        # Sorting exponential draws by their rates samples without replacement, in proportion to size.
        for cell in np.argsort(random.exponential(1 / self.sizes)):
            group, turn = divmod(int(cell), self.turns)
            count = min(self.share, self.sizes[cell], self.ways - len(chosen))
            chosen += [(label, turn) for label in random.choice(self.groups[group], count, replace=False)]
            if len(chosen) == self.ways:
                break
        drawn = [_some(random, self.dataset.members[label], self.pictures) for label, _ in chosen]
        drawn += [_some(random, self.dataset.negatives[label], self.pictures) for label, _ in chosen]
        counts, ways = [len(pictures) for pictures in drawn], np.arange(self.ways)
        turns = np.repeat([turn for _, turn in chosen] * 2, counts)
        return Batch(np.concatenate(drawn), turns, np.repeat([*ways, *~ways], counts))


class BalancedPairs:
    """Independent pairs, alternately same and different; picture `i` of a batch is paired with `i + pairs`.

    Classes take turns as the first of a pair, and each meets every other class of its group before any twice.
    About half of a class's different pairs take one of its hard negatives instead, if it has any.
    """

    def __init__(self, dataset: Dataset, *, pairs: int, turns: int, seed: int) -> None:
        self.dataset, self.turns, self.seed = dataset, turns, seed
        self.rounds = math.ceil(pairs / 2)
        random = np.random.default_rng(seed)
        self.everyone = random.permutation(len(dataset.members))
        self.pairable = [label for label in self.everyone if len(dataset.members[label]) > 1]
        self.circles: dict[int, tuple[Indices, int]] = {c: (self.everyone, i) for i, c in enumerate(self.everyone)}
        for group in dataset.groups:
            if len(group) > 1:
                circle = random.permutation(group)
                self.circles |= {label: (circle, place) for place, label in enumerate(circle)}

    def __getitem__(self, number: int) -> Batch:
        random = np.random.default_rng([self.seed, number])
        members, pairs = self.dataset.members, []
        for count in range(number * self.rounds, (number + 1) * self.rounds):
            pairs.append(_some(random, members[self.pairable[count % len(self.pairable)]], 2))
            lap, position = divmod(count, len(self.everyone))
            circle, place = self.circles[self.everyone[position]]
            partner = circle[(place + 1 + lap % (len(circle) - 1)) % len(circle)]
            negatives = self.dataset.negatives[circle[place]]
            others = negatives if len(negatives) and random.random() < 0.5 else members[partner]
            pairs.append(np.array([random.choice(others), random.choice(members[circle[place]])]))
        pictures = np.array(pairs).T.ravel()
        turns = np.tile(random.integers(self.turns, size=len(pairs)), 2)
        labels = self.dataset.labels[pictures]
        turned = np.maximum(labels, ~labels) * self.turns + turns
        return Batch(pictures, turns, np.where(labels < 0, ~turned, turned))


def _some(random: np.random.Generator, pictures: Indices, count: int) -> Indices:
    return random.choice(pictures, min(count, len(pictures)), replace=False) if len(pictures) else pictures
