"""A dense detector of things of any kind, after FCOS (Tian et al. 2019), on frozen patch features.

It predicts a box and its quality at every half patch, for each of three ranges of size, so that a part and its
whole can both be proposed. The examples' sizes choose between them later.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lookalike.models.pretrained import FINDING

_BLOCKS = len(FINDING.blocks) - 1
# In patches, as the side of a square of the box's area. The ranges overlap, so that no size is a hard case.
SIZE_RANGES = ((0.0, 3.4), (2.4, 7.0), (5.0, 100.0))
_TYPICAL_SIZES = (2.0, 4.0, 8.0)
_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))
_WIDTH, _FINE_WIDTH, _PATCH_WIDTH = 64, 40, 384


def neighbour_cosines(patches: Tensor) -> Tensor:
    """`[N, rows, columns, D]` to `[N, 18, rows, columns]`. Unlike the features, these say little of what is shown."""
    centred = torch.stack((patches - patches.mean((1, 2), keepdim=True)).split(_PATCH_WIDTH, 3), 3)
    unit = functional.normalize(centred, dim=4)
    cosines = [(unit * unit.roll((-down, -across), (1, 2))).sum(4) for down, across in _NEIGHBOURS]
    return torch.cat(cosines, 3).permute(0, 3, 1, 2)


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    padding = dilation * ((kernel - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(_BLOCKS * _PATCH_WIDTH, _WIDTH, bias=False)
        self.normalise = nn.BatchNorm2d(_WIDTH)
        self.relate = _layer(_BLOCKS * len(_NEIGHBOURS), 32)
        self.edges = nn.Sequential(_layer(3, 16, 4, 2), _layer(16, 24, 4, 2))
        self.join = _layer(_WIDTH + 32 + 4 * 24, _WIDTH, 1)
        self.trunk = nn.ModuleList(_layer(_WIDTH, _WIDTH, dilation=dilation) for dilation in (1, 2, 3, 2, 1))
        self.enlarge = _layer(_WIDTH, 4 * 32, 1)
        self.fine = nn.Sequential(_layer(32 + 24, _FINE_WIDTH, 1), _layer(_FINE_WIDTH, _FINE_WIDTH))
        self.predict = nn.Conv2d(_FINE_WIDTH, 5 * len(SIZE_RANGES), 3, padding=1)
        nn.init.normal_(self.predict.weight, std=0.01)
        self.predict.bias = nn.Parameter(torch.tensor([-3.0, 0, 0, 0, 0] * len(SIZE_RANGES)))

    def forward(self, patches: Tensor, pixels: Tensor, cosines: Tensor | None = None) -> Tensor:
        """Return `[N, 3, 2 rows, 2 columns, 5]`: the logit of a box's quality, then its edges in patches.

        Args:
            patches: `[N, rows, columns, D]`.
            pixels: Bytes `[N, 8 rows, 8 columns, 3]`.
            cosines: `neighbour_cosines(patches)`, if they are at hand.
        """
        features = self.normalise(self.project(patches).permute(0, 3, 1, 2))
        features = functional.dropout2d(features, 0.15, self.training)
        relations = self.relate(neighbour_cosines(patches) if cosines is None else cosines)
        edges = self.edges(pixels.permute(0, 3, 1, 2).float() / 64 - 2)
        state = self.join(torch.cat([features, relations, functional.pixel_unshuffle(edges, 2)], 1))
        for layer in self.trunk:
            state = state + layer(state)
        fine = self.fine(torch.cat([functional.pixel_shuffle(self.enlarge(state), 2), edges], 1))
        raw = torch.stack(self.predict(fine).permute(0, 2, 3, 1).split(5, 3), 1)
        typical = torch.tensor(_TYPICAL_SIZES)[:, None, None, None]
        centres = cell_centres(raw.shape[2], raw.shape[3]) + raw[..., 1:3] * typical / 4
        halves = (raw[..., 3:] / 2).clamp(max=2).exp() * typical / 2
        return torch.cat([raw[..., :1], centres - halves, centres + halves], 4)


def cell_centres(rows: int, columns: int) -> Tensor:
    """`[rows, columns, 2]`: x and y, in patches."""
    down, across = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
    return (torch.stack([across, down], 2) + 0.5) / 2
