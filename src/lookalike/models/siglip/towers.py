"""SigLIP 2's two towers as ONNX nodes."""

from pathlib import Path

import numpy as np
from onnx import TensorProto

from lookalike.models.graphs import Graph, ints
from lookalike.models.siglip import PATCH, SIZE, TOKENS, WIDTH
from lookalike.models.transformer import ALL_FLOAT, Family, Transformer
from lookalike.models.weights import read_weights

_FAMILY = Family(
    block="encoder.layers.{}.",
    norms=("layer_norm1", "layer_norm2"),
    projections=("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    attention_output="self_attn.out_proj",
    activation="FastGelu",
    has_outlier_tokens=True,
)
_HALF = (0.5, 0.5, 0.5)


def picture_vector(graph: Graph, file: Path, pixels: str, int8: bool) -> str:
    """Add the nodes from `pixels` `[N, SIZE, SIZE, 3]` to a unit vector `[N, WIDTH]`."""
    weights, op, side = read_weights(file, "vision_model."), graph.op, SIZE // PATCH
    tower = Transformer(graph, weights, _FAMILY, ("head",) if int8 else ALL_FLOAT)
    cells = op("Reshape", pixels, ints(0, side, PATCH, side, 3 * PATCH))
    state = tower.embed_patches(cells, "embeddings.patch_embedding", _HALF, _HALF)
    state = op("Add", state, weights["embeddings.position_embedding.weight"])
    for block in range(tower.depth):
        state = tower.block(state, block)
    pooled = tower.linear(_attention_pooled(tower, tower.norm(state, "post_layernorm")), "head.attention.out_proj")
    return graph.unit(op("Flatten", op("Add", pooled, tower.mlp(tower.norm(pooled, "head.layernorm"), "head.mlp"))))


def _attention_pooled(tower: Transformer, tokens: str) -> str:
    """One learned query attends to the tokens. Being constant, it is folded into the keys' matrix, and the values'
    matrix is applied after the pooling, so that no token needs either."""
    weights, op, heads = tower.weights, tower.op, tower.heads
    to_query, to_keys, to_values = np.split(weights["head.attention.in_proj_weight"], 3)
    query_bias, _, value_bias = np.split(weights["head.attention.in_proj_bias"], 3)  # softmax ignores the keys' bias
    query = (to_query @ weights["head.probe"].ravel() + query_bias).reshape(heads, -1)
    to_logits = np.einsum("hd,hdw->wh", query, to_keys.reshape(heads, -1, WIDTH)) / query.shape[1] ** 0.5
    attention = op("Softmax", op("Transpose", op("MatMul", tokens, to_logits), perm=[0, 2, 1]), axis=-1)
    by_head = op("Unsqueeze", op("MatMul", attention, tokens), ints(2))
    values = op("MatMul", by_head, to_values.reshape(heads, -1, WIDTH).transpose(0, 2, 1))
    return op("Add", op("Reshape", values, ints(0, 1, WIDTH)), value_bias)


def build_text_encoder(file: Path) -> bytes:
    """Serialise a graph from "tokens" `[1, TOKENS]` to a unit "vector" `[1, WIDTH]`."""
    weights, graph = read_weights(file, "text_model."), Graph()
    # The table of 256,000 tokens is nine tenths of the tower, so it is kept in int8 too. It is rounded in place.
    table, op = weights.pop("embeddings.token_embedding.weight"), graph.op
    steps = np.maximum(np.maximum(table.max(1), -table.min(1)), 1e-12)[:, None] / 127
    rounded = np.round(np.divide(table, steps, out=table), out=table).astype(np.int8)
    del table
    state = op("Mul", op("Cast", op("Gather", rounded, "tokens"), to=TensorProto.FLOAT), op("Gather", steps, "tokens"))
    state = op("Add", state, weights["embeddings.position_embedding.weight"])
    tower = Transformer(graph, weights, _FAMILY, ("head",))
    for block in range(tower.depth):
        state = tower.block(state, block)
    last = tower.linear(tower.norm(graph.tokens(state, TOKENS - 1), "final_layer_norm"), "head")
    op("Identity", graph.unit(op("Flatten", last)), outputs=["vector"])
    return graph.serialise("siglip2-text", [1, TOKENS], {"vector": [1, WIDTH]}, ("tokens", TensorProto.INT64))
