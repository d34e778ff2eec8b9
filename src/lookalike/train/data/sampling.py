"""What each training step sees. A batch depends only on the seed and its number, so a resumed run repeats it."""

import math
from dataclasses import dataclass

import numpy as np

from lookalike.train.data.bank import Bank, Indices

CLASSES_PER_FAMILY = 12
"""Classes of one alphabet are each other's hardest negatives, so a batch takes this many from each."""


@dataclass(frozen=True)
class Batch:
    pictures: Indices
    turns: Indices
    """Which of the square's eight orientations each picture is shown in."""
    labels: Indices
    """Equal where both the class and the turn are: a turned class is a new class."""


class ClassBatches:
    """`ways` classes with up to `pictures` different pictures each: all-pairs batches and episodes alike."""

    def __init__(self, bank: Bank, *, ways: int, pictures: int, turns: int, seed: int) -> None:
        self.bank, self.pictures, self.turns, self.seed = bank, pictures, turns, seed
        self.ways = min(ways, len(bank.members) * turns)
        self.sizes = np.repeat([len(family) for family in bank.families], turns)
        self.share = CLASSES_PER_FAMILY
        while np.minimum(self.sizes, self.share).sum() < self.ways:
            self.share += 1

    def __getitem__(self, number: int) -> Batch:
        random = np.random.default_rng([self.seed, number])
        chosen: list[tuple[int, int]] = []
        # Sorting exponential draws by their rates samples without replacement, in proportion to size.
        for cell in np.argsort(random.exponential(1 / self.sizes)):
            family, turn = divmod(int(cell), self.turns)
            count = min(self.share, self.sizes[cell], self.ways - len(chosen))
            chosen += [(label, turn) for label in random.choice(self.bank.families[family], count, replace=False)]
            if len(chosen) == self.ways:
                break
        drawn = [_some(random, self.bank.members[label], self.pictures) for label, _ in chosen]
        labels = np.repeat(np.arange(self.ways), [len(pictures) for pictures in drawn])
        return Batch(np.concatenate(drawn), np.array([turn for _, turn in chosen])[labels], labels)


class BalancedPairs:
    """Independent pairs, alternately same and different; picture `i` of a batch is paired with `i + pairs`.

    Classes take turns as the first of a pair, and each meets every other class of its group before any twice.
    """

    def __init__(self, bank: Bank, *, pairs: int, turns: int, seed: int) -> None:
        self.bank, self.turns, self.seed = bank, turns, seed
        self.rounds = math.ceil(pairs / 2)
        random = np.random.default_rng(seed)
        self.everyone = random.permutation(len(bank.members))
        self.pairable = [label for label in self.everyone if len(bank.members[label]) > 1]
        self.circles: dict[int, tuple[Indices, int]] = {c: (self.everyone, i) for i, c in enumerate(self.everyone)}
        for family in bank.families:
            if len(family) > 1:
                circle = random.permutation(family)
                self.circles |= {label: (circle, place) for place, label in enumerate(circle)}

    def __getitem__(self, number: int) -> Batch:
        random = np.random.default_rng([self.seed, number])
        members, pairs = self.bank.members, []
        for count in range(number * self.rounds, (number + 1) * self.rounds):
            pairs.append(_some(random, members[self.pairable[count % len(self.pairable)]], 2))
            lap, position = divmod(count, len(self.everyone))
            circle, place = self.circles[self.everyone[position]]
            partner = circle[(place + 1 + lap % (len(circle) - 1)) % len(circle)]
            pairs.append(np.array([random.choice(members[circle[place]]), random.choice(members[partner])]))
        pictures = np.array(pairs).T.ravel()
        turns = np.tile(random.integers(self.turns, size=len(pairs)), 2)
        return Batch(pictures, turns, self.bank.labels[pictures] * self.turns + turns)


def _some(random: np.random.Generator, pictures: Indices, count: int) -> Indices:
    return random.choice(pictures, min(count, len(pictures)), replace=False)
