"""Ward's agglomerative clustering along a nearest-neighbour graph, which needs no table of all pairs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lookalike.core.arrays import Indices, Vectors
from lookalike.core.neighbours import blocks, nearest

_NEIGHBOURS = 12


@dataclass(frozen=True)
class Tree:
    """The merges, cheapest first."""

    leaves: int
    children: Indices
    """`[M, 2]`: a point from each of the two clusters."""
    modularity: NDArray[np.float64]
    """`[M]`: of the neighbour graph, once this merge and all before it are made."""

    def groups(self, merges: int | None = None) -> Indices:
        """Each point's cluster after this many merges, or after all."""
        first, second = self.children[:merges].T
        joined = sparse.csr_array((np.ones(len(first)), (first, second)), shape=(self.leaves, self.leaves))
        return connected_components(joined, directed=False)[1]


def ward_tree(points: Vectors, vectors: Vectors, limit: float) -> Tree:
    """Round by round, merge every pair of neighbouring clusters that are each other's cheapest.

    Args:
        points: `[N, R]` of length 1, which are clustered.
        vectors: `[N, D]` of length 1. Clusters whose mean squared distance in these reaches `limit` are never merged.
    """
    count, graph, means = len(points), _neighbour_graph(points), points
    # For each cluster: one of its points, its size, the weight of its edges, and the cost of making it.
    member, size, volume, height = np.arange(count), np.ones(count), graph.sum(1), np.zeros(count)
    unmerged, children, heights, gains = -(volume**2).sum(), [np.empty((0, 2), int)], [np.empty(0)], [np.empty(0)]
    while graph.nnz:
        edges = sparse.triu(graph, 1, format="coo")
        first, second, lengths = edges.row, edges.col, (means**2).sum(1)
        gaps = lengths[first] + lengths[second] - 2 * _dots(means, first, second)
        cost = gaps * size[first] * size[second] / (size[first] + size[second])
        cost[2 - 2 * _dots(vectors, first, second) >= limit] = np.inf
        if not (chosen := _cheapest_at_both_ends(first, second, cost, len(size))).any():
            break
        first, second = first[chosen], second[chosen]
        height[first] = np.maximum(cost[chosen], np.maximum(height[first], height[second]))
        children.append(np.stack([member[first], member[second]], 1))
        heights.append(height[first])
        gains.append(2 * (edges.data[chosen] - volume[first] * volume[second]))

        stays = ~np.isin(np.arange(len(size)), second)
        place = stays.cumsum() - 1
        place[second] = place[first]
        members = sparse.csr_array((np.ones(len(size)), (place, np.arange(len(size)))))
        share = members.multiply(size / (members @ size)[place]).astype(np.float32).tocsr()
        means, vectors = share @ means, share @ vectors
        member, size, volume, height = member[stays], members @ size, members @ volume, height[stays]
        graph = members @ graph @ members.T
        graph = graph - sparse.diags_array(graph.diagonal())
    order = np.argsort(np.hstack(heights), kind="stable")
    return Tree(count, np.vstack(children)[order], unmerged + np.hstack(gains)[order].cumsum())


def _neighbour_graph(points: Vectors) -> sparse.csr_array:
    """Symmetric, with weights that sum to 1. An edge weighs less the further down it stands in either point's list."""
    rows = np.arange(len(points))
    starts, ranks = np.nonzero((found := nearest(points, rows, rows, _NEIGHBOURS)) >= 0)
    weights = 1 / (ranks + 2)
    graph = sparse.csr_array((weights / (2 * weights.sum()), (starts, found[starts, ranks])), shape=(len(rows),) * 2)
    return graph + graph.T


def _cheapest_at_both_ends(first: Indices, second: Indices, cost: NDArray, clusters: int) -> NDArray[np.bool_]:
    cost = cost + 1e-6 * np.random.default_rng(0).random(len(cost))  # or two tied edges of a cluster could both win
    cheapest = np.full(clusters, np.inf)
    np.minimum.at(cheapest, np.r_[first, second], np.r_[cost, cost])
    return np.isfinite(cost) & (cost == cheapest[first]) & (cost == cheapest[second])


def _dots(rows: Vectors, first: Indices, second: Indices) -> NDArray[np.float64]:
    pairs = blocks(np.stack([first, second], 1), rows.shape[1])
    return np.concatenate([np.einsum("ij,ij->i", rows[b[:, 0]], rows[b[:, 1]]) for b in pairs], dtype=float)
