"""DINOv2 (Oquab et al. 2023): its official weights, and the ONNX graphs that are built from them without PyTorch."""

from lookalike.models.dinov2.checkpoints import BASE, PATCH, PIXEL_MEAN, PIXEL_STD, SMALL, Checkpoint
from lookalike.models.dinov2.recipe import Recipe

__all__ = ["BASE", "PATCH", "PIXEL_MEAN", "PIXEL_STD", "SMALL", "Checkpoint", "Recipe"]
