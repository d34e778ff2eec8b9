"""Ward's agglomerative clustering along a nearest-neighbour graph."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lookalike.batch.grouping.space import Space
from lookalike.core.arrays import Indices, Vectors
from lookalike.core.neighbours import nearest

_NEIGHBOURS = 12
_EDGES_AT_ONCE = 16384
# Mean squared distances between the model's own unit vectors. Unrelated things stay apart even if the pile holds
# nothing more alike, and copies stay together even if it holds nothing else.
_UNRELATED, _COPIES = 0.9, 0.005

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Tree:
    """The merges, cheapest first. Clusters that no edge joins, or that are unrelated, are never merged."""

    children: Indices
    """`[M, 2]`: a picture from each of the two clusters."""
    modularity: Numbers
    """`[M]`: of the neighbour graph, once this merge and all before it are made."""
    copies: int
    """How many of the first merges join copies."""


def grow_tree(space: Space) -> Tree:
    """Merge every pair of clusters that are each other's cheapest at once, round by round."""
    graph = _neighbour_graph(space.points)
    graph /= graph.sum()
    # For each cluster: one of its pictures, its size, the weight of its edges, the cost of making it, and its means.
    count = len(space.points)
    picture, size, volume, height = np.arange(count), np.ones(count), graph.sum(1), np.zeros(count)
    means, plain, energy = space.points, space.plain, space.energy
    unmerged, children, heights, gains = -(volume**2).sum(), [np.empty((0, 2), int)], [np.empty(0)], [np.empty(0)]
    while graph.nnz:
        edges = sparse.triu(graph, 1, format="coo")
        distance = energy[edges.row] + energy[edges.col] - 2 * _dots(plain, edges.row, edges.col)
        cost = np.where(distance < _COPIES, 0, _ward_cost(edges.row, edges.col, means, size))
        chosen = _cheapest_at_both_ends(edges.row, edges.col, np.where(distance < _UNRELATED, cost, np.inf), len(size))
        if not chosen.any():
            break
        first, second = edges.row[chosen], edges.col[chosen]
        height[first] = np.maximum(cost[chosen], np.maximum(height[first], height[second]))
        children.append(np.stack([picture[first], picture[second]], 1))
        heights.append(height[first])
        gains.append(2 * (edges.data[chosen] - volume[first] * volume[second]))

        stays = np.ones(len(size), bool)
        stays[second] = False
        place = stays.cumsum() - 1
        place[second] = place[first]
        members = sparse.csr_array((np.ones(len(size)), (place, np.arange(len(size)))))
        share = members.multiply(size / (members @ size)[place]).astype(np.float32).tocsr()
        means, plain, energy = share @ means, share @ plain, share @ energy
        picture, size, volume, height = picture[stays], members @ size, members @ volume, height[stays]
        graph = members @ graph @ members.T
        graph = graph - sparse.diags_array(graph.diagonal())
    order = np.argsort(np.hstack(heights), kind="stable")
    modularity = unmerged + np.hstack(gains)[order].cumsum()
    return Tree(np.vstack(children)[order], modularity, int((np.hstack(heights) == 0).sum()))


def _neighbour_graph(points: Vectors) -> sparse.csr_array:
    """Symmetric. An edge weighs less the further down it stands in either picture's list."""
    rows, count = np.arange(len(points)), min(_NEIGHBOURS, len(points) - 1)
    found = nearest(points, rows, rows, count)
    starts, ranks = np.nonzero(found >= 0)
    graph = sparse.csr_array((1 / (ranks + 2), (starts, found[starts, ranks])), shape=(len(rows), len(rows)))
    return graph + graph.T


def _ward_cost(first: Indices, second: Indices, means: Vectors, size: Numbers) -> Numbers:
    """How much each merge would add to the sum of squares. Always above 0, which is left for copies."""
    lengths = (means**2).sum(1)
    gaps = (lengths[first] + lengths[second] - 2 * _dots(means, first, second)).clip(1e-9)
    return gaps * size[first] * size[second] / (size[first] + size[second])


def _cheapest_at_both_ends(first: Indices, second: Indices, cost: Numbers, clusters: int) -> NDArray[np.bool_]:
    # Ties are broken at random, or two edges of one cluster could both be chosen.
    cost = cost + 1e-6 * np.random.default_rng(0).random(len(cost))
    cheapest = np.full(clusters, np.inf)
    for ends in (first, second):
        np.minimum.at(cheapest, ends, cost)
    return np.isfinite(cost) & (cost == cheapest[first]) & (cost == cheapest[second])


def _dots(rows: Vectors, first: Indices, second: Indices) -> Numbers:
    blocks = (slice(start, start + _EDGES_AT_ONCE) for start in range(0, len(first), _EDGES_AT_ONCE))
    return np.concatenate([np.einsum("ij,ij->i", rows[first[b]], rows[second[b]]) for b in blocks], dtype=float)
