"""The array types that pass between the layers."""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Vectors: TypeAlias = NDArray[np.float32]  # [N, D]
Scores: TypeAlias = NDArray[np.floating[Any]]  # higher always means more alike
Indices: TypeAlias = NDArray[np.integer[Any]]
Columns = TypeVar("Columns", bound=tuple[Any, ...])


def unit(vectors: Vectors) -> Vectors:
    """Scale each vector to length 1; a zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def joined(parts: Sequence[Columns]) -> Columns:
    """Concatenate named tuples of arrays, field by field."""
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def best_first(scores: Scores, top: int) -> Indices:
    """The positions of the `top` highest scores along the last axis, without sorting the rest."""
    if top >= scores.shape[-1]:
        return np.argsort(-scores, axis=-1, kind="stable")
    chosen = np.sort(np.argpartition(-scores, top - 1, axis=-1)[..., :top], axis=-1)
    order = np.argsort(-np.take_along_axis(scores, chosen, -1), axis=-1, kind="stable")
    return np.take_along_axis(chosen, order, -1)
