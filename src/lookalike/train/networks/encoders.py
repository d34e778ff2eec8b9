"""The networks that map `[N, channels, height, width]` to vectors, or to maps where the method compares those."""

from torch import Tensor, nn

from lookalike.models.dinov2 import SMALL
from lookalike.models.weights import fetch
from lookalike.train.dinov2 import Dinov2
from lookalike.train.networks.koch import Koch
from lookalike.train.networks.strokes import Strokes
from lookalike.train.settings import Settings

VECTOR = 128
MAP_CHANNELS = 64
TRAINED_DINOV2_BLOCKS = 4


def conv4(channels: int, settings: Settings) -> nn.Module:
    """Four blocks of 64 filters with batch norm. For maps, as in the Relation network, only two of them pool."""
    layers: list[nn.Module] = []
    for block in range(4):
        layers.append(_convolution(64 if block else channels, 64))
        if block < 2 or not _compares_maps(settings):
            layers.append(nn.MaxPool2d(2))
    if settings.as_published:  # Matching networks compare the last block's output itself
        layers += [nn.Flatten(), nn.LazyLinear(VECTOR)] if settings.method == "siamese" else []
    elif not _compares_maps(settings):
        layers.append(_end(settings))
    return nn.Sequential(*layers)


def fast(channels: int, settings: Settings) -> nn.Module:
    """Strides down to about 10 rows at once: on a CPU, large maps cost memory traffic and teach little."""
    stem = _stem(channels, settings.frame[0], 32, 64)
    body = [_convolution(64, 64), _convolution(64, 96), nn.MaxPool2d(2), _convolution(96, 128)]
    return nn.Sequential(*stem, *body, _end(settings))


def deep(channels: int, settings: Settings) -> nn.Module:
    """A wider, residual `fast`, for longer budgets."""
    stem = _stem(channels, settings.frame[0], 48, 96)
    body = [Residual(96), _convolution(96, 128), nn.MaxPool2d(2), _convolution(128, 160), Residual(160)]
    return nn.Sequential(*stem, *body, _end(settings))


def dinov2(channels: int, settings: Settings) -> nn.Module:
    """The pretrained DINOv2-small, of which only the last blocks learn."""
    backbone = Dinov2(fetch([SMALL])[0], settings.frame[0])
    backbone.train_only_last(TRAINED_DINOV2_BLOCKS)
    return nn.Sequential(backbone, nn.LayerNorm(backbone.width, elementwise_affine=False))


def build_encoder(settings: Settings, channels: int) -> nn.Module:
    if settings.encoder == "koch":
        return Koch(maps=_compares_maps(settings), batch_norm=settings.optimiser != "sgd" and not settings.as_published)
    if settings.encoder == "strokes":
        return Strokes(*settings.frame)
    return {"fast": fast, "deep": deep, "conv4": conv4, "dinov2": dinov2}[settings.encoder](channels, settings)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = _convolution(width, width)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.branch(maps)


class FlattenChannelsLast(nn.Module):
    """Flattens in the order that the maps lie in memory, which spares a slow copy each way."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)


def _convolution(inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _stem(channels: int, side: int, narrow: int, wide: int) -> list[nn.Module]:
    layers = [_convolution(channels, narrow, kernel=6, stride=2), _convolution(narrow, wide, stride=2)]
    side = (side // 2 + 1) // 2
    while side > 14:
        layers.append(_convolution(wide, wide, stride=2))
        side = (side + 1) // 2
    return layers


def _compares_maps(settings: Settings) -> bool:
    return settings.method == "relation"


def _end(settings: Settings) -> nn.Module:
    """Standardised outputs cannot collapse to a point, and give every head the scale that it starts from."""
    if _compares_maps(settings):
        return nn.Sequential(nn.LazyConv2d(MAP_CHANNELS, 1, bias=False), nn.BatchNorm2d(MAP_CHANNELS, affine=False))
    return nn.Sequential(FlattenChannelsLast(), nn.LazyLinear(VECTOR, bias=False), nn.BatchNorm1d(VECTOR, affine=False))
