"""Random views of photographs: what the model should learn to ignore."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

VIEW_SIZE = 112
"""A crop at this size shows detail at about the scale of a whole picture in use, for a third of the work."""

# At strength 1. The crop's side is a share of the picture's, the tilt is in radians, and the rest are logarithms.
_SMALLEST_CROP, _LARGEST_CROP = 0.4, 0.9
_TILT, _STRETCH, _CONTRAST, _EXPOSURE, _TINT = 0.3, 0.15, 0.2, 0.2, 0.04
_TURNED_SHARE = 0.35


def whole(pixels: Tensor, size: int) -> Tensor:
    """`[N, S, S, 3]` bytes as the finished model sees them: `[N, 3, size, size]`, in 0..1."""
    return F.interpolate(pixels.permute(0, 3, 1, 2).float() / 255, size, mode="bicubic", antialias=True).clamp(0, 1)


def random_views(pixels: Tensor, strength: float, upright: bool, generator: torch.Generator) -> Tensor:
    """Crop, tilt and relight each picture and, unless `upright`, turn and mirror some: `[N, 3, 112, 112]`."""
    count = len(pixels)
    zoom, turned, quarters, mirrored = torch.rand(4, count, generator=generator)
    tilt, stretch, right, down, contrast, exposure, *tint = torch.rand(9, count, generator=generator) * 2 - 1

    side = (_SMALLEST_CROP * (_LARGEST_CROP / _SMALLEST_CROP) ** zoom) ** strength
    is_turned = turned < (0 if upright else _TURNED_SHARE)
    angle = tilt * _TILT * strength + is_turned * (4 * quarters).floor() * math.pi / 2
    aspect = (stretch * _STRETCH * strength).exp()
    width, height = side * aspect * torch.where(is_turned & (mirrored < 0.5), -1, 1), side / aspect
    reach = 0.6 * (1 + 0.1 * strength - side)  # short of the edge, so that most views hold the subject
    cos, sin = angle.cos(), angle.sin()
    warp = torch.stack([width * cos, -height * sin, right * reach, width * sin, height * cos, down * reach], dim=1)

    # Sampled twice as finely and averaged, against aliasing.
    shape = [count, 3, 2 * VIEW_SIZE, 2 * VIEW_SIZE]
    points = F.affine_grid(warp.view(count, 2, 3).to(pixels.device), shape, align_corners=False)
    photos = pixels.permute(0, 3, 1, 2).float() / 255
    views = F.avg_pool2d(F.grid_sample(photos, points, padding_mode="reflection", align_corners=False), 2)

    level = views.mean((1, 2, 3), keepdim=True)
    gain = ((exposure[:, None] * _EXPOSURE + torch.stack(tint, dim=1) * _TINT) * strength).exp()
    spread = (contrast * _CONTRAST * strength).exp()
    views = level + (views - level) * spread.view(-1, 1, 1, 1).to(views)
    return (views * gain.view(-1, 3, 1, 1).to(views)).clamp(0, 1)
