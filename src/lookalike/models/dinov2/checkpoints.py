"""DINOv2's official weights."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from lookalike.errors import ModelError

PATCH = 14
DEPTH = 12
HEAD_WIDTH = 64
PIXEL_MEAN = (0.485, 0.456, 0.406)
PIXEL_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str
    sha256: str
    width: int
    float_layers: tuple[str, ...]
    """Layers that int8 would spoil, as `benchmarks/model_settings.py int8` shows."""


SMALL = Checkpoint(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    384,
    ("encoder.layer.0.mlp",),  # the source of most of the error on drawings and plain backgrounds
)
BASE = Checkpoint(
    "facebook/dinov2-base",
    "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    768,
    # A few inputs of the later two are hundreds of times the rest, which one 8-bit scale would round to zero.
    ("encoder.layer.0.mlp", "encoder.layer.8.mlp.fc2", "encoder.layer.11.mlp.fc2"),
)


def download_weights(checkpoint: Checkpoint = SMALL) -> Path:
    """Return the pinned safetensors file, fetching it once into Hugging Face's cache."""
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True
    for is_retry in (False, True):
        try:
            file = Path(
                hf_hub_download(
                    checkpoint.repository, "model.safetensors", revision=checkpoint.revision, force_download=is_retry
                )
            )
        except Exception as error:  # the client raises its own errors, its HTTP library's and the system's
            raise ModelError(
                f"{checkpoint.repository} could not be downloaded from huggingface.co ({type(error).__name__}).\n"
                "Check the connection and the free disk space, and try again. For a machine that stays offline, "
                "run lookalike once on another and copy its cache folder (set by LOOKALIKE_CACHE)."
            ) from error
        with file.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() == checkpoint.sha256:
                return file
    raise ModelError(f"The download of {checkpoint.repository} is damaged. Check any proxy, and try again.")
