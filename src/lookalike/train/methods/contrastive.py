"""Contrastive loss (Hadsell, Chopra, LeCun 2006): d² for a same pair, max(0, margin - d)² for a different one."""

from torch import Tensor
from torch.nn import functional as F

from lookalike.train.methods.base import PairMethod, mean, squared_distances
from lookalike.train.settings import Settings


class Contrastive(PairMethod):
    head = "euclidean"

    def __init__(self, shape: tuple[int, ...], settings: Settings) -> None:
        super().__init__(shape, settings)
        self.margin = settings.margin or 1.0

    def represent(self, features: Tensor) -> Tensor:
        return F.normalize(features.flatten(1))

    def scores(self, queries: Tensor, references: Tensor) -> Tensor:
        return -squared_distances(queries, references)

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        same, different = self.pair_scores(vectors, labels)
        shortfall = self.margin - (1e-6 - different).sqrt()
        # Averaging over the pairs inside the margin keeps the many easy ones from diluting them.
        return mean(-same) + DIFFERENT_WEIGHT * mean(shortfall[shortfall > 0].square())


DIFFERENT_WEIGHT = 4.0
