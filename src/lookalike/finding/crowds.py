"""Does one box on a shelf mean "this product" or "any product"? Among dozens of different things, it means any."""

from collections.abc import Sequence

import numpy as np

from lookalike.finding.boxes import sides, sizes
from lookalike.finding.exemplars import Exemplar
from lookalike.finding.search import Candidates

_LEAST_QUALITY = 0.3
_LEAST_CROWD, _KEPT = 30, 40
# The cosines above which two things are mostly of one make. Those in one photo share its light and ground.
_COPY, _COPY_IN_ONE_PHOTO = 0.35, 0.65
_MOST_COPIES = 0.07  # of all pairs: a dozen makes or fewer are an assortment, from which the user chose one


def may_mean_any(examples: Sequence[Exemplar], *, is_only_label: bool) -> bool:
    """A second example of the same make, or another label, shows that makes matter."""
    if len(examples) == 1:
        return is_only_label
    descriptors = np.stack([example.descriptor for example in examples])
    return bool(np.median((descriptors @ descriptors.T)[np.triu_indices(len(examples), 1)]) < _COPY)


def crowd_of(example: Exemplar, candidates: Candidates, photo_side: float) -> list[Exemplar]:
    """Return the things of about its size in an example's photo, if they are many and nearly all different."""
    shares = sizes(candidates.boxes) / photo_side
    members = np.flatnonzero((candidates.quality > _LEAST_QUALITY) & (abs(np.log2(shares / example.share)) < 1.2))
    if len(members) < _LEAST_CROWD:
        return []
    descriptors = candidates.descriptors[members]
    if np.mean((descriptors @ descriptors.T)[np.triu_indices(len(members), 1)] > _COPY_IN_ONE_PHOTO) > _MOST_COPIES:
        return []
    aspects = np.log(np.divide(*sides(candidates.boxes).T))
    return [
        Exemplar(candidates.descriptors[i], example.size * shares[i] / example.share, shares[i], aspects[i])
        for i in members[:: -(-len(members) // _KEPT)]
    ]
