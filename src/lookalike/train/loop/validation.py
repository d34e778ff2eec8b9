"""One-shot tasks on held-out classes, fixed at the start so that every check asks the same questions."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lookalike.evaluation.metrics import tie_fair_credit
from lookalike.train.data.bank import Bank
from lookalike.train.networks.network import Network

WAYS = 20
EPISODES = 100
MOST_CLASSES = 120
PLOTTED_CLASSES = 10
PIXEL_BUDGET = 1200 * 48 * 48
"""About how many pixels a check may embed, which keeps it a small part of the budget."""


@dataclass(frozen=True)
class Measurement:
    accuracy: float
    vectors: Tensor
    """Those of the plotted classes."""
    same: Tensor
    different: Tensor
    """The scores of the tasks' same and different pairs."""


class Validation:
    def __init__(self, bank: Bank, seed: int) -> None:
        random = np.random.default_rng(seed)
        families = [[c for c in random.permutation(family) if len(bank.members[c]) > 1] for family in bank.families]
        if not any(len(family) >= 5 for family in families):
            families = [[label for family in families for label in family]]
        families = [family for family in families if len(family) > 1][: MOST_CLASSES // WAYS]
        families = [family[: MOST_CLASSES // len(families)] for family in families]
        classes = [label for family in families for label in family]
        each = int(np.clip(max(PIXEL_BUDGET // bank.shape[0] ** 2, 200) // len(classes), 2, 20))
        self.chosen = chosen = np.concatenate([random.permutation(bank.members[label])[:each] for label in classes])
        labels = bank.labels[chosen]
        self.pixels = torch.from_numpy(bank.pixels(chosen))
        self.plotted = np.flatnonzero(np.isin(labels, classes[:PLOTTED_CLASSES]))
        self.plotted_names = [bank.names[label] for label in labels[self.plotted]]
        rows = {label: np.flatnonzero(labels == label) for label in classes}
        self.tasks = []  # each [ways, 2]: a query and an example of every class
        for episode in range(EPISODES):
            ways = random.permutation(families[episode % len(families)])[:WAYS]
            self.tasks.append(np.array([random.choice(rows[label], 2, replace=False) for label in ways]))
        self.chance = len(self.tasks) / sum(map(len, self.tasks))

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
        accuracy = float(np.concatenate(credits).mean())
        return Measurement(accuracy, vectors[self.plotted].cpu(), torch.cat(same), torch.cat(different))
