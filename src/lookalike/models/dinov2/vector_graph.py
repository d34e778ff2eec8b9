"""The nodes that give a picture's vector, by a `Recipe`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike.models.dinov2.checkpoints import PATCH
from lookalike.models.dinov2.layers import Dinov2
from lookalike.models.dinov2.recipe import Recipe
from lookalike.models.graphs import FUSED, Graph, ints
from lookalike.models.transformer import HEAD_WIDTH
from lookalike.models.weights import Weights


class VectorReader(Dinov2):
    def __init__(self, graph: Graph, weights: Weights, recipe: Recipe, int8: bool) -> None:
        super().__init__(graph, weights, recipe.checkpoint, int8)
        self.recipe, self.tokens, self.unit = recipe, graph.tokens, graph.unit

    def run(self, pixels: str) -> tuple[str, str]:
        """From `[N, S, S, 3]`, return the unit vector `[N, D]` and the middle block's patches `[N, G, G, W]`."""
        recipe = self.recipe
        cells = self.op("Reshape", pixels, ints(0, recipe.grid, PATCH, recipe.grid, PATCH * 3))
        offsets = np.vstack([self.class_token, _resized(self.positions, recipe.grid)])
        state = self.embed(cells, offsets)
        for block in range(recipe.middle_block):
            state = self.block(state, block)
        middle = self.final_norm(state)
        patches = self.op("Reshape", self.tokens(middle, 1), ints(0, recipe.grid, recipe.grid, self.width))
        bias: str | NDArray[np.float32] = recipe.attention_bias()
        for block in range(recipe.middle_block, self.depth):
            queries, keys, values = self.project(state, block)
            class_token, attention = self._centred_class_token(queries, keys, values, bias)
            if block == recipe.middle_block and recipe.kept_patches:
                kept = self._most_attended(attention)
                state, queries, middle = (self.op("GatherND", t, kept, batch_dims=1) for t in (state, queries, middle))
                bias = self.op("Transpose", self.op("Gather", bias, kept), perm=[0, 2, 1])
            attended = self.tokens(self.attend(queries, keys, values), 1)
            state = self.add_attention(state, self.op("Concat", class_token, attended, axis=1), block)
            state = self.feed_forward(state, block)
        last = self.final_norm(state)
        parts = [self.op("MatMul", attention, self.tokens(tokens, 1)) for tokens in (last, middle)]
        joined = self.op("Concat", *map(self.unit, [self.tokens(last, 0, 1), *parts]), axis=-1)
        return self.unit(self.op("Flatten", joined)), patches

    def _centred_class_token(self, queries: str, keys: str, values: str, bias: str | NDArray[Any]) -> tuple[str, str]:
        """Attend for the class token alone, since a bias would take the whole block off the fused fast path.

        Returns its output and its attention to the patches, `[N, 1, patches]`, averaged over the heads.
        """
        # Masks stand in for splitting the heads, which would transpose every key and value.
        own_columns = np.repeat(np.eye(self.heads), HEAD_WIDTH, axis=1)
        by_head = self.op("Mul", self.tokens(queries, 0, 1), own_columns * HEAD_WIDTH**-0.5)
        logits = self.op("FusedMatMul", by_head, keys, domain=FUSED, transB=1)
        attention = self.op("Softmax", self.op("Add", logits, bias), axis=-1)
        output = self.op("ReduceSum", self.op("Mul", self.op("MatMul", attention, values), own_columns), ints(1))
        return output, self.tokens(self.op("ReduceMean", attention, ints(1)), 1, axis=2)

    def _most_attended(self, attention: str) -> str:
        """`[N, 1 + kept, 1]` token positions: the class token's, then those of the patches that it looks at most."""
        self.op("TopK", attention, ints(self.recipe.kept_patches or 0), outputs=["kept_attention", "kept_patches"])
        positions = self.op("Pad", self.op("Add", "kept_patches", ints(1)), ints(0, 0, 1, 0, 0, 0))
        return self.op("Transpose", positions, perm=[0, 2, 1])


def _resized(positions: NDArray[np.float32], grid: int) -> NDArray[np.float32]:
    """Resample the position grid bicubically without smoothing, exactly as the reference code does."""
    side = len(positions)
    centres = (np.arange(grid) + 0.5) * side / grid - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    gap, a = np.abs(centres[:, None] - taps), -0.75
    cubic = np.where(gap <= 1, ((a + 2) * gap - a - 3) * gap**2 + 1, a * (((gap - 5) * gap + 8) * gap - 4))
    matrix = np.zeros((grid, side), np.float32)
    np.add.at(matrix, (np.arange(grid)[:, None], taps.clip(0, side - 1).astype(int)), cubic)
    return np.einsum("ai,bj,ijw->abw", matrix, matrix, positions, optimize=True).reshape(grid * grid, -1)
