"""DINOv2 (Oquab et al. 2023) in plain PyTorch, loaded from the official safetensors file."""

import math
import os

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.models.dinov2.checkpoints import PATCH
from lookalike.models.transformer import HEAD_WIDTH

LINEAR_LAYERS = {
    "qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
    "projection": ["attention.output.dense"],
    "fc1": ["mlp.fc1"],
    "fc2": ["mlp.fc2"],
}
"""What a block's layers are called in the official file."""


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-6), nn.LayerNorm(width, eps=1e-6)
        self.qkv, self.projection = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.update(tokens, attend(*self.project(tokens)))

    def project(self, tokens: Tensor) -> tuple[Tensor, ...]:
        """Queries, keys and values, each `[N, heads, tokens, HEAD_WIDTH]`."""
        joined = self.qkv(self.norm1(tokens)).reshape(tokens.shape[0], -1, 3, self.heads, HEAD_WIDTH)
        return joined.permute(2, 0, 3, 1, 4).contiguous().unbind()

    def update(self, tokens: Tensor, attended: Tensor) -> Tensor:
        tokens = tokens.addcmul(self.scale1, self.projection(attended.transpose(1, 2).flatten(2)))
        return tokens.addcmul(self.scale2, self.fc2(F.gelu(self.fc1(self.norm2(tokens)))))


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    # Written out, since the fused kernel's 16-bit backward pass takes a third of each step on a CPU.
    return ((queries * HEAD_WIDTH**-0.5) @ keys.transpose(2, 3)).softmax(3) @ values


class Dinov2(nn.Module):
    """The pretrained transformer for square pictures whose side is a multiple of 14.

    Calling it maps pictures `[N, 3, size, size]`, standardised with ImageNet's statistics, to class tokens
    `[N, width]`. For other features, run `tokens`, then `blocks` one by one, then `norm`. At another size than `size`,
    the positions are resampled in each call.
    """

    def __init__(self, weights: str | os.PathLike[str], size: int) -> None:
        super().__init__()
        official = load_file(weights)
        self.size, self.width = size, official["layernorm.weight"].shape[0]
        depth = sum(name.endswith("norm1.weight") for name in official)
        with torch.device("meta"):
            self.patches = nn.Conv2d(3, self.width, PATCH, PATCH)
            self.class_token = nn.Parameter(torch.empty(1, 1, self.width))
            self.positions = nn.Parameter(torch.empty(1, 1 + (size // PATCH) ** 2, self.width))
            self.blocks = nn.ModuleList(Block(self.width) for _ in range(depth))
            self.norm = nn.LayerNorm(self.width, eps=1e-6)
        self.load_state_dict(_renamed(official, depth, size // PATCH), assign=True)

    def tokens(self, pictures: Tensor) -> Tensor:
        """The first block's input, `[N, 1 + patches, width]`, with the class token first."""
        patches, side = self.patches(pictures).flatten(2).transpose(1, 2), int(pictures.shape[-1])
        positions = self.positions if side == self.size else _resized(self.positions, side // PATCH)
        return torch.cat([self.class_token.expand(pictures.shape[0], -1, -1), patches], dim=1) + positions

    def forward(self, pictures: Tensor) -> Tensor:
        tokens = self.tokens(pictures)
        for block in self.blocks:
            tokens = block(tokens)
        return self.norm(tokens[:, 0])

    def train_only_last(self, blocks: int) -> None:
        """Freeze everything below the last `blocks` blocks."""
        self.requires_grad_(False)
        for module in (*list(self.blocks)[len(self.blocks) - blocks :], self.norm):
            module.requires_grad_(True)


def _renamed(official: dict[str, Tensor], depth: int, grid: int) -> dict[str, Tensor]:
    state = {
        "class_token": official["embeddings.cls_token"],
        "positions": _resized(official["embeddings.position_embeddings"], grid),
    }
    modules = {"patches": ["embeddings.patch_embeddings.projection"], "norm": ["layernorm"]}
    for index in range(depth):
        ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
        modules |= {f"{ours}.{name}": [f"{theirs}.{part}" for part in parts] for name, parts in LINEAR_LAYERS.items()}
        for half in "12":
            modules[f"{ours}.norm{half}"] = [f"{theirs}.norm{half}"]
            state[f"{ours}.scale{half}"] = official[f"{theirs}.layer_scale{half}.lambda1"]
    for name, parts in modules.items():
        for kind in ("weight", "bias"):
            state[f"{name}.{kind}"] = torch.cat([official[f"{part}.{kind}"] for part in parts])
    return state


def _resized(positions: Tensor, grid: int) -> Tensor:
    side = math.isqrt(positions.shape[1] - 1)
    square = positions[:, 1:].reshape(1, side, side, -1).permute(0, 3, 1, 2)
    square = F.interpolate(square, size=(grid, grid), mode="bicubic", align_corners=False)
    return torch.cat([positions[:, :1], square.flatten(2).transpose(1, 2)], dim=1)
