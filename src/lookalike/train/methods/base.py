"""What every method provides: a score matrix, and a loss over a batch of labelled vectors."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lookalike.models.heads import Pooling
from lookalike.train.settings import Settings


class Method(nn.Module):
    """A way to compare vectors, and to learn from the comparisons. `shape` is that of one picture's features."""

    head = "euclidean"
    pooling: Pooling = "prototype"
    unit_vectors = False
    mixed_precision = False
    """Whether the loss is itself a network, heavy enough to run in 16 bits."""

    def __init__(self, shape: tuple[int, ...], settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    @property
    def temperature(self) -> float:
        """What the exported model divides its scores by before a softmax."""
        return 1.0

    def represent(self, features: Tensor) -> Tensor:
        """The encoder's features as the `[N, D]` vectors that a gallery stores."""
        return nn.functional.normalize(features.flatten(1)) if self.unit_vectors else features.flatten(1)

    def scores(self, queries: Tensor, references: Tensor) -> Tensor:
        """`[Q, D]` and `[R, D]` to `[Q, R]`; higher is more alike."""
        return -squared_distances(queries, references)

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        """`[N, D]` and `[N]`. A hard negative of class `c`, such as a forgery, has the label `~c`."""
        raise NotImplementedError


class PairMethod(Method):
    """A method that learns from pairs: every pair in the batch, or its first half against its second."""

    def paired_scores(self, first: Tensor, second: Tensor) -> Tensor:
        """Each row of one against the same row of the other."""
        return self.scores(first, second).diagonal()

    def scores_by_kind(self, vectors: Tensor, labels: Tensor) -> list[Tensor]:
        """The scores of the same pairs, of the pairs of two classes, and of those with a class's hard negative."""
        if self.settings.pairs == "all":
            scores, masks = self.scores(vectors, vectors), pair_masks(labels)
        else:
            scores, masks = self.paired_scores(*vectors.chunk(2)), _pair_kinds(*labels.chunk(2))
        return [scores[mask] for mask in masks]


def pair_masks(labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """`[N, N]` masks of the three kinds of pair, a row for each query. A picture's pair with itself is in none."""
    same, different, hard = _pair_kinds(labels[:, None], labels)
    return same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device), different, hard


def _pair_kinds(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A hard negative is paired only with its own class, since it may well belong to any other. It is the query."""
    in_classes = (first >= 0) & (second >= 0)
    return in_classes & (first == second), in_classes & (first != second), (first == ~second) & (first < 0)


class Episode(NamedTuple):
    is_example: Tensor
    """`[N]`. The other pictures are the queries."""
    classes: Tensor
    """`[R, ways]`: the examples' classes, one-hot. Each hard negative is a class of its own."""
    answers: Tensor
    """`[Q]`"""
    is_offered: Tensor
    """`[Q, ways]`: a hard negative is a possible answer only for the queries of its own class."""


def episodes(labels: Tensor, shots: int) -> Iterator[Episode]:
    """Cut a batch into episodes, so that each picture takes a turn as an example and is otherwise a query."""
    keys = torch.where(labels < 0, labels.max() + 1 + torch.arange(len(labels), device=labels.device), labels)
    _, classes, counts = keys.unique(return_inverse=True, return_counts=True)
    class_labels = torch.empty_like(counts).scatter(0, classes, labels)
    place = (classes[:, None] == classes).tril(-1).sum(1)
    sizes = counts[classes]
    for turn in range(int(counts.max())):
        is_example = (place + turn) % sizes < (sizes - 1).clamp(1, shots)
        is_offered = (class_labels >= 0) | (class_labels == ~labels[~is_example, None])
        one_hot = nn.functional.one_hot(classes[is_example], len(counts)).float()
        yield Episode(is_example, one_hot, classes[~is_example], is_offered)


def squared_distances(queries: Tensor, references: Tensor) -> Tensor:
    products = queries @ references.T
    return (queries.square().sum(1, keepdim=True) + references.square().sum(1) - 2 * products).relu()


def mean(values: Tensor) -> Tensor:
    """The mean, or zero where a batch has no such pair."""
    return values.sum() / max(values.numel(), 1)
