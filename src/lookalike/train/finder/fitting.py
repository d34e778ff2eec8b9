"""The proposer's targets, loss and training loop."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lookalike.tasks.finding.proposals import coarse_pixels
from lookalike.train.finder.network import SIZE_RANGES, Network, cell_centres, neighbour_cosines
from lookalike.train.finder.surfaces import Pixels

logger = logging.getLogger(__name__)

_BATCH = 8
_MATRIX_RATE, _OTHER_RATE, _DECAY = 0.02, 0.006, 0.03


class Sample(NamedTuple):
    patches: Tensor
    pixels: Tensor
    cosines: Tensor
    closeness: Tensor
    """`[3, H, W]`: 1 at the centre of a thing in that range of size, and falling to 0 well inside its box."""
    boxes: Tensor
    weights: Tensor
    """`[3, H, W]`, so that a scene of three large things counts beside one of a hundred small ones."""

    @classmethod
    def of(cls, grid: Pixels, pixels: Pixels, boxes: Pixels) -> "Sample":
        """`boxes` are in the scene's pixels."""
        patches = torch.from_numpy(grid)
        truth = torch.from_numpy(boxes) * len(grid) / len(pixels)
        truth = torch.cat([truth, torch.tensor([[-9.0, -9, -8, -8]])])  # out of sight, so that there is always one
        sides = truth[:, 2:] - truth[:, :2]
        offsets = cell_centres(2 * grid.shape[0], 2 * grid.shape[1])[:, :, None] - (truth[:, :2] + sides / 2)
        near = (-0.5 * (offsets / (sides / 7).clamp(min=0.2)).square().sum(3)).clamp(min=-30).exp()
        near = near / near.amax((0, 1)).clamp(min=0.1)
        size = sides.prod(1).sqrt()
        closeness, owner = torch.stack([near * ((low <= size) & (size < high)) for low, high in SIZE_RANGES]).max(3)
        closeness = closeness * (closeness > 0.05)
        weights = torch.full_like(closeness, len(truth) ** -0.5) / torch.tensor([1.0, 2.5, 6.0])[:, None, None]
        coarse = torch.from_numpy(coarse_pixels(pixels, *grid.shape[:2]))
        return cls(
            patches.half(), coarse, neighbour_cosines(patches[None].float())[0], closeness, truth[owner], weights
        )


def loss_of(proposals: Tensor, batch: Sample) -> Tensor:
    """Quality focal loss (Li et al. 2020) towards closeness times overlap, and generalised IoU on the boxes."""
    logits, on_thing = proposals[..., 0], batch.closeness > 0
    found, true = proposals[on_thing][:, 1:], batch.boxes[on_thing]
    shared = (found[:, 2:].minimum(true[:, 2:]) - found[:, :2].maximum(true[:, :2])).clamp(min=0).prod(1)
    hull = (found[:, 2:].maximum(true[:, 2:]) - found[:, :2].minimum(true[:, :2])).prod(1)
    union = (found[:, 2:] - found[:, :2]).prod(1) + (true[:, 2:] - true[:, :2]).prod(1) - shared
    quality = batch.closeness.clone()
    quality[on_thing] *= (shared / union).detach().sqrt()
    focal = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    focal = focal * (logits.sigmoid() - quality).square()
    mass = batch.closeness * batch.weights
    misfit = 2 - shared / union - union / hull
    return (2 * (focal * batch.weights).sum() + 2 * (misfit * mass[on_thing]).sum()) / mass.sum().clamp(min=1)


def fit(network: Network, samples: Sequence[Sample], steps: int, *, rate: float = 1.0, seed: int = 0) -> None:
    """Hidden matrices take orthogonalised momentum steps (Muon; Jordan et al. 2024), and the rest take Adam's."""
    rng = np.random.default_rng(seed)
    network.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    momenta = {p: torch.zeros_like(p) for p in network.parameters() if p.ndim > 1 and p is not network.predict.weight}
    adam = torch.optim.Adam([p for p in network.parameters() if p not in momenta], betas=(0.9, 0.98))
    recent = []
    for step in range(steps):
        pace = rate * min((step + 1) / 20, 1, 1.6 * (1 - step / steps))
        chosen = [samples[index] for index in rng.integers(len(samples), size=_BATCH)]
        batch = Sample(*map(torch.stack, zip(*chosen, strict=True)))
        pixels = batch.pixels[..., rng.permutation(3)] * rng.uniform(0.75, 1.15) + rng.uniform(-20, 20)
        loss = loss_of(network(batch.patches.float(), pixels, batch.cosines), batch)
        network.zero_grad()
        loss.backward()
        adam.param_groups[0]["lr"] = _OTHER_RATE * pace
        adam.step()
        with torch.no_grad():
            for matrix, momentum in momenta.items():
                assert matrix.grad is not None
                direction = _orthogonalised(matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.1), 0.9).flatten(1))
                matrix.sub_(_MATRIX_RATE * pace * (direction.reshape(matrix.shape) + _DECAY * matrix))
        recent.append(loss.item())
        if len(recent) == 100:
            logger.info("Step %d of %d: loss %.3f", step + 1, steps, np.mean(recent))
            recent = []
    network.eval()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps, in float32: PyTorch's own Muon takes no convolutions, and its bfloat16 is slow on a CPU."""
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
