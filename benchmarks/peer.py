"""What a user would write today: DINOv2-small's class token from transformers, in float32, in batches of 8.

As a script, it prints which of the later pictures is most like the first.
"""

import functools
import sys

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, SiglipVisionModel

MODEL = AutoModel.from_pretrained("facebook/dinov2-small", revision="ed25f3a31f01632728cabb09d1542f84ab7b0056").eval()


def _pixels(file: object) -> np.ndarray:
    """The model card's preprocessing: the shorter side to 256, then the central 224."""
    image = Image.open(file).convert("RGB")
    size = np.array(image.size) * 256 // min(image.size)
    corner = (size - 224) // 2
    cropped = image.resize(tuple(size), Image.Resampling.BICUBIC).crop((*corner, *corner + 224))
    return (np.asarray(cropped, np.float32) / 255 - np.float32([0.485, 0.456, 0.406])) / np.float32(
        [0.229, 0.224, 0.225]
    )


@torch.inference_mode()
def embed(files: list) -> np.ndarray:
    batches = (np.stack([_pixels(file) for file in files[start : start + 8]]) for start in range(0, len(files), 8))
    tokens = [MODEL(torch.from_numpy(batch).permute(0, 3, 1, 2)).pooler_output for batch in batches]
    return torch.nn.functional.normalize(torch.cat(tokens)).numpy()


@functools.cache
def _siglip() -> torch.nn.Module:
    revision = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
    return SiglipVisionModel.from_pretrained("google/siglip2-base-patch16-224", revision=revision).eval()


@torch.inference_mode()
def embed_with_siglip(files: list) -> np.ndarray:
    pixels = np.float32([Image.open(file).convert("RGB").resize((224, 224)) for file in files]) / 127.5 - 1
    batches = torch.from_numpy(pixels).permute(0, 3, 1, 2).split(8)
    return torch.cat([_siglip()(batch).pooler_output for batch in batches]).numpy()


if __name__ == "__main__":
    vectors = embed(sys.argv[1:])
    print((vectors[1:] @ vectors[0]).argmax())
