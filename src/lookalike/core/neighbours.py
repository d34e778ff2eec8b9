"""Each vector's nearest others, in time and memory that grow in step with their number."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from lookalike.core.arrays import Indices, Scores, Vectors, unit

_DIMENSIONS = 128
_SAMPLE, _BLOCK = 4096, 8192
_SCORES_AT_ONCE = 2**20
_TRAINING_VECTORS_PER_CELL = 64
_VECTORS_PER_CELL, _CELLS_SEARCHED = 512, 8  # so the search is exact up to 4,096 vectors


def condense(vectors: NDArray[Any]) -> Vectors:
    """Keep the directions in which these vectors differ most, half whitened, so that what all share counts for less."""
    sample = vectors[:: len(vectors) // _SAMPLE + 1].astype(np.float32)
    mean, width = sample.mean(0), sample.shape[1]
    sample -= mean
    spreads, axes = eigh(sample.T @ sample, subset_by_index=(max(0, width - _DIMENSIONS), width - 1))
    axes /= (np.abs(spreads) + 1e-4 * spreads[-1] + 1e-12) ** 0.25
    blocks = (vectors[start : start + _BLOCK] for start in range(0, len(vectors), _BLOCK))
    return np.vstack([unit((block - mean) @ axes) for block in blocks])


def nearest(vectors: Vectors, queries: Indices, among: Indices, count: int) -> Indices:
    """`[queries, count]` rows from `among`, nearest first and never the query itself; -1 where there are too few."""
    if not len(among) or not len(queries):
        return np.full((len(queries), count), -1)
    asked, pool = vectors[queries], vectors[among]
    best, found = np.full((len(queries), count + 1), -np.inf, np.float32), np.full((len(queries), count + 1), -1)
    for members, askers in _cells(pool, asked):
        cell, rows = pool[members].T, among[members]
        for block in _blocks(askers, len(members)):
            scores = asked[block] @ cell
            top = _highest(scores, count + 1)
            scores = np.hstack([best[block], np.take_along_axis(scores, top, 1)])
            order = np.argsort(-scores, axis=1)[:, : count + 1]
            best[block] = np.take_along_axis(scores, order, 1)
            found[block] = np.take_along_axis(np.hstack([found[block], rows[top]]), order, 1)
    itself_last = np.argsort(queries[:, None] == found, axis=1, kind="stable")
    return np.take_along_axis(found, itself_last, 1)[:, :count]


def _cells(pool: Vectors, asked: Vectors) -> list[tuple[Indices, Indices]]:
    """Cluster the pool. For each cell, give its rows, and the rows of `asked` that have it among their nearest."""
    cells = len(pool) // _VECTORS_PER_CELL
    if cells <= _CELLS_SEARCHED:
        return [(np.arange(len(pool)), np.arange(len(asked)))]
    from sklearn.cluster import KMeans  # slow to import, and most folders are small

    sample = pool[:: _VECTORS_PER_CELL // _TRAINING_VECTORS_PER_CELL]
    centres = unit(KMeans(cells, init="random", n_init=1, max_iter=5, random_state=0).fit(sample).cluster_centers_)

    def rows_by_cell(vectors: Vectors, choices: int) -> list[Indices]:
        blocks = _blocks(vectors, cells)
        chosen = np.vstack([_highest(block @ centres.T, choices).copy() for block in blocks]).ravel()
        return np.split(
            np.argsort(chosen, kind="stable") // choices, np.bincount(chosen, minlength=cells).cumsum()[:-1]
        )

    pairs = zip(rows_by_cell(pool, 1), rows_by_cell(asked, _CELLS_SEARCHED), strict=True)
    return [(members, askers) for members, askers in pairs if len(members)]


def _blocks(rows: NDArray[Any], columns: int) -> Iterator[NDArray[Any]]:
    step = max(1, _SCORES_AT_ONCE // columns)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _highest(scores: Scores, count: int) -> Indices:
    """The places of each row's highest scores, in no order."""
    count = min(count, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]
