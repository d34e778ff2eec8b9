"""Prototypical network (Snell, Swersky, Zemel 2017): a softmax over minus the squared distances to class means."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.train.methods.base import Method, episodes, mean
from lookalike.train.settings import Settings


class Prototypical(Method):
    def __init__(self, shape: tuple[int, ...], settings: Settings) -> None:
        super().__init__(shape, settings)
        # The encoder's last factor. It starts where features of unit variance give a soft softmax.
        self.log_scale = nn.Parameter(torch.tensor(math.log(6 / math.prod(shape)) / 2))

    def represent(self, features: Tensor) -> Tensor:
        return features.flatten(1) * self.log_scale.exp()

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        losses = []
        for is_example, classes, answers, is_offered in episodes(labels, self.settings.shots):
            prototypes = (classes / classes.sum(0)).T @ vectors[is_example]
            scores = self.scores(vectors[~is_example], prototypes).masked_fill(~is_offered, -torch.inf)
            losses.append(F.cross_entropy(scores, answers, reduction="none"))
        return mean(torch.cat(losses))
