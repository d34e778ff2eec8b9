"""Choose where to cut the tree, and so the number of groups."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lookalike.batch.grouping.space import sample_of, whitened
from lookalike.batch.grouping.tree import Tree
from lookalike.core.arrays import Indices, Vectors

_CUTS_TRIED = 48
_SHRINKAGE = 0.1
_SAMPLE, _SCORES_AT_ONCE = 1024, 2**21
_LEAST_MODULARITY = 0.01  # in a handful of pictures all are neighbours, and the silhouette must decide alone
# Nine in ten small piles of several kinds have a higher silhouette. In a large pile a low one proves nothing.
_SMALL_PILE, _LEAST_SILHOUETTE = 16, 0.23


def best_cut(tree: Tree, points: Vectors) -> Indices:
    """Each picture's group, at the cut with the highest silhouette × √modularity.

    The silhouette alone favours tiny groups of near copies, and modularity alone joins small groups.
    """
    count, merges = len(points), len(tree.children)
    # Whitened, or the split between fruit and cartons would outscore that between all the products.
    points = whitened(points, points, _SHRINKAGE, count)
    fewest = max(2, count - merges)
    tried = count - np.unique(np.geomspace(fewest, count - 1, _CUTS_TRIED).round().astype(int))
    tried = tried[(tried > 0) & (tried <= merges)]
    silhouettes = np.array([_silhouette(points, _groups(tree, count, made)) for made in tried])
    if not len(tried) or (count <= _SMALL_PILE and silhouettes.max() < _LEAST_SILHOUETTE):
        return _groups(tree, count, merges)
    scores = silhouettes * np.sqrt(tree.modularity[tried - 1].clip(_LEAST_MODULARITY))
    return _groups(tree, count, max(tried[scores.argmax()], tree.copies))


def _groups(tree: Tree, count: int, merges: int) -> Indices:
    joined = sparse.csr_array((np.ones(merges), tuple(tree.children[:merges].T)), shape=(count, count))
    return connected_components(joined, directed=False)[1]


def _silhouette(points: Vectors, groups: Indices) -> float:
    """The mean over a sample, under the cosine distance, for which the groups' means are enough."""
    sizes = np.bincount(groups)
    means = sparse.csr_array(((1 / sizes[groups]).astype(np.float32), (groups, np.arange(len(groups))))) @ points
    sample = sample_of(len(points), _SAMPLE)
    rows, total = sample[sizes[groups[sample]] > 1], 0.0  # a picture that is alone counts as 0
    for block in np.array_split(rows, len(rows) * len(means) // _SCORES_AT_ONCE + 1):
        likeness, own, size = points[block] @ means.T, (np.arange(len(block)), groups[block]), sizes[groups[block]]
        inside = ((1 - likeness[own]) * size / (size - 1)).clip(1e-6)
        likeness[own] = -1
        outside = 1 - likeness.max(1)
        total += ((outside - inside) / np.maximum(inside, outside)).sum()
    return total / len(sample)
