"""The graph that gives patch features, for a picture of any size and proportion."""

from collections.abc import Sequence

import numpy as np

from lookalike.models.dinov2.checkpoints import PATCH, Checkpoint
from lookalike.models.dinov2.transformer import Transformer, Weights
from lookalike.models.graphs import ints


def build_patch_encoder(weights: Weights, checkpoint: Checkpoint, blocks: Sequence[int], int8: bool) -> bytes:
    """Serialise a graph from "pixels" `[1, H, W, 3]` to "patches" `[1, H / 14, W / 14, D]` and "class_token" `[1, D]`.

    Args:
        weights: The official ones, or tuned ones under the same names.
        checkpoint: The one that `weights` come from.
        blocks: Counted from 1. Their outputs, each through the final layer norm, are joined in this order.
        int8: Whether to quantise, for a CPU.
    """
    graph = Transformer(weights, checkpoint, int8)
    grid = graph.op("Div", graph.op("Shape", "pixels", start=1, end=3), ints(PATCH))
    rows, columns = graph.tokens(grid, 0, 1, axis=0), graph.tokens(grid, 1, axis=0)
    cells = graph.op("Reshape", "pixels", graph.op("Concat", ints(1), rows, ints(PATCH), columns, ints(-1), axis=0))
    state = graph.embed(cells, graph.op("Concat", graph.class_token, _positions(graph, rows, columns), axis=0))
    chosen = []
    for block in range(max(blocks)):
        state = graph.block(state, block)
        if block + 1 in blocks:
            chosen.append(graph.final_norm(state))
    tokens, width = graph.op("Concat", *chosen, axis=-1), len(blocks) * graph.width
    shape = graph.op("Concat", ints(1), grid, ints(width), axis=0)
    graph.op("Reshape", graph.tokens(tokens, 1), shape, outputs=["patches"])
    graph.op("Flatten", graph.tokens(tokens, 0, 1), outputs=["class_token"])
    return graph.serialise(
        "dinov2-patches", [1, "H", "W", 3], {"patches": [1, "rows", "columns", width], "class_token": [1, width]}
    )


def _positions(graph: Transformer, rows: str, columns: str) -> str:
    """The position grid, resampled bicubically. Resizing an identity and multiplying is far quicker than `Resize`."""
    side = len(graph.positions)
    down, across = (
        graph.op("Resize", np.eye(side), "", "", graph.op("Concat", length, ints(side), axis=0), mode="cubic")
        for length in (rows, columns)
    )
    # Each row of the two matrices sums to 1, so the bias passes through them unchanged.
    by_row = graph.op("MatMul", down, (graph.positions + graph.patch_bias).reshape(side, -1))
    by_patch = graph.op("MatMul", across, graph.op("Reshape", by_row, ints(-1, side, graph.width)))
    return graph.op("Reshape", by_patch, ints(-1, graph.width))
