"""DINOv2 (Oquab et al. 2023) in plain PyTorch, loaded from the official safetensors file."""

import math
import os

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)
PATCH = 14
HEAD_WIDTH = 64


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-6), nn.LayerNorm(width, eps=1e-6)
        self.qkv, self.projection = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        joined = self.qkv(self.norm1(tokens)).reshape(tokens.shape[0], -1, 3, self.heads, HEAD_WIDTH)
        queries, keys, values = joined.permute(2, 0, 3, 1, 4).unbind()
        attended = F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
        tokens = tokens + self.scale1 * self.projection(attended)
        return tokens + self.scale2 * self.fc2(F.gelu(self.fc1(self.norm2(tokens))))


class Dinov2(nn.Module):
    """The pretrained transformer for pictures of one size, a multiple of 14.

    Calling it maps pictures `[N, 3, size, size]`, standardised with `MEAN` and `DEVIATION`, to class tokens
    `[N, width]`. For other features, run `tokens`, then `blocks` one by one, then `norm`.
    """

    def __init__(self, weights: str | os.PathLike[str], size: int) -> None:
        super().__init__()
        official = load_file(weights)
        self.width = official["layernorm.weight"].shape[0]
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
        patches = self.patches(pictures).flatten(2).transpose(1, 2)
        return torch.cat([self.class_token.expand(pictures.shape[0], -1, -1), patches], dim=1) + self.positions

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
        modules[f"{ours}.qkv"] = [f"{theirs}.attention.attention.{part}" for part in ("query", "key", "value")]
        modules[f"{ours}.projection"] = [f"{theirs}.attention.output.dense"]
        for half in "12":
            modules[f"{ours}.norm{half}"] = [f"{theirs}.norm{half}"]
            modules[f"{ours}.fc{half}"] = [f"{theirs}.mlp.fc{half}"]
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
