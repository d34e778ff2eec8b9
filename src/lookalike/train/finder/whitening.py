"""Learn the directions in which views of one thing differ, so that descriptors can leave them out.

The six strongest are a patch's place in its picture. Then come the picture's size, and a thing's angle and ground.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from lookalike.core.arrays import Vectors
from lookalike.core.examples import Examples
from lookalike.finding.descriptors import appearances
from lookalike.finding.features import Features
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.train.finder.scenes import SIDE, DrawnScene
from lookalike.train.finder.surfaces import Pixels, Random, log_uniform

_COPIES = 3  # of a kind in one scene, so that a crowd counts no more than a few
_SCENES_PER_WINDOW = 3
_WINDOW_WEIGHT = 0.5
_SHRINKAGE = 0.5  # of the mean variance
_RANK = 256


def fit_whitening(scenes: Iterable[tuple[DrawnScene, Pixels]], encoder: PatchEncoder) -> Vectors:
    """Return what `lookalike.finding.descriptors.WHITENING` holds.

    Args:
        scenes: Each with its patch features, and twins side by side.
        encoder: What gave those.
    """
    rng, vectors, kinds, changes = np.random.default_rng(0), [], [], []
    for number, (scene, grid) in enumerate(scenes):
        chosen = list(_a_few_of_each(rng, scene.kinds))
        features = Features(scene.pixels, grid.astype(np.float32))
        vectors.append(appearances(features, scene.boxes[chosen] / encoder.stride))
        kinds += [f"{number // 2} {kind}" for kind in scene.kinds[chosen]]
        if chosen and number % _SCENES_PER_WINDOW == 0:
            changes.append(_window_changes(rng, scene, features, encoder))
    things, moved = Examples.group(np.vstack(vectors), kinds), np.vstack(changes)
    within = things.vectors - things.means[things.labels]
    scatter = within.T @ within / len(within) + _WINDOW_WEIGHT * moved.T @ moved / len(moved)
    variances, directions = np.linalg.eigh(scatter)
    kept = (variances + _SHRINKAGE * variances.mean()) ** -0.5
    damping = np.sqrt(1 - kept[-_RANK:] / kept[-_RANK - 1]) * directions[:, -_RANK:]
    return np.vstack([things.vectors.mean(0), damping.T])


def _a_few_of_each(rng: Random, kinds: Pixels) -> Iterator[int]:
    for kind in np.unique(kinds):
        yield from rng.permutation(np.flatnonzero(kinds == kind))[:_COPIES]


def _window_changes(rng: Random, scene: DrawnScene, features: Features, encoder: PatchEncoder) -> Vectors:
    """How a few things change when a window round them is encoded alone, at another scale, as an example's is."""
    box, patch = scene.boxes[rng.integers(len(scene.boxes))], encoder.stride * log_uniform(rng, 0.55, 1.4)
    wanted = np.array([log_uniform(rng, 6, 20), log_uniform(rng, 6, 20)]) * patch
    extent = np.maximum(wanted, box[2:] - box[:2]).clip(max=SIDE)
    corner = ((box[:2] + box[2:] - extent) / 2).clip(0, SIDE - extent).astype(int)
    extent, shape = np.ceil(extent).astype(int), (extent / patch).round().astype(int)
    boxes = (scene.boxes - np.tile(corner, 2)) / np.tile(extent, 2)
    inside = rng.permutation(np.flatnonzero((boxes.min(1) > -0.05) & (boxes.max(1) < 1.05)))[:6]
    window = Features.of(Image.fromarray(scene.pixels).crop((*corner, *corner + extent)), encoder, (shape[1], shape[0]))
    in_scene = appearances(features, scene.boxes[inside] / encoder.stride)
    return appearances(window, boxes[inside] * np.tile(shape, 2)) - in_scene
