"""Random distortions for a whole batch at once. They only move the points at which a front samples its picture."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

ORIENTATIONS = [
    *([[1, 0], [0, 1]], [[0, 1], [-1, 0]], [[-1, 0], [0, -1]], [[0, -1], [1, 0]]),  # quarter turns
    *([[-1, 0], [0, 1]], [[0, 1], [1, 0]], [[1, 0], [0, -1]], [[0, -1], [-1, 0]]),  # and their mirror images
]
KNOTS = 4
"""The elastic distortion moves a grid of this many points a side, and interpolates between them."""

# The largest change at strength 1. Lengths are in half picture widths.
ROTATION, STRETCH, SHEAR, SHIFT, ELASTIC, TONE = 0.2, 0.16, 0.2, 0.08, 0.04, 0.25


@dataclass(frozen=True)
class Distortion:
    warp: Tensor
    """`[N, 2, 3 + KNOTS²]`: where to sample, as weights of 1, x, y and each knot's bend."""
    tone: Tensor
    """`[N, 1, 1, 1]`: a factor for a pen's weight, or a photo's exposure."""


def draw_distortion(turns: Tensor, strength: float, device: torch.device, *, restyle: float = 0) -> Distortion:
    """An affine and an elastic distortion for each picture, on top of its orientation.

    `restyle` adds a larger one that all the pictures of an orientation share. That makes a new alphabet of an old
    one, and leaves its classes as hard to tell apart as they were.
    """
    count = len(ORIENTATIONS)
    warp, style = _random_warps(len(turns), strength), _random_warps(count, 1.5 * restyle)
    angle = (torch.rand(count) * 2 - 1) * restyle * math.pi / 4
    rotation = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], dim=1).view(count, 2, 2)
    style = (torch.tensor(ORIENTATIONS, dtype=torch.float32) @ rotation @ style)[turns]
    warp = style[:, :, 1:3] @ warp
    warp[:, :, 3:] += 1.5 * style[:, :, 3:]
    return Distortion(warp.to(device), (TONE * strength * torch.randn(len(turns), 1, 1, 1)).exp().to(device))


def _random_warps(count: int, strength: float) -> Tensor:
    angle, width, height, shear, right, down = (torch.rand(6, count) * 2 - 1) * strength
    cos, sin = (angle * ROTATION).cos(), (angle * ROTATION).sin()
    across = torch.stack([cos, sin], dim=1)
    along = torch.stack([-sin, cos], dim=1) + SHEAR * shear[:, None] * across
    linear = torch.stack([across * (STRETCH * width).exp()[:, None], along * (STRETCH * height).exp()[:, None]], dim=2)
    shift = SHIFT * torch.stack([right, down], dim=1)[:, :, None]
    knots = ELASTIC * strength * torch.randn(count, 2, KNOTS**2)
    return torch.cat([shift, linear, knots], dim=2)
