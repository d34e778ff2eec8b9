"""Group vectors by likeness, choosing the number of groups, in time and memory that grow in step with their number.

The constants were chosen on piles from the sets of `benchmarks/domains.py`.
`benchmarks/sorting.py` measures the result.
"""

import hashlib

import numpy as np

from lookalike.batch.grouping.cutting import best_cut
from lookalike.batch.grouping.space import Space
from lookalike.batch.grouping.tree import grow_tree
from lookalike.core.arrays import Indices, Vectors

__all__ = ["group_vectors"]


def group_vectors(vectors: Vectors) -> Indices:
    """Return a number for each vector, equal for those of one group.

    Args:
        vectors: `[N, D]`, as `Model.embed` gives them.
    """
    # Exact copies count once. They would be each other's neighbours, and hide what else is alike.
    digests = np.array([hashlib.sha256(vector.tobytes()).hexdigest() for vector in vectors], "S32")
    _, distinct, places = np.unique(digests, return_index=True, return_inverse=True)
    if len(distinct) < 2:
        return np.zeros(len(vectors), int)
    space = Space.fit(vectors, distinct)
    return best_cut(grow_tree(space), space.points)[places]
