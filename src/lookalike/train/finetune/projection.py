"""The linear layer that ends a tuned model. It keeps every dimension, so that labels added later have room."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lookalike.core.whitening import Whitening

_RIDGE = 1e-3  # as a share of the views' whole variance


def whitening(vectors: Tensor, owners: Tensor) -> Tensor:
    """A matrix `[D, D]` that shrinks the directions in which views of one picture differ. It needs no labels."""
    counts = torch.bincount(owners).clamp(min=1)[:, None]
    means = vectors.new_zeros(len(counts), vectors.shape[1]).index_add_(0, owners, vectors) / counts
    return _matrix(vectors - means[owners], _RIDGE, power=0.5)


def emphasis(weight: Tensor) -> Tensor:
    """A matrix `[D, D]` that has the effect on inner products of appending a head's logits to each vector."""
    return _matrix(F.normalize(weight), 1 / len(weight), power=-0.5)  # the root of I + WᵀW


def _matrix(rows: Tensor, ridge: float, power: float) -> Tensor:
    width = rows.shape[1]
    return torch.from_numpy(Whitening.fit(rows.numpy(), np.zeros(width, np.float32), ridge * width, power).matrix())
