"""Build DINOv2's ONNX graph straight from its weights, with no PyTorch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from lookalike.models.dinov2 import HEAD_WIDTH, PATCH, PIXEL_MEAN, PIXEL_STD, Recipe

Weights = Mapping[str, NDArray[np.float32]]

_FUSED = "com.microsoft"
# Full 8-bit weights overflow the 16-bit sums of AVX2 without VNNI. Seven bits give every CPU the same vectors.
_LARGEST_WEIGHT = 63
_EPSILON = 1e-6


def build_encoder(
    weights: Weights,
    recipe: Recipe,
    *,
    int8: bool = True,
    projection: tuple[NDArray[np.float32], NDArray[np.float32]] | None = None,
) -> bytes:
    """Serialise an encoder from "pixels" `[N, S, S, 3]` to a unit "vector" `[N, D]` and "patches" `[N, G, G, W]`.

    `weights` has the names of the official safetensors file. `projection` is an optional matrix `[D, E]` and
    bias `[E]`, applied to the unit vector before it is normalised again.
    """
    graph = _Encoder(weights, recipe, int8)
    vector, patches = graph.run("pixels")
    if projection is not None:
        vector = graph.unit(graph.op("Add", graph.op("MatMul", vector, projection[0]), projection[1]))
    graph.op("Identity", vector, outputs=["vector"])
    graph.op("Reshape", patches, _ints(0, recipe.grid, recipe.grid, graph.width), outputs=["patches"])
    dimension = 3 * graph.width if projection is None else len(projection[1])
    body = helper.make_graph(
        graph.nodes,
        "dinov2",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["N", recipe.size, recipe.size, 3])],
        [
            helper.make_tensor_value_info("vector", TensorProto.FLOAT, ["N", dimension]),
            helper.make_tensor_value_info("patches", TensorProto.FLOAT, ["N", recipe.grid, recipe.grid, graph.width]),
        ],
        graph.constants,
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
    return helper.make_model(body, opset_imports=opsets, ir_version=9).SerializeToString()


def _ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)


class _Nodes:
    """Collects nodes, so that a graph can be written as nested calls. Arrays become constants."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], outputs: Sequence[str] = (), **attributes: Any) -> str:
        outputs = outputs or [f"{kind}{len(self.nodes)}"]
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, outputs, name=outputs[0], **attributes))
        return outputs[0]

    def unit(self, vectors: str) -> str:
        return self.op("LpNormalization", vectors, axis=-1, p=2)

    def tokens(self, sequence: str, start: int, stop: int = 2**31, axis: int = 1) -> str:
        return self.op("Slice", sequence, _ints(start), _ints(stop), _ints(axis))

    def _constant(self, value: NDArray[Any]) -> str:
        value = np.ascontiguousarray(value, np.float32 if value.dtype.kind == "f" else None)
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name


class _Encoder(_Nodes):
    def __init__(self, weights: Weights, recipe: Recipe, int8: bool) -> None:
        super().__init__()
        self.weights, self.recipe, self.int8 = weights, recipe, int8
        self.width = len(weights["layernorm.weight"])
        self.heads = self.width // HEAD_WIDTH
        self.depth = sum(name.endswith("norm1.weight") for name in weights)

    def run(self, pixels: str) -> tuple[str, str]:
        """Return the vector and the middle block's patches."""
        recipe = self.recipe
        state = self._embed(pixels)
        for block in range(recipe.middle_block):
            state = self._update(state, self._attend(*self._project(state, block)), block)
        middle = self._final_norm(state)
        patches = self.tokens(middle, 1)
        bias: str | NDArray[np.float32] = recipe.attention_bias()
        for block in range(recipe.middle_block, self.depth):
            queries, keys, values = self._project(state, block)
            class_token, attention = self._centred_class_token(queries, keys, values, bias)
            if block == recipe.middle_block and recipe.kept_patches:
                kept = self._most_attended(attention)
                state, queries, middle = (self.op("GatherND", t, kept, batch_dims=1) for t in (state, queries, middle))
                bias = self.op("Transpose", self.op("Gather", bias, kept), perm=[0, 2, 1])
            attended = self.tokens(self._attend(queries, keys, values), 1)
            state = self._update(state, self.op("Concat", class_token, attended, axis=1), block)
        last = self._final_norm(state)
        parts = [self.op("MatMul", attention, self.tokens(tokens, 1)) for tokens in (last, middle)]
        joined = self.op("Concat", *map(self.unit, [self.tokens(last, 0, 1), *parts]), axis=-1)
        return self.unit(self.op("Flatten", joined)), patches

    def _embed(self, pixels: str) -> str:
        """The patch convolution, as one product on raw bytes with the pixel normalisation folded in."""
        grid, prefix = self.recipe.grid, "embeddings.patch_embeddings.projection."
        kernel = self.weights[prefix + "weight"].transpose(2, 3, 1, 0) / np.array(PIXEL_STD)[:, None]
        bias = self.weights[prefix + "bias"] - (kernel * np.array(PIXEL_MEAN)[:, None]).sum((0, 1, 2))
        cells = self.op("Reshape", pixels, _ints(0, grid, PATCH, grid, PATCH * 3))
        cells = self.op("Reshape", self.op("Transpose", cells, perm=[0, 1, 3, 2, 4]), _ints(0, grid * grid, -1))
        tokens = self.op("MatMul", self.op("Cast", cells, to=TensorProto.FLOAT), kernel.reshape(-1, self.width) / 255)
        with_class_slot = self.op("Pad", tokens, _ints(0, 1, 0, 0, 0, 0))
        positions = self.weights["embeddings.position_embeddings"][0]
        class_token = self.weights["embeddings.cls_token"][0] + positions[:1]
        return self.op("Add", with_class_slot, np.vstack([class_token, _resized(positions[1:], grid) + bias]))

    def _project(self, state: str, block: int) -> list[str]:
        """Return the queries, keys and values."""
        prefix = f"encoder.layer.{block}."
        layers = [f"{prefix}attention.attention.{part}" for part in ("query", "key", "value")]
        self.op(
            "Split", self._linear(self._norm(state, prefix + "norm1"), layers), outputs=layers, axis=-1, num_outputs=3
        )
        return layers

    def _attend(self, queries: str, keys: str, values: str) -> str:
        return self.op("MultiHeadAttention", queries, keys, values, domain=_FUSED, num_heads=self.heads)

    def _update(self, state: str, attended: str, block: int) -> str:
        prefix = f"encoder.layer.{block}."
        state = self.op(
            "Add", state, self._linear(attended, [prefix + "attention.output.dense"], prefix + "layer_scale1")
        )
        hidden = self.op("Gelu", self._linear(self._norm(state, prefix + "norm2"), [prefix + "mlp.fc1"]), domain=_FUSED)
        return self.op("Add", state, self._linear(hidden, [prefix + "mlp.fc2"], prefix + "layer_scale2"))

    def _centred_class_token(self, queries: str, keys: str, values: str, bias: str | NDArray[Any]) -> tuple[str, str]:
        """Attend for the class token alone, since a bias would take the whole block off the fused fast path.

        Returns its output and its attention to the patches, `[N, 1, patches]`, averaged over the heads.
        """
        # Masks stand in for splitting the heads, which would transpose every key and value.
        own_columns = np.repeat(np.eye(self.heads), HEAD_WIDTH, axis=1)
        by_head = self.op("Mul", self.tokens(queries, 0, 1), own_columns * HEAD_WIDTH**-0.5)
        logits = self.op("FusedMatMul", by_head, keys, domain=_FUSED, transB=1)
        attention = self.op("Softmax", self.op("Add", logits, bias), axis=-1)
        output = self.op("ReduceSum", self.op("Mul", self.op("MatMul", attention, values), own_columns), _ints(1))
        return output, self.tokens(self.op("ReduceMean", attention, _ints(1)), 1, axis=2)

    def _most_attended(self, attention: str) -> str:
        """`[N, 1 + kept, 1]` token positions: the class token's, then those of the patches that it looks at most."""
        self.op("TopK", attention, _ints(self.recipe.kept_patches or 0), outputs=["kept_attention", "kept_patches"])
        positions = self.op("Pad", self.op("Add", "kept_patches", _ints(1)), _ints(0, 0, 1, 0, 0, 0))
        return self.op("Transpose", positions, perm=[0, 2, 1])

    def _linear(self, tokens: str, layers: list[str], layer_scale: str | None = None) -> str:
        gain = self.weights[layer_scale + ".lambda1"] if layer_scale else 1
        matrix = np.vstack([self.weights[layer + ".weight"] for layer in layers]).T * gain
        bias = np.hstack([self.weights[layer + ".bias"] for layer in layers]) * gain
        if not self.int8 or layers[0].startswith(self.recipe.checkpoint.float_layers):
            return self.op("Add", self.op("MatMul", tokens, matrix), bias)
        steps = np.maximum(np.abs(matrix).max(0), 1e-12) / _LARGEST_WEIGHT
        rounded = np.round(matrix / steps).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", tokens, rounded, steps, "", bias, domain=_FUSED)

    def _norm(self, tokens: str, layer: str) -> str:
        gain, bias = self.weights[layer + ".weight"], self.weights[layer + ".bias"]
        return self.op("LayerNormalization", tokens, gain, bias, epsilon=_EPSILON)

    def _final_norm(self, tokens: str) -> str:
        return self._norm(tokens, "layernorm")


def _resized(positions: NDArray[np.float32], grid: int) -> NDArray[np.float32]:
    """Resample the position grid bicubically without smoothing, exactly as the reference code does."""
    side = round(len(positions) ** 0.5)
    centres = (np.arange(grid) + 0.5) * side / grid - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    gap, a = np.abs(centres[:, None] - taps), -0.75
    cubic = np.where(gap <= 1, ((a + 2) * gap - a - 3) * gap**2 + 1, a * (((gap - 5) * gap + 8) * gap - 4))
    matrix = np.zeros((grid, side), np.float32)
    np.add.at(matrix, (np.arange(grid)[:, None], taps.clip(0, side - 1).astype(int)), cubic)
    square = positions.reshape(side, side, -1)
    return np.einsum("ai,bj,ijw->abw", matrix, matrix, square, optimize=True).reshape(grid * grid, -1)
