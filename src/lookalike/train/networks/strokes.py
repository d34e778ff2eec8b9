"""The encoder for signatures: what shape the writing has, and how fluently the pen drew it.

A few dozen writers are too few to learn filters from, so the features are fixed and only their use is learned.
"""

import math

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.models.dinov2.checkpoints import PIXEL_MEAN, PIXEL_STD
from lookalike.models.weights import Pinned, fetch
from lookalike.train.networks.blur import Blur

RESNET_18 = Pinned(
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "model.safetensors",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    46_807_446,
)
DIRECTIONS, DIRECTION_GRID, RESNET_GRID, RESNET_WIDTH = 12, (4, 8), (2, 4), 128
BINS = 8
TONE_BLURS, BEND_BLURS = (0.7, 1.5, 3.0), (1.0, 2.0, 4.0)
LINE_QUALITY, LINE_QUALITY_GAIN = 128, 6.0
"""The learned numbers, and their weight against those of shape."""
_FITS_IN_CACHE = 4
"""Pictures at a time, on a CPU."""


class Strokes(nn.Module):
    """Maps ink `[N, 1, height, width]`, from 0 to 1, to two descriptions of shape and one of line quality.

    Shape is the strokes' directions and ResNet-18's early features, each over a coarse grid. A forger can copy that,
    but draws slowly to do so, which leaves an even, wavering line. Line quality is a learned projection of
    statistics that show it.
    """

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.resnet, self.resnet_size = EarlyResNet(), (height * 2 // 3, width * 2 // 3)
        self.tone_blurs = nn.ModuleList(Blur((height, width), sigma) for sigma in TONE_BLURS)
        half = (math.ceil(height / 2), math.ceil(width / 2))
        self.bend_blurs = nn.ModuleList(Blur((height, width), sigma, half) for sigma in BEND_BLURS)
        self.direction_grid = Blur.grid(half, DIRECTION_GRID)
        self.resnet_grid = Blur.grid([math.ceil(side / 8) for side in self.resnet_size], RESNET_GRID)
        statistics = BINS * (2 + len(TONE_BLURS) + len(BEND_BLURS)) + RESNET_WIDTH
        widths = (DIRECTIONS * math.prod(DIRECTION_GRID), RESNET_WIDTH * math.prod(RESNET_GRID), statistics)
        self.standardisers = nn.ModuleList(map(Standardise, widths))
        self.line_quality = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(statistics, LINE_QUALITY, bias=False), nn.BatchNorm1d(LINE_QUALITY, affine=False)
        )

    def forward(self, ink: Tensor) -> Tensor:
        with torch.no_grad(), torch.autocast(ink.device.type, enabled=False):
            pieces = ink.split(_FITS_IN_CACHE) if ink.is_cpu and not torch.jit.is_tracing() else [ink]
            features = [torch.cat(part) for part in zip(*map(self.fixed_features, pieces), strict=True)]
        return self.project(features)

    def project(self, features: list[Tensor]) -> Tensor:
        directions, learned, statistics = (
            scale(part) for scale, part in zip(self.standardisers, features, strict=True)
        )
        shapes = [F.normalize(part) * part.shape[1] ** 0.5 for part in (directions, learned)]
        return torch.cat([*shapes, LINE_QUALITY_GAIN * self.line_quality(statistics).float()], dim=1)

    def fixed_features(self, ink: Tensor) -> list[Tensor]:
        blurred = [blur(ink) for blur in self.tone_blurs]
        padded = F.pad(blurred[0], (1, 1, 1, 1))
        across, down = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2], padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
        # The structure tensor: the gradient at twice its angle, so that a stroke's two edges agree, and its energy.
        tensor = torch.cat([across**2 - down**2, 2 * across * down, across**2 + down**2], dim=1)
        tones = [ink, _local_maximum(ink), *(x * (1 + sigma / 3) for x, sigma in zip(blurred, TONE_BLURS, strict=True))]
        bends = [_bend(blur(tensor)) for blur in self.bend_blurs]
        maps = self.resnet(F.interpolate(blurred[0], self.resnet_size, mode="bilinear"))
        statistics = [_histogram(x, ink) for x in tones] + [_histogram(x, ink[..., ::2, ::2]) for x in bends]
        return [
            _rooted(self.direction_grid(_by_direction(self.bend_blurs[0](tensor)))),
            _rooted(self.resnet_grid(maps)),
            torch.cat([*map(_rooted, statistics), _rooted(maps.mean((2, 3)))], dim=1),
        ]


class EarlyResNet(nn.Module):
    """ResNet-18's first two stages (He et al. 2016), frozen, with batch norm and the input's scaling folded in."""

    def __init__(self) -> None:
        super().__init__()
        weights = load_file(fetch([RESNET_18])[0])
        self.stem = _folded(weights, "conv1", "bn1", 2)
        self.shortcut = _folded(weights, "layer2.0.downsample.0", "layer2.0.downsample.1", 2)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                _folded(weights, f"{block}.conv1", f"{block}.bn1", 2 if block == "layer2.0" else 1),
                nn.ReLU(inplace=True),
                _folded(weights, f"{block}.conv2", f"{block}.bn2", 1),
            )
            for block in ("layer1.0", "layer1.1", "layer2.0", "layer2.1")
        )
        # One channel of ink, on white paper that goes on past the edges.
        filters = self.stem.weight.data / torch.tensor(PIXEL_STD).view(3, 1, 1)
        assert self.stem.bias is not None
        self.stem.bias.data += (filters * (1 - torch.tensor(PIXEL_MEAN).view(3, 1, 1))).sum((1, 2, 3))
        self.stem.weight, self.stem.in_channels = nn.Parameter(-filters.sum(1, keepdim=True)), 1
        self.requires_grad_(False)

    def forward(self, ink: Tensor) -> Tensor:
        maps = F.max_pool2d(self.stem(ink), 3, 2, 1).relu()
        for index, block in enumerate(self.blocks):
            maps = (block(maps) + (self.shortcut(maps) if index == 2 else maps)).relu()
        return maps


class Standardise(nn.BatchNorm1d):
    """Scales by all the training pictures so far. A batch's few writers would give far noisier statistics."""

    def __init__(self, width: int) -> None:
        super().__init__(width, momentum=None, affine=False)

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            super().forward(features)
        assert self.running_mean is not None and self.running_var is not None
        return (features - self.running_mean) / (self.running_var + 0.1 * self.running_var.mean() + 1e-12).sqrt()


def _folded(weights: dict[str, Tensor], convolution: str, norm: str, stride: int) -> nn.Conv2d:
    filters = weights[f"{convolution}.weight"]
    outputs, inputs, kernel, _ = filters.shape
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)
    mean, variance, scale, shift = (weights[f"{norm}.{x}"] for x in ("running_mean", "running_var", "weight", "bias"))
    layer.weight, layer.bias = nn.utils.fuse_conv_bn_weights(filters, None, mean, variance, 1e-5, scale, shift)
    return layer


def _local_maximum(ink: Tensor) -> Tensor:
    """Of each 3 × 3 square: the tone of a stroke's core. `max_pool2d` is far slower on one channel."""
    padded = F.pad(ink, (1, 1, 1, 1))
    padded = padded[..., :-2].maximum(padded[..., 1:-1]).maximum(padded[..., 2:])
    return padded[..., :-2, :].maximum(padded[..., 1:-1, :]).maximum(padded[..., 2:, :])


def _coherent_energy(tensor: Tensor) -> Tensor:
    return (tensor[:, :1].square() + tensor[:, 1:2].square() + 1e-16).sqrt()


def _bend(tensor: Tensor) -> Tensor:
    """0 where the strokes near a point all run one way, and 1 where they run every way."""
    return (1 - _coherent_energy(tensor) / (tensor[:, 2:] + 1e-7)).relu().sqrt()


def _by_direction(tensor: Tensor) -> Tensor:
    """The edges' strength in each of `DIRECTIONS` channels."""
    energy = _coherent_energy(tensor)
    angles = torch.arange(DIRECTIONS, device=tensor.device).view(-1, 1, 1) * 2 * math.pi / DIRECTIONS
    agreement = tensor[:, :1] / energy * angles.cos() + tensor[:, 1:2] / energy * angles.sin()
    return (agreement - 0.8).relu() * energy.sqrt()


def _histogram(values: Tensor, ink: Tensor) -> Tensor:
    """How much of the ink lies at each of `BINS` levels from 0 to 1, shared between the nearest two."""
    levels, weights = values.clamp(0, 1 - 1e-6).flatten(1) * (BINS - 1), ink.flatten(1)
    below = levels.long()
    upper_part, empty = weights * (levels - below), torch.zeros_like(levels[:, :BINS])
    return empty.scatter_add(1, below, weights - upper_part).scatter_add(1, below + 1, upper_part)


def _rooted(amounts: Tensor) -> Tensor:
    """Square roots of the shares, under which a distance suits histograms (Hellinger's)."""
    amounts = amounts.flatten(1) + 1e-12
    return (amounts / amounts.sum(1, keepdim=True) + 1e-7).sqrt()
