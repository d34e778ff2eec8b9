"""What every method provides: a score matrix, and a loss over a batch of labelled vectors."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from lookalike.recognition.heads import Pooling
from lookalike.train.settings import Settings


class Method(nn.Module):
    """A way to compare vectors, and to learn from the comparisons. `shape` is that of one picture's features."""

    head: str
    pooling: Pooling = "prototype"
    mixed_precision = False
    """Whether the loss is itself a network, heavy enough to run in 16 bits."""

    def __init__(self, shape: tuple[int, ...], settings: Settings) -> None:
        super().__init__()

    @property
    def temperature(self) -> float:
        """What the exported model divides its scores by before a softmax."""
        return 1.0

    def represent(self, features: Tensor) -> Tensor:
        """The encoder's features as the `[N, D]` vectors that a gallery stores."""
        return features.flatten(1)

    def scores(self, queries: Tensor, references: Tensor) -> Tensor:
        """`[Q, D]` and `[R, D]` to `[Q, R]`; higher is more alike."""
        raise NotImplementedError

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        raise NotImplementedError


class PairMethod(Method):
    """A method that learns from pairs: every pair in the batch, or its first half against its second."""

    def __init__(self, shape: tuple[int, ...], settings: Settings) -> None:
        super().__init__(shape, settings)
        self.all_pairs = settings.pairs == "all"

    def pair_scores(self, vectors: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The scores of the same pairs, and of the different ones."""
        if self.all_pairs:
            scores = self.scores(vectors, vectors)
            same, different = pair_masks(labels)
            return scores[same], scores[different]
        scores = self.scores(*vectors.chunk(2)).diagonal()
        same = torch.eq(*labels.chunk(2))
        return scores[same], scores[~same]


def pair_masks(labels: Tensor) -> tuple[Tensor, Tensor]:
    """`[N, N]` masks of the same pairs, without a picture's pair with itself, and of the different pairs."""
    equal = labels[:, None] == labels
    return equal & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device), ~equal


def episodes(labels: Tensor, shots: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Cut a batch into episodes, so that each picture takes a turn as an example and is otherwise a query.

    Yields the mask of the examples, their classes one-hot `[R, ways]`, and the queries' classes `[Q]`.
    """
    _, classes, counts = labels.unique(return_inverse=True, return_counts=True)
    place = (classes[:, None] == classes).tril(-1).sum(1)
    sizes = counts[classes]
    for turn in range(int(counts.max())):
        is_example = (place + turn) % sizes < (sizes - 1).clamp(1, shots)
        yield is_example, nn.functional.one_hot(classes[is_example], len(counts)).float(), classes[~is_example]


def squared_distances(queries: Tensor, references: Tensor) -> Tensor:
    products = queries @ references.T
    return (queries.square().sum(1, keepdim=True) + references.square().sum(1) - 2 * products).relu()


def mean(values: Tensor) -> Tensor:
    """The mean, or zero where a batch has no such pair."""
    return values.sum() / max(values.numel(), 1)
