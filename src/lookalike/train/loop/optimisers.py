"""The optimisers, and how their rates change as the budget is spent."""

from typing import Any

import torch
from torch import Tensor, nn

from lookalike.train.settings import Settings

WARM_UP = 0.04
ADAM_BESIDE_MUON = 0.1
"""Muon only suits matrices. The other parameters take Adam, at this fraction of the rate."""
METHOD_RATE = 2e-3
"""A method's own few scales and weights start from nothing, whatever rate the encoder can bear."""


class Muon(torch.optim.Optimizer):
    """Momentum whose step is made orthogonal (Jordan et al. 2024). PyTorch's own takes no convolutions."""

    def __init__(self, parameters: list[nn.Parameter], rate: float, decay: float, dtype: torch.dtype) -> None:
        super().__init__(parameters, {"lr": rate, "weight_decay": decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in (weights for weights in group["params"] if weights.grad is not None):
                if not (state := self.state[weights]):
                    state["momentum"] = torch.zeros_like(weights)
                direction = weights.grad.lerp(state["momentum"].lerp_(weights.grad, 0.1), 0.9).movedim(1, -1)
                update = orthogonalised(direction.flatten(1).to(self.dtype)).reshape(direction.shape).movedim(-1, 1)
                weights.mul_(1 - group["lr"] * group["weight_decay"]).add_(update, alpha=-group["lr"])


def orthogonalised(matrix: Tensor) -> Tensor:
    """Bring the singular values near 1 with a few Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def build_optimisers(encoder: nn.Module, method: nn.Module, settings: Settings, half: bool) -> list[Any]:
    """Weight decay, the L2 penalty, applies to matrices and filters but not to biases and scales."""
    rate, decay = settings.learning_rate, settings.weight_decay
    assert rate and decay is not None
    optimisers: list[Any] = []
    parts = [[p for p in module.parameters() if p.requires_grad] for module in (encoder, method)]
    if settings.optimiser == "muon":
        first_layer = next((p for p in parts[0] if p.ndim > 1), None)
        hidden = dict.fromkeys(p for part in parts for p in part if p is not first_layer and _suits_muon(p))
        parts = [[p for p in part if p not in hidden] for part in parts]
        if hidden:
            optimisers.append(Muon(list(hidden), rate, decay, torch.bfloat16 if half else torch.float32))
        rate *= ADAM_BESIDE_MUON
    method_rate = rate if settings.optimiser == "sgd" or settings.as_published else max(rate, METHOD_RATE)
    groups = [
        {"params": [p for p in part if (p.ndim > 1) == decays], "lr": lr, "weight_decay": decay * decays}
        for part, lr in zip(parts, (rate, method_rate), strict=True)
        for decays in (True, False)
    ]
    if settings.optimiser == "sgd":
        optimisers.append(torch.optim.SGD(groups, momentum=0.5))
    else:
        optimisers.append(torch.optim.AdamW(groups, fused=True))
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["peak"] = group["lr"]
    return optimisers


def schedule(optimisers: list[Any], settings: Settings, spent: float, epoch: float) -> None:
    """Set the rates for a point in the budget, from 0 to 1."""
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            if isinstance(optimiser, torch.optim.SGD):  # Koch et al.'s recipe
                group["lr"] = group["peak"] * 0.99 ** int(epoch)
                group["momentum"] = 0.5 + 0.4 * min(1, 4 * spent)
            elif not settings.as_published:
                group["lr"] = group["peak"] * min(0.01 + spent / WARM_UP, (1 - spent) / (1 - WARM_UP))


def _suits_muon(matrix: Tensor) -> bool:
    """Orthogonalising means nothing for a single row, and costs more than the rest of a step for thousands."""
    return matrix.ndim > 1 and 1 < min(len(matrix), matrix[0].numel()) <= 512
