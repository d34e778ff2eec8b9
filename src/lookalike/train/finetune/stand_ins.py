"""Pictures that stand in for unknown ones. A tuned encoder keeps its examples so far apart that they cannot."""

import torch
from torch import Tensor

COUNT = 48


def blends(pixels: Tensor, labels: Tensor, generator: torch.Generator) -> Tensor:
    """Each is the mean of two examples of different labels, and falls between labels about as a new kind does."""
    sizes = torch.bincount(labels)[labels]
    first = torch.multinomial(1 / sizes, COUNT, replacement=True, generator=generator)
    second = torch.multinomial((labels[first, None] != labels) / sizes, 1, generator=generator)[:, 0]
    return ((pixels[first].short() + pixels[second]) // 2).byte()
