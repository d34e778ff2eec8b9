"""Matching network (Vinyals et al. 2016): softmax attention over cosine similarities, summed for each class.

In a gallery it is averaged over a label's examples instead, so that a large label gains no edge.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.train.methods.base import Method, episodes, mean
from lookalike.train.settings import Settings


class FullContext(nn.Module):
    """Re-embeds the examples with a bidirectional LSTM, and each query with an LSTM that reads them.

    The result depends on the examples and their order, but never on another query.
    """

    READS = 3

    def __init__(self, width: int, scaled: bool) -> None:
        super().__init__()
        self.temperature = math.sqrt(width) if scaled else 1.0
        self.examples = nn.LSTM(width, width, bidirectional=True)
        self.gates = nn.Linear(3 * width, 4 * width)

    def forward(self, queries: Tensor, examples: Tensor) -> tuple[Tensor, Tensor]:
        forwards, backwards = self.examples(examples[:, None])[0][:, 0].chunk(2, dim=1)
        examples = examples + forwards + backwards
        hidden, cell = queries, torch.zeros_like(queries)
        for _ in range(self.READS):
            read = (hidden @ examples.T / self.temperature).softmax(1) @ examples
            admit, keep, candidate, emit = self.gates(torch.cat([queries, hidden, read], dim=1)).chunk(4, dim=1)
            cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            hidden = queries + emit.sigmoid() * cell.tanh()
        return hidden, examples


class Matching(Method):
    pooling = "attention"

    def __init__(self, shape: tuple[int, ...], settings: Settings) -> None:
        super().__init__(shape, settings)
        self.context = FullContext(math.prod(shape), not settings.as_published) if settings.full_context else None
        self.unit_vectors = not settings.full_context
        self.head = "contextual" if settings.full_context else "cosine"
        # Bare cosines span too little for a softmax over many examples to become confident.
        sharpness = 1.0 if settings.as_published else 12.0
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(sharpness)), requires_grad=not settings.as_published)

    @property
    def temperature(self) -> float:
        return math.exp(-self.log_sharpness.item())

    def scores(self, queries: Tensor, references: Tensor) -> Tensor:
        if self.context:
            queries, references = self.context(queries, references)
        return F.normalize(queries) @ F.normalize(references).T

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        losses = []
        for is_example, classes, answers, is_offered in episodes(labels, self.settings.shots):
            logits = self.log_sharpness.exp() * self.scores(vectors[~is_example], vectors[is_example])
            attention = logits.masked_fill(~is_offered[:, classes.argmax(1)], -torch.inf).log_softmax(1)
            losses.append(-attention.masked_fill(classes.T[answers] == 0, -torch.inf).logsumexp(1))
        return mean(torch.cat(losses))
