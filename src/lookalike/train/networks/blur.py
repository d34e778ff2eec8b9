"""Blurring inside a network."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Blur(nn.Module):
    """A Gaussian blur that may also shrink, as two matrix products, which beat a convolution of one channel."""

    rows: Tensor
    columns: Tensor

    def __init__(self, size: Sequence[int], sigma: float, to: Sequence[int] | None = None) -> None:
        super().__init__()
        for name, length, count in zip(("rows", "columns"), size, to or size, strict=True):
            centres = (torch.arange(count) + 0.5) * length / count - 0.5
            distances = (torch.arange(length) - centres[:, None]) / sigma
            # Cut off, since the far tails are denormal numbers, which are very slow.
            weights = (-distances.square() / 2).exp() * (distances.abs() < 4)
            self.register_buffer(name, weights / weights.sum(1, keepdim=True), persistent=False)

    @classmethod
    def grid(cls, size: Sequence[int], cells: Sequence[int]) -> "Blur":
        """Overlapping cells, so that a stroke does not jump from one to the next."""
        return cls(size, 0.6 * math.sqrt(math.prod(size) / math.prod(cells)), cells)

    def forward(self, maps: Tensor) -> Tensor:
        return self.rows @ (maps.contiguous() @ self.columns.T)
