"""Contrastive loss (Hadsell, Chopra, LeCun 2006): d² for a same pair, max(0, margin - d)² for a different one."""

from torch import Tensor

from lookalike.train.methods.base import PairMethod, mean

MARGIN = 1.0
DIFFERENT_WEIGHT = 4.0


class Contrastive(PairMethod):
    unit_vectors = True

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        same, different, hard = self.scores_by_kind(vectors, labels)
        return mean(-same) + DIFFERENT_WEIGHT * (self._hinge(different) + self._hinge(hard))

    def _hinge(self, scores: Tensor) -> Tensor:
        """Averaged over the pairs inside the margin, so that the many easy ones do not dilute them."""
        shortfall = (self.settings.margin or MARGIN) - (1e-6 - scores).sqrt()
        return mean(shortfall[shortfall > 0].square())
