"""Each vector's nearest others, in time and memory that grow in step with their number."""

from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from lookalike.arrays import Indices, Vectors, unit

_DIMENSIONS = 128
_SAMPLE, _BLOCK = 4096, 8192
_VECTORS_PER_LIST, _LISTS_SEARCHED = 128, 16  # so the search is exact up to 2,048 vectors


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
    pool, lists = vectors[among], max(1, len(among) // _VECTORS_PER_LIST)
    index = faiss.index_factory(vectors.shape[1], f"IVF{lists},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 4, 1, 32
    index.nprobe = _LISTS_SEARCHED
    index.train(pool)
    index.add_with_ids(pool, among.astype(np.int64))
    # Queries that read the same lists go together, which keeps those lists in the processor's cache.
    order = np.argsort(index.quantizer.assign(vectors[queries], 1)[:, 0], kind="stable")
    found = np.empty((len(queries), count + 1), np.int64)
    found[order] = index.search(vectors[queries[order]], count + 1)[1]
    itself_last = np.argsort(found == queries[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, itself_last, 1)[:, :count]
