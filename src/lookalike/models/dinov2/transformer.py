"""DINOv2's layers as ONNX nodes: the one forward pass that the vector graph and the patch graph share."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from lookalike.models.dinov2.checkpoints import HEAD_WIDTH, PATCH, PIXEL_MEAN, PIXEL_STD, Checkpoint
from lookalike.models.graphs import FUSED, Graph, ints

Weights = Mapping[str, NDArray[np.float32]]
"""With the names of the official safetensors file."""

# Full 8-bit weights overflow the 16-bit sums of AVX2 without VNNI. Seven bits give every CPU the same vectors.
_LARGEST_WEIGHT = 63
_EPSILON = 1e-6


class Transformer(Graph):
    """Tokens are `[N, 1 + patches, width]`, with the class token first. Blocks count from 0."""

    def __init__(self, weights: Weights, checkpoint: Checkpoint, int8: bool) -> None:
        super().__init__()
        self.weights, self.checkpoint, self.int8 = weights, checkpoint, int8
        self.width = len(weights["layernorm.weight"])
        self.heads = self.width // HEAD_WIDTH
        self.depth = sum(name.endswith("norm1.weight") for name in weights)

        # The patch convolution is one product on raw bytes, with the pixel normalisation folded in.
        prefix = "embeddings.patch_embeddings.projection."
        kernel = weights[prefix + "weight"].transpose(2, 3, 1, 0) / np.array(PIXEL_STD)[:, None]
        self.patch_bias = weights[prefix + "bias"] - (kernel * np.array(PIXEL_MEAN)[:, None]).sum((0, 1, 2))
        self._kernel = kernel.reshape(-1, self.width) / 255

        positions = weights["embeddings.position_embeddings"][0]
        side = round((len(positions) - 1) ** 0.5)
        self.class_token = weights["embeddings.cls_token"][0] + positions[:1]
        self.positions = positions[1:].reshape(side, side, self.width)

    def embed(self, cells: str, offsets: str | NDArray[np.float32]) -> str:
        """The first block's input.

        Args:
            cells: Pixels as `[N, rows, PATCH, columns, 3 * PATCH]`.
            offsets: `class_token`, and below it each patch's position plus `patch_bias`.
        """
        cells = self.op("Reshape", self.op("Transpose", cells, perm=[0, 1, 3, 2, 4]), ints(0, -1, 3 * PATCH**2))
        tokens = self.op("MatMul", self.op("Cast", cells, to=TensorProto.FLOAT), self._kernel)
        return self.op("Add", self.op("Pad", tokens, ints(0, 1, 0, 0, 0, 0)), offsets)

    def block(self, state: str, block: int) -> str:
        return self.update(state, self.attend(*self.project(state, block)), block)

    def project(self, state: str, block: int) -> list[str]:
        """Return the queries, keys and values."""
        prefix = f"encoder.layer.{block}."
        layers = [f"{prefix}attention.attention.{part}" for part in ("query", "key", "value")]
        self.op(
            "Split", self._linear(self._norm(state, prefix + "norm1"), layers), outputs=layers, axis=-1, num_outputs=3
        )
        return layers

    def attend(self, queries: str, keys: str, values: str) -> str:
        return self.op("MultiHeadAttention", queries, keys, values, domain=FUSED, num_heads=self.heads)

    def update(self, state: str, attended: str, block: int) -> str:
        prefix = f"encoder.layer.{block}."
        state = self.op(
            "Add", state, self._linear(attended, [prefix + "attention.output.dense"], prefix + "layer_scale1")
        )
        hidden = self.op("Gelu", self._linear(self._norm(state, prefix + "norm2"), [prefix + "mlp.fc1"]), domain=FUSED)
        return self.op("Add", state, self._linear(hidden, [prefix + "mlp.fc2"], prefix + "layer_scale2"))

    def _linear(self, tokens: str, layers: list[str], layer_scale: str | None = None) -> str:
        gain = self.weights[layer_scale + ".lambda1"] if layer_scale else 1
        matrix = np.vstack([self.weights[layer + ".weight"] for layer in layers]).T * gain
        bias = np.hstack([self.weights[layer + ".bias"] for layer in layers]) * gain
        if not self.int8 or layers[0].startswith(self.checkpoint.float_layers):
            return self.op("Add", self.op("MatMul", tokens, matrix), bias)
        steps = np.maximum(np.abs(matrix).max(0), 1e-12) / _LARGEST_WEIGHT
        rounded = np.round(matrix / steps).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", tokens, rounded, steps, "", bias, domain=FUSED)

    def _norm(self, tokens: str, layer: str) -> str:
        gain, bias = self.weights[layer + ".weight"], self.weights[layer + ".bias"]
        return self.op("LayerNormalization", tokens, gain, bias, epsilon=_EPSILON)

    def final_norm(self, tokens: str) -> str:
        return self._norm(tokens, "layernorm")


def dequantised(file: Path) -> bytes:
    """An int8 graph with its products in float, for a GPU: CUDA would leave `DynamicQuantizeMatMul` to the CPU."""
    model = onnx.load(file)
    constants = {constant.name: constant for constant in model.graph.initializer}
    nodes = []
    for node in model.graph.node:
        if node.op_type != "DynamicQuantizeMatMul":
            nodes.append(node)
            continue
        tokens, matrix, steps, _, bias = node.input
        values = numpy_helper.to_array(constants[matrix]) * numpy_helper.to_array(constants.pop(steps))
        constants[matrix], product = numpy_helper.from_array(values, matrix), node.name + ".product"
        nodes.append(helper.make_node("MatMul", [tokens, matrix], [product]))
        nodes.append(helper.make_node("Add", [product, bias], node.output))
    body = helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, list(constants.values()))
    return helper.make_model(body, opset_imports=model.opset_import, ir_version=model.ir_version).SerializeToString()
