"""Relation network (Sung et al. 2018): a small CNN scores a query's feature map joined to a class's, by squared error.

Batch norm uses its stored statistics outside training, so no query influences another.
"""

import math

import torch
from torch import Tensor, nn

from lookalike.train.methods.base import Method, episodes, mean
from lookalike.train.settings import Settings

WIDTH = 32
EPISODE_WAYS = 12
"""Every pair costs a pass through the CNN, so a batch is cut into episodes of about this many classes."""


class Relation(Method):
    head = "learned"
    pooling = "prototype"  # the paper sums a class's maps; their mean keeps one scale for any number of shots
    mixed_precision = True

    def __init__(self, shape: tuple[int, ...], settings: Settings) -> None:
        super().__init__(shape, settings)
        self.shape = shape if len(shape) == 3 else (math.prod(shape), 1, 1)
        channels, height, width = self.shape
        kernel = 3 if height > 1 else 1
        # A convolution of two joined maps is the sum of a convolution of each: once a picture, not once a pair.
        self.query_half = nn.Conv2d(channels, WIDTH, kernel, padding=kernel // 2, bias=False)
        self.class_half = nn.Conv2d(channels, WIDTH, kernel, padding=kernel // 2, bias=False)
        with torch.no_grad():  # starting as a difference, the module compares from its first step
            self.class_half.weight.copy_(-self.query_half.weight)
        self.module = nn.Sequential(
            nn.BatchNorm2d(WIDTH),
            nn.ReLU(inplace=True),
            nn.AvgPool2d(2, ceil_mode=True) if height > 1 else nn.Identity(),
            nn.Conv2d(WIDTH, WIDTH, kernel, padding=kernel // 2, bias=False),
            nn.BatchNorm2d(WIDTH),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(WIDTH * math.ceil(height / 2) * math.ceil(width / 2), WIDTH),
            nn.ReLU(inplace=True),
            nn.Linear(WIDTH, 1),
        )

    def scores(self, queries: Tensor, references: Tensor) -> Tensor:
        """The logit of the relation score."""
        joined = self._maps(self.query_half, queries)[:, None] + self._maps(self.class_half, references)
        return self._relate(joined.flatten(0, 1)).reshape(queries.shape[0], references.shape[0])

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        as_query, as_class = self._maps(self.query_half, vectors), self._maps(self.class_half, vectors)
        joined, targets = [], []
        for is_example, classes, answers, is_offered in episodes(labels, self.settings.shots):
            means = torch.tensordot((classes / classes.sum(0)).T.to(as_class), as_class[is_example], dims=1)
            ways, proper = torch.arange(len(means), device=labels.device), len(means) - int((labels < 0).sum())
            episode = ways * max(1, proper // EPISODE_WAYS) // proper  # hard negatives come after the proper classes
            is_compared = torch.where(ways < proper, episode[answers][:, None] == episode, is_offered)
            queries, compared = is_compared.nonzero().unbind(1)
            joined.append(as_query[~is_example].index_select(0, queries) + means.index_select(0, compared))
            targets.append(answers[queries] == compared)
        if sum(map(len, targets)) < 2:  # batch norm needs two pairs
            return 0 * vectors.sum()
        return EPISODE_WAYS * mean((self._relate(torch.cat(joined)).sigmoid() - torch.cat(targets).float()).square())

    def _maps(self, half: nn.Module, vectors: Tensor) -> Tensor:
        """`[N, height, width, WIDTH]`, channels last, which is the layout that the CPU convolves fastest."""
        return half(vectors.reshape(-1, *self.shape)).permute(0, 2, 3, 1)

    def _relate(self, joined: Tensor) -> Tensor:
        return self.module(joined.permute(0, 3, 1, 2))[:, 0].float()
