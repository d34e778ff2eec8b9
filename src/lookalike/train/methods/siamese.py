"""Siamese network (Koch, Zemel, Salakhutdinov 2015): P(same) = sigmoid(w · |h1 - h2| + b), by cross-entropy."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.models.heads import Pooling
from lookalike.train.methods.base import PairMethod, mean, squared_distances
from lookalike.train.networks.koch import SIGMOID_SPREAD
from lookalike.train.settings import Settings

DIFFERENT_WEIGHT = 16.0
"""Among all pairs nearly every different one is easy, so together they may outweigh the same pairs."""
SKEW_RATE = 5.0
"""How much faster than the weights their skews learn."""


class Siamese(PairMethod):
    head = "learned"
    pooling: Pooling = "attention"  # a label's odds are the mean of its examples' odds

    def __init__(self, shape: tuple[int, ...], settings: Settings) -> None:
        super().__init__(shape, settings)
        self.width = math.prod(shape) // (2 if settings.unshared else 1)
        # w = -gain × weights / width and b = gain × bias, so that all three are near 1 and learn at one rate.
        self.weights = nn.Parameter(torch.ones(self.width))
        self.spread = SIGMOID_SPREAD if settings.encoder == "koch" else 1.0
        self.bias = nn.Parameter(torch.tensor(0.8))
        self.log_gain = nn.Parameter(torch.tensor(math.log(12.0)))
        # A forgery has a worse line than its model, never a better one, so a difference's sign matters.
        self.skews = nn.Parameter(torch.zeros(self.width)) if settings.kind == "signatures" else None
        if settings.kind == "signatures":
            self.pooling = "prototype"  # a writer's mean is a steadier reference than their nearest signature

    def scores(self, queries: Tensor, references: Tensor) -> Tensor:
        """The logit of P(same)."""
        if self.settings.unshared:  # a vector holds both branches' outputs
            queries, references = queries[:, : self.width], references[:, self.width :]
        scale = self.weights.abs() / self.spread
        queries, references = queries * scale, references * scale
        if self.settings.distance == "l2":
            distances = (squared_distances(queries, references) / self.width + 1e-4).sqrt()
        elif torch.jit.is_tracing():  # ONNX has no L1 distance
            distances = (queries[:, None] - references).abs().mean(2)
        else:
            distances = torch.cdist(queries, references, p=1) / self.width
        if self.skews is not None:
            skews = (SKEW_RATE * self.skews).tanh() / self.width
            distances = distances + (queries @ skews)[:, None] - references @ skews
        return self.log_gain.exp() * (self.bias - distances)

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        same, different, hard = self.scores_by_kind(vectors, labels)
        if len(hard):
            return (mean(F.softplus(-same)) + mean(F.softplus(different)) + mean(F.softplus(hard))) / 2
        weight = DIFFERENT_WEIGHT if self.settings.pairs == "all" else 1.0
        # The offset undoes the weight's shift of the odds: a score stays the logit for an even prior.
        offset = math.log(weight)
        return (mean(F.softplus(offset - same)) + weight * mean(F.softplus(different - offset))) / 2


class PublishedSiamese(PairMethod):
    """The paper's head: one free dense layer on the differences, and plain cross-entropy on independent pairs."""

    head = "learned"
    pooling = "attention"

    def __init__(self, shape: tuple[int, ...], settings: Settings) -> None:
        super().__init__(shape, settings)
        self.dense = nn.Linear(math.prod(shape), 1)
        if settings.encoder == "koch":
            nn.init.normal_(self.dense.weight, 0, 0.2)
            nn.init.normal_(self.dense.bias, 0.5, 0.01)

    def scores(self, queries: Tensor, references: Tensor) -> Tensor:
        return self.paired_scores(queries[:, None], references)

    def paired_scores(self, first: Tensor, second: Tensor) -> Tensor:
        return self.dense((first - second).abs())[..., 0]

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        same, different, hard = self.scores_by_kind(vectors, labels)
        return mean(F.softplus(torch.cat([-same, different, hard])))
