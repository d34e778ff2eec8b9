"""Each vector's nearest others, in time and memory that grow in step with their number."""

from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from lookalike.arrays import Indices, Vectors, unit

_COSINE = faiss.METRIC_INNER_PRODUCT
_DIMENSIONS = 128
_SAMPLE, _BLOCK = 4096, 8192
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
    best = faiss.ResultHeap(len(queries), count + 1, keep_max=True)
    # Cell by cell, as matrix products. faiss's own inverted index goes query by query, and so waits on memory.
    for members, askers in _cells(pool, asked):
        for start in range(0, len(askers), _BLOCK):
            block = askers[start : start + _BLOCK]
            scores, places = faiss.knn(asked[block], pool[members], min(count + 1, len(members)), _COSINE)
            best.add_result_subset(block.astype(np.int64), scores, among[members][places].astype(np.int64))
    best.finalize()
    itself_last = np.argsort(queries[:, None] == best.I, axis=1, kind="stable")
    return np.take_along_axis(best.I, itself_last, 1)[:, :count]


def _cells(pool: Vectors, asked: Vectors) -> list[tuple[Indices, Indices]]:
    """Cluster the pool. For each cell, give its rows, and the rows of `asked` that have it among their nearest."""
    cells = len(pool) // _VECTORS_PER_CELL
    if cells <= _CELLS_SEARCHED:
        return [(np.arange(len(pool)), np.arange(len(asked)))]
    means = faiss.Kmeans(pool.shape[1], cells, niter=5, spherical=True, max_points_per_centroid=64)
    means.train(pool)

    def rows_by_cell(vectors: Vectors, choices: int) -> list[Indices]:
        chosen = means.index.search(vectors, choices)[1].ravel()
        return np.split(
            np.argsort(chosen, kind="stable") // choices, np.bincount(chosen, minlength=cells).cumsum()[:-1]
        )

    pairs = zip(rows_by_cell(pool, 1), rows_by_cell(asked, _CELLS_SEARCHED), strict=True)
    return [(members, askers) for members, askers in pairs if len(members)]
