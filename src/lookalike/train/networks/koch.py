"""The encoder of Koch, Zemel and Salakhutdinov (2015), for 105 × 105 grey pictures."""

import torch
from torch import Tensor, nn

SIGMOID_SPREAD = 0.21
"""The standard deviation of a sigmoid unit whose input is standardised."""
_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)


class Koch(nn.Module):
    """Four valid convolutions with ReLU, the first three max-pooled, and 4,096 sigmoid units.

    Without batch norm it starts from the paper's weights, which saturate the sigmoids and take days of a CPU to
    train. With it, each layer's output is standardised during training. That is only a change of each unit's scale
    and bias, which `fold_batch_norm` folds into the weights, leaving the published network.
    """

    def __init__(self, *, maps: bool, batch_norm: bool) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, kernel in ((1, 64, 10), (64, 128, 7), (128, 128, 4), (128, 256, 4)):
            # Pooling before the ReLU gives the same numbers for a quarter of the work.
            layers += [nn.Conv2d(inputs, outputs, kernel), *[nn.MaxPool2d(2)] * (outputs < 256)]
            layers += [nn.BatchNorm2d(outputs, affine=False), nn.ReLU(inplace=True)]
        if not maps:
            layers += [nn.Flatten(), nn.Linear(256 * 6 * 6, 4096), nn.BatchNorm1d(4096, affine=False), nn.Sigmoid()]
        self.layers = nn.Sequential(*(layer for layer in layers if batch_norm or not isinstance(layer, _NORMS)))
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                if batch_norm:  # standardising cancels a bias
                    layer.bias.requires_grad_(False)
                    if isinstance(layer, nn.Linear):  # and the weights' scale, which then only sets the pace
                        nn.init.normal_(layer.weight, 0, 0.05)
                else:
                    nn.init.normal_(layer.weight, 0, 0.01 if isinstance(layer, nn.Conv2d) else 0.2)
                    nn.init.normal_(layer.bias, 0.5, 0.01)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.layers(pictures)

    @torch.no_grad()
    def fold_batch_norm(self) -> None:
        for index, layer in enumerate(self.layers):
            if isinstance(layer, nn.Conv2d | nn.Linear):
                weights, bias = layer.weight, layer.bias
            elif isinstance(layer, _NORMS):
                assert bias is not None and layer.running_mean is not None and layer.running_var is not None
                scale = (layer.running_var + layer.eps).rsqrt()  # positive, so it passes through max-pooling
                weights.movedim(0, -1).mul_(scale)
                bias.sub_(layer.running_mean).mul_(scale)
                self.layers[index] = nn.Identity()
