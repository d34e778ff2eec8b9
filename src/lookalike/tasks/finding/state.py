"""What finding knows of a gallery, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Vectors, unit
from lookalike.finding.boxes import Measures
from lookalike.models.profile import FindingProfile
from lookalike.tasks.finding.exemplars import Exemplar

_BLENDS_IN, _STANDS_OUT = 0.05, 0.3  # cosine distances between an example and its surroundings


@dataclass(frozen=True)
class State:
    labels: NDArray[np.str_]
    """`[L]`. With none, any box may hold a thing, and recognition alone names it."""
    starts: Indices
    """`[L + 1]`: where each label's exemplars begin, and then the counterexamples."""
    descriptors: Vectors
    sizes: Measures
    """`[N, 2]`: each exemplar's `size` and `share`."""
    prototypes: Vectors
    contrasts: Vectors
    distinctness: Measures
    """`[L]`, from 0 to 1: how far a label's examples stand out, and so how far its similarity map shows outlines."""
    proposed: Measures
    is_crowd: NDArray[np.bool_]
    own_weights: Measures
    joint_weights: Measures
    naming_weights: Measures


def fit(
    examples: Mapping[str, Sequence[Exemplar]], counterexamples: Sequence[Exemplar], profile: FindingProfile
) -> State:
    groups = list(examples.values())
    every = [*(exemplar for group in groups for exemplar in group), *counterexamples]
    distances = [np.mean([one.contrast @ one.contrast / 2 for one in group]) for group in groups]
    return State(
        labels=np.array(list(examples), str),
        starts=np.cumsum([0, *map(len, groups)]),
        descriptors=np.array([one.descriptor for one in every], np.float32),
        sizes=np.array([(one.size, one.share) for one in every]).reshape(-1, 2),
        prototypes=np.array([unit(np.mean([one.descriptor for one in group], 0)) for group in groups]),
        contrasts=np.array([np.mean([one.contrast for one in group], 0) for group in groups], np.float32),
        distinctness=np.interp(distances, (_BLENDS_IN, _STANDS_OUT), (0, 1)),
        proposed=np.array([np.mean([one.proposed for one in group]) for group in groups]),
        is_crowd=np.array([any(one.is_crowd for one in group) for group in groups], bool),
        own_weights=np.array(profile.own_weights),
        joint_weights=np.array(profile.joint_weights),
        naming_weights=np.array(profile.naming_weights),
    )
