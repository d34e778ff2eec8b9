"""A gallery or an inspector as one ONNX file, from a picture's pixels to the decision."""

from lookalike.export.document import ExportError
from lookalike.export.exporting import Export, export_onnx, to_onnx

__all__ = ["Export", "ExportError", "export_onnx", "to_onnx"]
