"""Random distortions for a whole batch at once. The input layer applies them as it samples its pictures."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from lookalike.train.settings import Settings

ORIENTATIONS = [
    *([[1, 0], [0, 1]], [[0, 1], [-1, 0]], [[-1, 0], [0, -1]], [[0, -1], [1, 0]]),  # quarter turns
    *([[-1, 0], [0, 1]], [[0, 1], [1, 0]], [[1, 0], [0, -1]], [[0, -1], [-1, 0]]),  # and their mirror images
]
_ORIENTATIONS = torch.tensor(ORIENTATIONS, dtype=torch.float32)
KNOTS = 4
"""The elastic distortion moves a grid of this many points a side, and interpolates between them."""

# The largest change at strength 1. Lengths are in half picture heights.
ROTATION, STRETCH, SHEAR, SHIFT, ELASTIC, TONE = 0.2, 0.16, 0.2, 0.08, 0.04, 0.25
SIGNATURE_WARP, SIGNATURE_TONE, SIGNATURE_SOFTNESS = 0.2, 0.2, 0.8


@dataclass(frozen=True)
class Distortion:
    warp: Tensor
    """`[N, 2, 3 + KNOTS²]`: where to sample, as weights of 1, x, y and each knot's bend."""
    tone: Tensor
    """`[N, 1, 1, 1]`: a factor for a pen's weight, or a photo's exposure."""
    softness: Tensor | float = 0.0
    """`[N, 1, 1, 1]`: how much of a blur to mix into a signature. Below 0 it sharpens."""


def distortion_for(settings: Settings, turns: Tensor, device: torch.device) -> Distortion:
    if settings.as_published:
        return _published_distortion(turns, settings.augment, settings.frame[0], device)
    if settings.kind == "signatures":
        return _signature_distortion(turns, settings.augment, device, restyle=settings.restyle)
    return draw_distortion(turns, settings.augment, device, restyle=settings.restyle)


def draw_distortion(turns: Tensor, strength: float, device: torch.device, *, restyle: float = 0) -> Distortion:
    """An affine and an elastic distortion for each picture, on top of its orientation."""
    warp = _restyled(_random_warps(torch.full((len(turns),), float(strength))), turns, restyle)
    return Distortion(warp.to(device), (TONE * strength * torch.randn(len(turns), 1, 1, 1)).exp().to(device))


def _signature_distortion(turns: Tensor, strength: float, device: torch.device, *, restyle: float) -> Distortion:
    """Slant and proportions are the writer's own, so they change little. The pen and the scanner are not.

    Half of the pictures stay as they are, since resampling alone dulls the finest marks of a slow pen.
    """
    strengths = strength * (torch.rand(len(turns)) < 0.5)
    tone, softness = (strengths * (2 * torch.rand(2, len(turns)) - torch.tensor([[1], [1.5]]))).to(device)
    warp = _restyled(_random_warps(SIGNATURE_WARP * strengths), turns, restyle).to(device)
    tone, softness = (SIGNATURE_TONE * tone).exp(), SIGNATURE_SOFTNESS * softness
    return Distortion(warp, tone.view(-1, 1, 1, 1), softness.view(-1, 1, 1, 1))


def _published_distortion(turns: Tensor, strength: float, side: int, device: torch.device) -> Distortion:
    """Koch et al.'s, each with a chance of a half: ±10° of rotation, ±0.3 of shear, ±20% of scale, ±2 pixels."""
    changes = (2 * torch.rand(7, len(turns)) - 1) * (torch.rand(7, len(turns)) < 0.5) * strength
    angle, one = changes[0] * math.radians(10), torch.ones(len(turns))
    shear = torch.stack([one, 0.3 * changes[1], 0.3 * changes[2], one], dim=1).view(-1, 2, 2)
    linear = _ORIENTATIONS[turns] @ _rotations(-angle) @ shear / (1 + 0.2 * changes[3:5].T[:, None])
    shift = changes[5:].T[:, :, None] * 2 / (side / 2)
    return Distortion(torch.cat([shift, linear], dim=2).to(device), one.view(-1, 1, 1, 1).to(device))


def _restyled(warp: Tensor, turns: Tensor, restyle: float) -> Tensor:
    """Add each picture's orientation, and a larger distortion that all the pictures of an orientation share.

    That makes a new alphabet of an old one, and leaves its classes as hard to tell apart as they were.
    """
    count = len(ORIENTATIONS)
    style = _random_warps(torch.full((count,), 1.5 * restyle))
    angle = (torch.rand(count) * 2 - 1) * restyle * math.pi / 4
    style = (_ORIENTATIONS @ _rotations(angle) @ style)[turns]
    warp = style[:, :, 1:3] @ warp
    warp[:, :, 3:] += 1.5 * style[:, :, 3:]
    return warp


def _rotations(angles: Tensor) -> Tensor:
    return torch.stack([angles.cos(), angles.sin(), -angles.sin(), angles.cos()], dim=1).view(-1, 2, 2)


def _random_warps(strengths: Tensor) -> Tensor:
    angle, width, height, shear, right, down = (torch.rand(6, len(strengths)) * 2 - 1) * strengths
    cos, sin = (angle * ROTATION).cos(), (angle * ROTATION).sin()
    across = torch.stack([cos, sin], dim=1)
    along = torch.stack([-sin, cos], dim=1) + SHEAR * shear[:, None] * across
    linear = torch.stack([across * (STRETCH * width).exp()[:, None], along * (STRETCH * height).exp()[:, None]], dim=2)
    shift = SHIFT * torch.stack([right, down], dim=1)[:, :, None]
    knots = ELASTIC * strengths[:, None, None] * torch.randn(len(strengths), 2, KNOTS**2)
    return torch.cat([shift, linear, knots], dim=2)
