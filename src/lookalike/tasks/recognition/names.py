"""A label's name as evidence. It counts only as far as it fits the label's own examples: a code, not at all."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lookalike.core.arrays import Scores, Vectors

_MOST_COMPARED = 64


@dataclass(frozen=True)
class Names:
    vectors: Vectors
    """`[L, D]`, from `Model.embed_names`: zero for a label without one, and `[L, 0]` where none has one."""
    weights: Scores
    """`[L]`, from 0 to 1: how well the names tell the labels apart."""
    offsets: Scores
    """`[L]`: the cosine at which a name starts to favour its label: midway between its own and the usual one."""

    @classmethod
    def fit(cls, means: Vectors, vectors: Vectors | None) -> Self:
        """Take each label's mean, and its name's vector."""
        if vectors is None or not vectors.any():
            return cls(np.empty((len(means), 0), np.float32), np.zeros(len(means)), np.zeros(len(means)))
        return cls(vectors, _agreement(means, vectors), np.einsum("ij,ij->i", vectors, means + means.mean(0)) / 2)

    def __bool__(self) -> bool:
        return bool(self.vectors.size)

    def scores(self, queries: Vectors) -> Scores:
        """`[Q, L]`."""
        return self.weights * (queries @ self.vectors.T - self.offsets)


def _agreement(means: Vectors, names: Vectors) -> Scores:
    """Score the labels' examples against their names, both centred. A name agrees as far as its own label's score
    beats those of wrong pairs: 0 at chance, 1 at best. The mean agreement, squared, discounts lucky ones."""
    if len(means) == 1:
        return np.zeros(1)
    pictures, texts, step = means - means.mean(0), names - names.mean(0), -(-len(means) // _MOST_COMPARED)
    table = pictures[::step] @ texts[::step].T
    wrong = np.sort(table[~np.eye(len(table), dtype=bool)])
    agreement = 2 * np.searchsorted(wrong, np.einsum("ij,ij->i", pictures, texts)) / len(wrong) - 1
    return agreement.clip(0) * max(agreement.mean(), 0) ** 2
