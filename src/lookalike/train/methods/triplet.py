"""Triplet loss (Schroff, Kalenichenko, Philbin 2015): max(0, |a - p|² - |a - n|² + margin), on unit vectors."""

import torch
from torch import Tensor

from lookalike.train.methods.base import Method, mean, pair_masks, squared_distances

MARGIN = 0.4


class Triplet(Method):
    unit_vectors = True

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        distances = squared_distances(vectors, vectors)
        same, different, hard = pair_masks(labels)
        return self._triplet_loss(distances, same, different) + self._triplet_loss(distances, same, hard.T)

    def _triplet_loss(self, distances: Tensor, same: Tensor, different: Tensor) -> Tensor:
        anchors, positives = (same & different.any(1, keepdim=True)).nonzero().unbind(1)
        positive, others = distances[anchors, positives], distances[anchors]
        negatives = self._mine(positive.detach(), others.detach(), different[anchors])
        return mean((positive - others.gather(1, negatives[:, None])[:, 0] + (self.settings.margin or MARGIN)).relu())

    def _mine(self, positive: Tensor, others: Tensor, allowed: Tensor) -> Tensor:
        """One negative for each anchor and positive, given the anchor's distances `[P, N]` to the whole batch."""
        if self.settings.mining == "random":
            cost = torch.rand_like(others)
        elif self.settings.mining == "hard":
            cost = others
        else:  # the nearest beyond the positive, or else the furthest; squared distances are at most 4
            cost = torch.where(others > positive[:, None], others, 10 - others)
        return cost.masked_fill(~allowed, torch.inf).argmin(1)
