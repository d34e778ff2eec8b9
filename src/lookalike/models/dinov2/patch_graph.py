"""The graph that gives patch features, for a picture of any size and proportion."""

from collections.abc import Sequence

import numpy as np

from lookalike.models.dinov2.checkpoints import PATCH, Checkpoint
from lookalike.models.dinov2.layers import Dinov2
from lookalike.models.graphs import Graph, ints
from lookalike.models.weights import Weights


def build_patch_encoder(weights: Weights, checkpoint: Checkpoint, blocks: Sequence[int], int8: bool) -> bytes:
    """Serialise a graph from "pixels" `[1, H, W, 3]` to "patches" `[1, H / 14, W / 14, D]` and "class_token" `[1, D]`.

    Args:
        weights: The official ones, or tuned ones under the same names.
        checkpoint: The one that `weights` come from.
        blocks: Counted from 1. Their outputs, each through the final layer norm, are joined in this order.
        int8: Whether to quantise, for a CPU.
    """
    graph = Graph()
    network = Dinov2(graph, weights, checkpoint, int8)
    grid = graph.op("Div", graph.op("Shape", "pixels", start=1, end=3), ints(PATCH))
    rows, columns = graph.tokens(grid, 0, 1, axis=0), graph.tokens(grid, 1, axis=0)
    cells = graph.op("Reshape", "pixels", graph.op("Concat", ints(1), rows, ints(PATCH), columns, ints(-1), axis=0))
    state = network.embed(cells, graph.op("Concat", network.class_token, _positions(network, rows, columns), axis=0))
    chosen = []
    for block in range(max(blocks)):
        state = network.block(state, block)
        if block + 1 in blocks:
            chosen.append(network.final_norm(state))
    tokens, width = graph.op("Concat", *chosen, axis=-1), len(blocks) * network.width
    shape = graph.op("Concat", ints(1), grid, ints(width), axis=0)
    graph.op("Reshape", graph.tokens(tokens, 1), shape, outputs=["patches"])
    graph.op("Flatten", graph.tokens(tokens, 0, 1), outputs=["class_token"])
    return graph.serialise(
        "dinov2-patches", [1, "H", "W", 3], {"patches": [1, "rows", "columns", width], "class_token": [1, width]}
    )


def _positions(network: Dinov2, rows: str, columns: str) -> str:
    """The position grid, resampled bicubically. Resizing an identity and multiplying is far quicker than `Resize`."""
    op, side = network.op, len(network.positions)
    down, across = (
        op("Resize", np.eye(side), "", "", op("Concat", length, ints(side), axis=0), mode="cubic")
        for length in (rows, columns)
    )
    by_row = op("MatMul", down, network.positions.reshape(side, -1))
    by_patch = op("MatMul", across, op("Reshape", by_row, ints(-1, side, network.width)))
    return op("Reshape", by_patch, ints(-1, network.width))
