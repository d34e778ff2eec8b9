"""Group vectors by likeness, choosing the number of groups."""

import numpy as np

from lookalike.arrays import Indices, Vectors, unit


def group_vectors(vectors: Vectors) -> Indices:
    """Return a number for each row of `[N, D]`, equal for the rows of one group."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from sklearn.metrics import silhouette_score

    if len(vectors) < 3:
        return np.arange(len(vectors))
    points = unit(vectors - vectors.mean(0))
    tree = linkage(points, "ward")
    cuts = (fcluster(tree, count, "maxclust") for count in np.unique(np.geomspace(2, len(points) - 1, 16).astype(int)))
    return max(cuts, key=lambda cut: silhouette_score(points, cut) if cut.max() > 1 else -1)
