"""DINOv2's official weights."""

from dataclasses import dataclass

from lookalike.models.weights import Pinned

PATCH = 14
DEPTH = 12
PIXEL_MEAN = (0.485, 0.456, 0.406)
PIXEL_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Checkpoint(Pinned):
    width: int
    float_layers: tuple[str, ...]
    """Layers that int8 would spoil, as `benchmarks/model_settings.py int8` shows."""


SMALL = Checkpoint(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "model.safetensors",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    size=88_249_960,
    width=384,
    float_layers=("encoder.layer.0.mlp",),  # the source of most of the error on drawings and plain backgrounds
)
BASE = Checkpoint(
    "facebook/dinov2-base",
    "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "model.safetensors",
    "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    size=346_345_912,
    width=768,
    # A few inputs of the later two are hundreds of times the rest, which one 8-bit scale would round to zero.
    float_layers=("encoder.layer.0.mlp", "encoder.layer.8.mlp.fc2", "encoder.layer.11.mlp.fc2"),
)
