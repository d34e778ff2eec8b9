"""The pretrained recipe in PyTorch, with the parts that fine-tuning may change."""

import math
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.models.dinov2 import PIXEL_MEAN, PIXEL_STD, Recipe
from lookalike.models.transformer import HEAD_WIDTH
from lookalike.models.weights import fetch
from lookalike.train.dinov2 import LINEAR_LAYERS, Block, Dinov2, attend

_PRETRAINED_SIZE = 518


def _resized(recipe: Recipe, size: int) -> Recipe:
    """The recipe at another size, keeping the same share of its patches."""
    kept = recipe.kept_patches and math.ceil(recipe.kept_patches * (size / recipe.size) ** 2)
    return replace(recipe, size=size, kept_patches=kept)


class Adapted(nn.Module):
    """A frozen linear layer plus a learned change: of low rank (LoRA, Hu et al. 2022), or any if `rank` is 0."""

    def __init__(self, frozen: nn.Linear, rank: int, generator: torch.Generator) -> None:
        super().__init__()
        self.frozen = frozen
        inputs = frozen.in_features
        self.down = nn.Parameter(torch.randn(rank, inputs, generator=generator) / inputs**0.5) if rank else None
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank or inputs))

    def merged(self) -> Tensor:
        return self.frozen.weight + (self.up if self.down is None else self.up @ self.down)

    def forward(self, tokens: Tensor) -> Tensor:
        if self.down is None or not torch.is_grad_enabled():
            return F.linear(tokens, self.merged(), self.frozen.bias)
        # Kept apart, so that no gradient is computed for the large matrix.
        rows = tokens.flatten(0, 1)
        change = F.linear(rows, self.down)
        return self.frozen(rows).addmm_(change, self.up.T.to(change.dtype)).unflatten(0, tokens.shape[:2])


class Encoder(nn.Module):
    """Maps pictures `[N, 3, S, S]` in 0..1, of any size S, to the unit vectors that `dinov2.vector_graph` gives."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self._weights_file = fetch([recipe.checkpoint])[0]
        self.backbone = Dinov2(self._weights_file, _PRETRAINED_SIZE).requires_grad_(False)
        self._adapted: dict[tuple[int, str], Adapted] = {}

    def adapt(self, blocks: int, rank: int, generator: torch.Generator) -> None:
        """Make the linear layers of the last `blocks` blocks trainable."""
        for index, block in list(enumerate(self.backbone.blocks))[-blocks:]:
            for name in LINEAR_LAYERS:
                self._adapted[index, name] = Adapted(getattr(block, name), rank, generator)
                setattr(block, name, self._adapted[index, name])

    @torch.no_grad()
    def official_weights(self) -> dict[str, NDArray[np.float32]]:
        """The weights as they stand, under the names of the official file."""
        weights = load_file(self._weights_file)
        for (index, name), layer in self._adapted.items():
            parts = LINEAR_LAYERS[name]
            for part, matrix in zip(parts, layer.merged().chunk(len(parts)), strict=True):
                weights[f"encoder.layer.{index}.{part}.weight"] = matrix.cpu().numpy()
        return weights

    def forward(self, pictures: Tensor) -> Tensor:
        recipe, backbone = _resized(self.recipe, pictures.shape[-1]), self.backbone
        blocks = cast(list[Block], list(backbone.blocks))
        mean, deviation = (pictures.new_tensor(values).view(3, 1, 1) for values in (PIXEL_MEAN, PIXEL_STD))
        state = backbone.tokens((pictures - mean) / deviation)
        for block in blocks[: recipe.middle_block]:
            state = block(state)
        middle = backbone.norm(state)
        bias = torch.from_numpy(recipe.attention_bias()).to(state.device).expand(len(state), -1)
        for block in blocks[recipe.middle_block :]:
            queries, keys, values = block.project(state)
            centred = ((queries[:, :, :1] @ keys.mT) * HEAD_WIDTH**-0.5 + bias[:, None, None]).softmax(3)
            attention = centred.mean(1)[:, 0, 1:]
            if block is blocks[recipe.middle_block] and recipe.kept_patches:
                rows = torch.arange(len(state), device=state.device)[:, None]
                kept = F.pad(attention.topk(recipe.kept_patches).indices + 1, (1, 0))
                state, middle, bias = state[rows, kept], middle[rows, kept], bias[rows, kept]
                queries = queries.transpose(1, 2)[rows, kept].transpose(1, 2)
            state = block.update(state, torch.cat([centred @ values, attend(queries[:, :, 1:], keys, values)], 2))
        last = backbone.norm(state)
        parts = [last[:, 0], *((attention[..., None] * tokens[:, 1:]).sum(1) for tokens in (last, middle))]
        return F.normalize(torch.cat([F.normalize(part.float()) for part in parts], dim=1))
