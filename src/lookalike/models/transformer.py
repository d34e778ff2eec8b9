"""A pre-norm transformer's layers as ONNX nodes, in float or with int8 products. DINOv2 and SigLIP share them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from lookalike.models.graphs import FUSED, Graph, ints
from lookalike.models.weights import Weights

ALL_FLOAT = ("",)
HEAD_WIDTH = 64
# Full 8-bit weights overflow the 16-bit sums of AVX2 without VNNI. Seven bits give every CPU the same vectors.
_LARGEST_WEIGHT = 63
_EPSILON = 1e-6


@dataclass(frozen=True)
class Family:
    """How a family of checkpoints names a block's layers, and where its blocks differ."""

    block: str
    """The start of each name, with `{}` for the block's number."""
    norms: tuple[str, str]
    projections: tuple[str, str, str]
    """Of the queries, the keys and the values."""
    attention_output: str
    activation: str
    layer_scales: tuple[str, str] | tuple[None, None] = (None, None)
    has_outlier_tokens: bool = False
    """A few tokens are hundreds of times the rest inside the MLP, so each token needs an int8 scale of its own."""


class Transformer:
    """Adds nodes to a graph. Tokens are `[N, tokens, width]`, and blocks count from 0.

    Args:
        graph: It may hold other networks too.
        weights: The official ones, or tuned ones under the same names.
        family: How to read them.
        float_layers: The starts of the names of the layers that are not quantised, or `ALL_FLOAT`.
    """

    def __init__(self, graph: Graph, weights: Weights, family: Family, float_layers: tuple[str, ...]) -> None:
        self.graph, self.op, self.weights = graph, graph.op, weights
        self._family, self._float_layers = family, float_layers
        self.width = len(weights[f"{family.block.format(0)}{family.norms[0]}.weight"])
        self.heads = self.width // HEAD_WIDTH
        self.depth = sum(name.endswith(f"{family.norms[0]}.weight") for name in weights)

    def embed_patches(self, cells: str, layer: str, mean: Sequence[float], deviation: Sequence[float]) -> str:
        """The patch convolution, as one product on raw bytes with the pixel normalisation folded in.

        Args:
            cells: Pixels as `[N, rows, patch, columns, 3 * patch]`.
            layer: The convolution's name.
            mean: For each channel, of pixels from 0 to 1.
            deviation: Likewise.
        """
        kernel = self.weights[f"{layer}.weight"].transpose(2, 3, 1, 0) / np.array(deviation)[:, None]
        bias = self.weights[f"{layer}.bias"] - (kernel * np.array(mean)[:, None]).sum((0, 1, 2))
        matrix = kernel.reshape(-1, self.width) / 255
        cells = self.op("Reshape", self.op("Transpose", cells, perm=[0, 1, 3, 2, 4]), ints(0, -1, len(matrix)))
        return self.op("Add", self.op("MatMul", self.op("Cast", cells, to=TensorProto.FLOAT), matrix), bias)

    def block(self, state: str, block: int) -> str:
        return self.feed_forward(self.add_attention(state, self.attend(*self.project(state, block)), block), block)

    def project(self, state: str, block: int) -> list[str]:
        """Return the queries, keys and values."""
        prefix = self._family.block.format(block)
        layers = [prefix + name for name in self._family.projections]
        joined = self.linear(self.norm(state, prefix + self._family.norms[0]), *layers)
        parts = [f"{joined}.{part}" for part in ("queries", "keys", "values")]
        self.op("Split", joined, outputs=parts, axis=-1, num_outputs=3)
        return parts

    def attend(self, queries: str, keys: str, values: str) -> str:
        return self.op("MultiHeadAttention", queries, keys, values, domain=FUSED, num_heads=self.heads)

    def add_attention(self, state: str, attended: str, block: int) -> str:
        layer = self._family.block.format(block) + self._family.attention_output
        return self.op("Add", state, self.linear(attended, layer, gain=self._layer_scale(block, 0)))

    def feed_forward(self, state: str, block: int) -> str:
        prefix = self._family.block.format(block)
        normed = self.norm(state, prefix + self._family.norms[1])
        return self.op("Add", state, self.mlp(normed, prefix + "mlp", self._layer_scale(block, 1)))

    def mlp(self, tokens: str, layer: str, gain: NDArray[np.float32] | int = 1) -> str:
        hidden = self.op(self._family.activation, self.linear(tokens, f"{layer}.fc1"), domain=FUSED)
        return self.linear(hidden, f"{layer}.fc2", gain=gain, scale_each_token=self._family.has_outlier_tokens)

    def linear(
        self, tokens: str, *layers: str, gain: NDArray[np.float32] | int = 1, scale_each_token: bool = False
    ) -> str:
        """Several layers on the same input become one product."""
        matrix = np.vstack([self.weights[layer + ".weight"] for layer in layers]).T * gain
        bias = np.hstack([self.weights[layer + ".bias"] for layer in layers]) * gain
        if layers[0].startswith(self._float_layers):
            return self.op("Add", self.op("MatMul", tokens, matrix), bias)
        steps = np.maximum(np.abs(matrix).max(0), 1e-12) / _LARGEST_WEIGHT
        rounded = np.round(matrix / steps).astype(np.int8)
        if not scale_each_token:
            return self.op("DynamicQuantizeMatMul", tokens, rounded, steps, "", bias, domain=FUSED)
        peaks = self.op("Max", self.op("ReduceMax", tokens, ints(-1)), np.array(1.0))
        scaled = self.op("Mul", tokens, self.op("Reciprocal", peaks))
        product = self.op("DynamicQuantizeMatMul", scaled, rounded, steps, "", 0 * bias, domain=FUSED)
        return self.op("Add", self.op("Mul", product, peaks), bias)

    def norm(self, tokens: str, layer: str) -> str:
        gain, bias = self.weights[layer + ".weight"], self.weights[layer + ".bias"]
        return self.op("LayerNormalization", tokens, gain, bias, epsilon=_EPSILON)

    def _layer_scale(self, block: int, half: int) -> NDArray[np.float32] | int:
        name = self._family.layer_scales[half]
        return self.weights[self._family.block.format(block) + name] if name else 1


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
