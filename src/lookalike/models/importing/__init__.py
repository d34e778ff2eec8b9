"""From another's network in ONNX to a model folder. `lookalike.importing` is the way in."""
