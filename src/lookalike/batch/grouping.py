"""Group vectors by likeness, choosing the number of groups, in time and memory that grow in step with their number.

The constants were chosen with dinov2-small, on the sets of `benchmarks/domains.py` and `benchmarks/sorting.py`.
"""

import hashlib

import numpy as np
from scipy import sparse

from lookalike.batch.ward import Tree, ward_tree
from lookalike.core.arrays import Indices, Vectors, unit
from lookalike.core.neighbours import blocks, condense, nearest, sample_of
from lookalike.core.whitening import Whitening

# Mean squared distances between the model's unit vectors. Unrelated things stay apart even if nothing more alike is
# there, and copies stay together even if nothing else is.
_UNRELATED, _BURST, _COPIES = 0.9, 0.07, 0.005
_BURST_SHARE = 0.1  # of the mean squared distance of all pairs, so that very similar parts are not one burst
_MOSTLY_BURSTS = 0.75  # of the pictures, at most, remain when each burst counts once
_PROJECTED = 256  # dimensions of the random projection in which these distances are measured
_SAMPLE, _CUTS_TRIED = 1024, 48
_LEAST_MODULARITY = 0.01  # in a handful of pictures all are neighbours, and the silhouette must decide alone
# Nine in ten small sets of several kinds have a higher silhouette. In a large set a low one proves nothing.
_SMALL_SET, _LEAST_SILHOUETTE = 16, 0.23


def group_vectors(vectors: Vectors) -> Indices:
    """Return a number for each vector, equal for those of one group.

    Args:
        vectors: `[N, D]`, as `Model.embed` gives them.
    """
    # Copies and the frames of a burst count once. They would be each other's neighbours, and hide what else is alike.
    digests = np.array([hashlib.sha256(vector.tobytes()).hexdigest() for vector in vectors], "S32")
    _, rows, copy_of = np.unique(digests, return_index=True, return_inverse=True)
    projection = np.random.default_rng(0).standard_normal((vectors.shape[1], _PROJECTED), np.float32)
    projected = unit(vectors @ projection)[rows]
    burst_of = _bursts(projected, _BURST)
    if burst_of.max() < _MOSTLY_BURSTS * len(rows):  # the halves of a long one must not pass for a kind
        burst_of = _bursts(projected, 2 * _BURST)
    firsts = np.unique(burst_of, return_index=True)[1]
    if len(firsts) < 2:
        return np.zeros(len(vectors), int)
    components = condense(vectors)[rows[firsts]]
    # Nearest neighbours are mostly of one kind, so they differ in what does not matter: light, pose, background.
    components -= components.mean(0)
    sample = sample_of(len(components), 2 * _SAMPLE)
    neighbours = nearest(unit(components), sample, np.arange(len(components)), 1)[:, 0]
    points = _whitened(components, components[sample] - components[neighbours], 0.01)
    return _best_cut(ward_tree(points, projected[firsts], _UNRELATED), points)[burst_of][copy_of]


def _bursts(vectors: Vectors, widest: float) -> Indices:
    return ward_tree(vectors, vectors, np.clip(_BURST_SHARE * 2 * vectors.var(0).sum(), _COPIES, widest)).groups()


def _whitened(points: Vectors, variation: Vectors, share: float) -> Vectors:
    """Discount each direction that holds more than this share of the variation, or in a small set a larger share."""
    shrinkage = (share + 2 / len(points)) * points.shape[1]
    return unit(Whitening.fit(variation, np.zeros_like(points[0]), shrinkage)(points))


def _best_cut(tree: Tree, points: Vectors) -> Indices:
    """Each picture's group, at the cut with the highest silhouette × √modularity.

    The silhouette alone favours tiny groups, and modularity alone joins small ones.
    """
    count, merges = len(points), len(tree.children)
    points = _whitened(points, points, 0.1)  # or the split between fruit and cartons would outscore all the products
    tried = count - np.unique(np.geomspace(max(2, count - merges), count - 1, _CUTS_TRIED).round().astype(int))
    tried = tried[(tried > 0) & (tried <= merges)]
    silhouettes = np.array([_silhouette(points, tree.groups(made)) for made in tried])
    if not len(tried) or (count <= _SMALL_SET and silhouettes.max() < _LEAST_SILHOUETTE):
        return tree.groups()
    return tree.groups(tried[np.argmax(silhouettes * np.sqrt(tree.modularity[tried - 1].clip(_LEAST_MODULARITY)))])


def _silhouette(points: Vectors, groups: Indices) -> float:
    """The mean over a sample, under the cosine distance, for which the groups' means are enough."""
    sizes = np.bincount(groups)
    means = sparse.csr_array(((1 / sizes[groups]).astype(np.float32), (groups, np.arange(len(groups))))) @ points
    sample, total = sample_of(len(points), _SAMPLE), 0.0
    for block in blocks(sample[sizes[groups[sample]] > 1], len(means)):  # a picture that is alone counts as 0
        likeness, own, size = points[block] @ means.T, (np.arange(len(block)), groups[block]), sizes[groups[block]]
        inside = ((1 - likeness[own]) * size / (size - 1)).clip(1e-6)
        likeness[own] = -1
        outside = 1 - likeness.max(1)
        total += ((outside - inside) / np.maximum(inside, outside)).sum()
    return total / len(sample)
