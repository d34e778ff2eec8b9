"""Trace others' PyTorch networks into ONNX, for `lookalike.importing`."""
