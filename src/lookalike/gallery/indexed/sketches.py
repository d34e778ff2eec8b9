"""An approximate index: each vector as 1,024 bits, whose Hamming distances follow the angles between vectors.

A scan of the bits reads a thirtieth of what an exact search does. Unlike a graph or a clustering, it needs no training,
takes additions and removals at once, and cannot miss a neighbour through a bad route.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Vectors, unit

BITS = 1024
_WORDS = BITS // 64
_BLOCK = 2**15  # rows scanned at once, so that the work stays in the processor's cache


@dataclass(frozen=True)
class Sketches:
    centre: Vectors
    planes: Vectors
    """`[D, BITS]`: a bit says on which side of a random plane through the centre a vector lies."""
    ids: NDArray[np.int64]
    """Ascending."""
    stamps: NDArray[np.uint64]
    """The start of each picture's digest. A restored backup may give an old id to another picture."""
    codes: NDArray[np.uint64]
    """`[BITS / 64, N]`: word by word, which NumPy scans fastest."""
    removals: int = 0
    """For the store's token at the last full comparison with it."""

    @classmethod
    def around(cls, sample: Vectors) -> "Sketches":
        """An empty index for vectors like these. One camera's vectors fill a narrow cone, hence the centre."""
        dimension = sample.shape[1]
        gaussian = np.random.default_rng(0).standard_normal((max(dimension, BITS), min(dimension, BITS)), np.float32)
        planes = np.linalg.qr(gaussian)[0]
        nothing = np.empty(0, np.int64), np.empty(0, np.uint64), np.empty((_WORDS, 0), np.uint64)
        return cls(unit(sample).mean(0), np.ascontiguousarray(planes if dimension >= BITS else planes.T), *nothing)

    def encode(self, vectors: Vectors) -> NDArray[np.uint64]:
        return np.packbits((unit(vectors) - self.centre) @ self.planes > 0, axis=1).view(np.uint64).T.copy()

    def plus(self, ids: Indices, stamps: NDArray[np.uint64], codes: list[NDArray[np.uint64]]) -> "Sketches":
        if not len(ids):
            return self
        joined = np.hstack([self.codes, *codes])
        return replace(self, ids=np.hstack([self.ids, ids]), stamps=np.hstack([self.stamps, stamps]), codes=joined)

    def where(self, rows: NDArray[np.bool_] | Indices) -> "Sketches":
        rows = np.arange(len(self.ids))[rows]
        return replace(self, ids=self.ids[rows], stamps=self.stamps[rows], codes=self.codes.take(rows, axis=1))

    def sorted_as_of(self, removals: int) -> "Sketches":
        return replace(self.where(np.argsort(self.ids, kind="stable")), removals=removals)

    def hold(self, ids: Indices, stamps: NDArray[np.uint64]) -> NDArray[np.bool_]:
        return _matches(ids, stamps, self.ids, self.stamps)

    def are_among(self, ids: Indices, stamps: NDArray[np.uint64]) -> NDArray[np.bool_]:
        return _matches(self.ids, self.stamps, ids, stamps)

    def nearest(self, vector: Vectors, count: int) -> list[int]:
        """The ids of about the `count` nearest, nearest first."""
        code, distances = self.encode(vector[None])[:, 0], np.zeros(len(self.ids), np.uint16)
        for start in range(0, len(distances), _BLOCK):
            block = distances[start : start + _BLOCK]
            for word, words in zip(code, self.codes[:, start : start + _BLOCK], strict=True):
                block += np.bitwise_count(words ^ word)
        last = min(count, len(distances)) - 1
        rows = np.flatnonzero(distances <= np.partition(distances, last)[last])
        return self.ids[rows[np.argsort(distances[rows], kind="stable")[:count]]].tolist()


def _matches(
    ids: Indices, stamps: NDArray[np.uint64], sorted_ids: Indices, their_stamps: NDArray[np.uint64]
) -> NDArray[np.bool_]:
    rows = np.searchsorted(sorted_ids, ids).clip(max=len(sorted_ids) - 1)
    return (sorted_ids[rows] == ids) & (their_stamps[rows] == stamps)
