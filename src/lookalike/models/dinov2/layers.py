"""DINOv2's layers as ONNX nodes, which the vector graph and the patch graph share."""

import numpy as np
from numpy.typing import NDArray

from lookalike.models.dinov2.checkpoints import PIXEL_MEAN, PIXEL_STD, Checkpoint
from lookalike.models.graphs import Graph, ints
from lookalike.models.transformer import ALL_FLOAT, Family, Transformer
from lookalike.models.weights import Weights

_FAMILY = Family(
    block="encoder.layer.{}.",
    norms=("norm1", "norm2"),
    projections=("attention.attention.query", "attention.attention.key", "attention.attention.value"),
    attention_output="attention.output.dense",
    activation="Gelu",
    layer_scales=("layer_scale1.lambda1", "layer_scale2.lambda1"),
)


class Dinov2(Transformer):
    """Tokens are `[N, 1 + patches, width]`, with the class token first."""

    def __init__(self, graph: Graph, weights: Weights, checkpoint: Checkpoint, int8: bool) -> None:
        super().__init__(graph, weights, _FAMILY, checkpoint.float_layers if int8 else ALL_FLOAT)
        positions = weights["embeddings.position_embeddings"][0]
        side = round((len(positions) - 1) ** 0.5)
        self.class_token = weights["embeddings.cls_token"][0] + positions[:1]
        self.positions = positions[1:].reshape(side, side, self.width)

    def embed(self, cells: str, offsets: str | NDArray[np.float32]) -> str:
        """The first block's input.

        Args:
            cells: Pixels as `[N, rows, PATCH, columns, 3 * PATCH]`.
            offsets: `class_token`, and below it each patch's position.
        """
        tokens = self.embed_patches(cells, "embeddings.patch_embeddings.projection", PIXEL_MEAN, PIXEL_STD)
        return self.op("Add", self.op("Pad", tokens, ints(0, 1, 0, 0, 0, 0)), offsets)

    def final_norm(self, tokens: str) -> str:
        return self.norm(tokens, "layernorm")
