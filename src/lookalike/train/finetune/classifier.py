"""The softmax head and its loss (Chen et al. 2019; Dhillon et al. 2020)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.train.finetune.settings import Settings

SCALE = 10.0
"""Low enough that examples which are already right still pull their views together."""


class Classifier(nn.Module):
    """Maps vectors `[N, D]` to logits `[N, L]`. Untrained and with cosine logits, it is the class-mean classifier."""

    centre: Tensor
    length: Tensor

    def __init__(self, vectors: Tensor, labels: Tensor, settings: Settings, generator: torch.Generator) -> None:
        super().__init__()
        self.is_cosine, self.entropy = settings.logits == "cosine", settings.entropy
        members = F.one_hot(labels).to(vectors).T
        means = members @ vectors / members.sum(1, keepdim=True)
        self.register_buffer("centre", means.mean(0))
        self.register_buffer("length", (vectors - self.centre).norm(dim=1).mean().clamp(min=1e-6))
        start = means - self.centre if settings.start == "means" else torch.randn(means.shape, generator=generator)
        self.weight = nn.Parameter(F.normalize(start).to(vectors))
        self.bias = nn.Parameter(vectors.new_zeros(len(means)))

    def forward(self, vectors: Tensor) -> Tensor:
        centred = vectors - self.centre
        if self.is_cosine:
            return SCALE * F.normalize(centred) @ F.normalize(self.weight).T
        return SCALE * F.linear(centred / self.length, self.weight) + self.bias

    def loss(self, vectors: Tensor, labels: Tensor, entropy_share: float = 1.0) -> Tensor:
        """Cross-entropy on the rows that have `labels`, plus the mean entropy of any unlabelled rows after them."""
        labelled, unlabelled = self(vectors).split([len(labels), len(vectors) - len(labels)])
        loss = F.cross_entropy(labelled, labels)
        if not len(unlabelled):
            return loss
        log_chances = unlabelled.log_softmax(1)
        return loss - entropy_share * self.entropy * (log_chances.exp() * log_chances).sum(1).mean()
