"""Contrastive loss (Hadsell, Chopra, LeCun 2006): d² for a same pair, max(0, margin - d)² for a different one."""

from torch import Tensor
from torch.nn import functional as F

from lookalike.train.methods.base import PairMethod, mean, squared_distances
from lookalike.train.settings import Settings

DIFFERENT_WEIGHT = 4.0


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
        same, different, hard = self.scores_by_kind(vectors, labels)
        return mean(-same) + DIFFERENT_WEIGHT * (self._hinge(different) + self._hinge(hard))

    def _hinge(self, scores: Tensor) -> Tensor:
        """Averaged over the pairs inside the margin, so that the many easy ones do not dilute them."""
        shortfall = self.margin - (1e-6 - scores).sqrt()
        return mean(shortfall[shortfall > 0].square())
