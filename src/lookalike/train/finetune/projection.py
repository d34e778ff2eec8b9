"""The linear layer that ends a tuned model. It keeps every dimension, so that labels added later have room."""

import torch
from torch import Tensor
from torch.nn import functional as F

_SHRINKAGE = 1e-3
"""A direction is damped once it holds this share of the views' variance."""


def whitening(vectors: Tensor, owners: Tensor) -> Tensor:
    """A matrix `[D, D]` that damps the directions in which views of one picture differ. It needs no labels."""
    counts = torch.bincount(owners).clamp(min=1)[:, None]
    means = vectors.new_zeros(len(counts), vectors.shape[1]).index_add_(0, owners, vectors) / counts
    differences = vectors - means[owners]
    return _power_of_identity_plus(differences / (_SHRINKAGE * differences.square().sum() + 1e-9).sqrt(), -0.5)


def emphasis(weight: Tensor) -> Tensor:
    """A matrix `[D, D]` that has the effect on inner products of appending a head's logits to each vector."""
    return _power_of_identity_plus(F.normalize(weight), 0.5)


def _power_of_identity_plus(rows: Tensor, power: float) -> Tensor:
    """`(I + AᵀA) ** power` for the rows A."""
    _, lengths, directions = torch.linalg.svd(rows, full_matrices=False)
    change = (1 + lengths.square()) ** power - 1
    return torch.eye(rows.shape[1], device=rows.device) + directions.T * change @ directions
