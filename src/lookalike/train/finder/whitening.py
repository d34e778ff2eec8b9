"""Learn the directions in which copies of one thing differ, so that descriptors can leave them out."""

from collections.abc import Sequence

import numpy as np

from lookalike.arrays import Vectors
from lookalike.finding.descriptors import appearances
from lookalike.finding.features import Features
from lookalike.recognition.heads import Examples
from lookalike.train.finder.scenes import DrawnScene

_COPIES = 3  # of a kind in one scene, so that a crowd counts no more than a few
_SHRINKAGE = 0.5  # of the mean variance
_RANK = 256


def fit_whitening(scenes: Sequence[tuple[DrawnScene, Vectors]]) -> Vectors:
    """Return what `lookalike.finding.descriptors.WHITENING` holds.

    Args:
        scenes: Each with its patch features, and twins side by side.
    """
    rng, vectors, kinds = np.random.default_rng(0), [], []
    for number, (scene, grid) in enumerate(scenes):
        chosen = [
            i for kind in set(scene.kinds) for i in rng.permutation(np.flatnonzero(scene.kinds == kind))[:_COPIES]
        ]
        boxes = scene.boxes[chosen] * len(grid) / len(scene.pixels)
        vectors.append(appearances(Features(scene.pixels, grid.astype(np.float32)), boxes))
        kinds += [f"{number // 2} {kind}" for kind in scene.kinds[chosen]]
    things = Examples.group(np.vstack(vectors), kinds)
    within = things.vectors - things.means[things.labels]
    variances, directions = np.linalg.eigh(within.T @ within)
    kept = (variances + _SHRINKAGE * variances.mean()) ** -0.5
    damping = np.sqrt(1 - kept[-_RANK:] / kept[-_RANK - 1]) * directions[:, -_RANK:]
    return np.vstack([things.vectors.mean(0), damping.T])
