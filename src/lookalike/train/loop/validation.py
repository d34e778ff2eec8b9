"""Tasks on held-out classes, fixed at the start so that every check asks the same questions."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lookalike.evaluation.metrics import Estimate, Roc, tie_fair_credit
from lookalike.train.data.dataset import Dataset
from lookalike.train.network import Network

WAYS = 20
EPISODES = 100
MOST_CLASSES = 120
PLOTTED_CLASSES = 10
PIXEL_BUDGET = 1200 * 48 * 48
"""About how many pixels a check may embed, which keeps it a small part of the budget."""


@dataclass(frozen=True)
class Measurement:
    accuracy: float
    ci95: float
    equal_error_rate: float | None
    """Against the classes' hard negatives, from one example. None where there are none."""
    vectors: Tensor
    """Those of the plotted classes."""
    same: Tensor
    different: Tensor
    hard: Tensor
    """The scores of the same pairs, of pairs of two classes, and of pairs with a hard negative."""

    @property
    def score(self) -> float:
        """What chooses the checkpoint."""
        return self.accuracy if self.equal_error_rate is None else (self.accuracy + 1 - self.equal_error_rate) / 2


class Validation:
    def __init__(self, dataset: Dataset, seed: int) -> None:
        random = np.random.default_rng(seed)
        groups = [[c for c in random.permutation(group) if len(dataset.members[c]) > 1] for group in dataset.groups]
        if not any(len(group) >= 5 for group in groups):
            groups = [[label for group in groups for label in group]]
        groups = [group for group in groups if len(group) > 1][: MOST_CLASSES // WAYS]
        groups = [group[: MOST_CLASSES // len(groups)] for group in groups]
        self.classes = classes = [label for group in groups for label in group]
        each = int(np.clip(max(PIXEL_BUDGET // math.prod(dataset.shape[:2]), 200) // len(classes), 2, 20))
        self.chosen = chosen = np.concatenate(
            [
                random.permutation(side[label])[:each]
                for side in (dataset.members, dataset.negatives)
                for label in classes
            ]
        )
        self.labels = labels = dataset.labels[chosen]
        self.pixels = torch.from_numpy(dataset.pixels(chosen))
        self.plotted = np.flatnonzero(np.isin(labels, classes[:PLOTTED_CLASSES]))
        self.plotted_names = [dataset.names[label] for label in labels[self.plotted]]
        rows = {label: np.flatnonzero(labels == label) for label in classes}
        self.tasks = []  # each [ways, 2]: a query and an example of every class
        for episode in range(EPISODES):
            ways = random.permutation(groups[episode % len(groups)])[:WAYS]
            self.tasks.append(np.array([random.choice(rows[label], 2, replace=False) for label in ways]))
        self.chance = len(self.tasks) / sum(map(len, self.tasks))

    def standard_error(self, score: float) -> float:
        """How far the luck of which pictures were held out moves a score."""
        return math.sqrt(score * (1 - score) / (self.labels >= 0).sum())

    @torch.no_grad()
    def measure(self, network: Network, device: torch.device) -> Measurement:
        network.eval()
        vectors = torch.cat([network.embed(pixels.to(device)) for pixels in self.pixels.split(64)])
        credits, same, different = [], [], []
        for task in self.tasks:
            scores = network.scores(vectors[task[:, 0]], vectors[task[:, 1]]).cpu()
            credits.append(tie_fair_credit(scores.numpy(), np.arange(len(task))))
            same.append(scores.diagonal())
            different.append(scores[~torch.eye(len(task), dtype=torch.bool)])
        ci95 = Estimate.over(credits, [task[:, 0] for task in self.tasks]).ci95
        true, hard = self._claims(network, vectors)
        return Measurement(
            accuracy=float(np.concatenate(credits).mean()),
            ci95=ci95,
            equal_error_rate=Roc.of(true.numpy(), hard.numpy()).equal_error_rate if len(hard) else None,
            vectors=vectors[self.plotted].cpu(),
            same=torch.cat(same),
            different=torch.cat(different),
            hard=hard,
        )

    def _claims(self, network: Network, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The scores of each picture against the others of its class, and against the class's hard negatives."""
        true, false = [torch.empty(0)], [torch.empty(0)]
        for label in np.unique(~self.labels[self.labels < 0]):
            members = vectors[self.labels == label]
            true.append(network.scores(members, members).cpu()[~torch.eye(len(members), dtype=torch.bool)])
            false.append(network.scores(vectors[self.labels == ~label], members).cpu().flatten())
        return torch.cat(true), torch.cat(false)
