"""Models: the folder format, the catalogue, and running them on ONNX Runtime."""

from lookalike.models.model import Model

__all__ = ["Model"]
