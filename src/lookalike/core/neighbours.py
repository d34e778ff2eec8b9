"""Each vector's nearest others, in time and memory that grow in step with their number."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Scores, Vectors, unit
from lookalike.core.whitening import Whitening

_DIMENSIONS = 128
_SAMPLE, _SHRINKAGE = 2048, 0.01
_SCORES_AT_ONCE = 2**20
_TRAINING_VECTORS_PER_CELL = 64
_VECTORS_PER_CELL, _CELLS_SEARCHED = 512, 8  # so the search is exact up to 4,096 vectors


def condense(vectors: NDArray[Any], whitening: float = 0) -> Vectors:
    """The main principal components of the unit vectors, read in blocks to spare a second copy.

    Args:
        vectors: `[N, D]`.
        whitening: The power of `Whitening`. Above 0, what many vectors share counts for less.
    """
    sample = unit(vectors[sample_of(len(vectors), _SAMPLE)].astype(np.float32))
    fitted = Whitening.fit(sample - sample.mean(0), sample.mean(0), _SHRINKAGE, whitening)
    axes = (fitted.axes * fitted.gains)[:, -_DIMENSIONS:]
    return np.vstack(
        [(unit(block.astype(np.float32)) - fitted.centre) @ axes for block in blocks(vectors, _DIMENSIONS)]
    )


def sample_of(count: int, most: int) -> Indices:
    """Seeded, and not evenly spaced, which could fall in step with the rows' order."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def nearest(vectors: Vectors, queries: Indices, among: Indices, count: int) -> Indices:
    """`[queries, count]` rows from `among`, nearest first and never the query itself; -1 where there are too few."""
    if not len(among) or not len(queries):
        return np.full((len(queries), count), -1)
    asked, pool = vectors[queries], vectors[among]
    best, found = np.full((len(queries), count + 1), -np.inf, np.float32), np.full((len(queries), count + 1), -1)
    for members, askers in _cells(pool, asked):
        cell, rows = pool[members].T, among[members]
        for block in blocks(askers, len(members)):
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
        chosen = np.vstack([_highest(block @ centres.T, choices).copy() for block in blocks(vectors, cells)]).ravel()
        return np.split(
            np.argsort(chosen, kind="stable") // choices, np.bincount(chosen, minlength=cells).cumsum()[:-1]
        )

    pairs = zip(rows_by_cell(pool, 1), rows_by_cell(asked, _CELLS_SEARCHED), strict=True)
    return [(members, askers) for members, askers in pairs if len(members)]


def blocks(rows: NDArray[Any], columns: int) -> Iterator[NDArray[Any]]:
    """As many rows at a time as make a table with this many columns small."""
    step = max(1, _SCORES_AT_ONCE // columns)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _highest(scores: Scores, count: int) -> Indices:
    """The places of each row's highest scores, in no order."""
    count = min(count, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]
