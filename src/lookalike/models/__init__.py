"""Models: the folder format, the catalogue, and running them on ONNX Runtime."""
