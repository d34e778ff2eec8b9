"""Learn the directions in which views of one thing differ, so that descriptors can leave them out.

The six strongest are a patch's place in its picture. Then come the picture's size, and a thing's angle and ground.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from lookalike.core.arrays import Vectors
from lookalike.core.examples import Examples
from lookalike.core.whitening import Whitening
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.tasks.finding.features import Patches
from lookalike.train.finder.scenes import SIDE, DrawnScene
from lookalike.train.finder.surfaces import Pixels, Random, log_uniform

_COPIES = 3  # of a kind in one scene, so that a crowd counts no more than a few
_SCENES_PER_WINDOW, _WINDOW_WEIGHT = 3, 0.5
_SHRINKAGES, _RANKS = (0.5, 2), (256, 96)


def fit_whitenings(scenes: Iterable[tuple[DrawnScene, Patches]], encoder: PatchEncoder) -> Iterator[Whitening]:
    """Yield the whitening of appearance, then that of semantics. Twin scenes must come side by side."""
    rng, things, kinds, changes = np.random.default_rng(0), [], [], []
    for number, (scene, patches) in enumerate(scenes):
        chosen = list(_a_few_of_each(rng, scene.kinds))
        things.append(patches.means(scene.boxes[chosen] / encoder.stride))
        kinds += [f"{number // 2} {kind}" for kind in scene.kinds[chosen]]
        if chosen and number % _SCENES_PER_WINDOW == 0:
            changes.append(_window_changes(rng, scene, patches, encoder))
    for part, (shrinkage, rank) in enumerate(zip(_SHRINKAGES, _RANKS, strict=True)):
        vectors, moved = (np.vstack([parts[part] for parts in rows]) for rows in (things, changes))
        grouped = Examples.group(vectors, kinds)
        within = grouped.vectors - grouped.means[grouped.labels]
        variation = np.vstack([within, moved * np.sqrt(_WINDOW_WEIGHT * len(within) / len(moved))])
        whole = Whitening.fit(variation, vectors.mean(0), shrinkage)
        gains = whole.gains[-rank - 1 :]  # the axes that are left out get the gain of the strongest of them
        yield Whitening(whole.centre, whole.axes[:, 1 - len(gains) :], gains[1:] / gains[0])


def _a_few_of_each(rng: Random, kinds: Pixels) -> Iterator[int]:
    for kind in np.unique(kinds):
        yield from rng.permutation(np.flatnonzero(kinds == kind))[:_COPIES]


def _window_changes(rng: Random, scene: DrawnScene, patches: Patches, encoder: PatchEncoder) -> tuple[Vectors, ...]:
    """How a few things change when a window round them is encoded alone, at another scale, as an example's is."""
    box, patch = scene.boxes[rng.integers(len(scene.boxes))], encoder.stride * log_uniform(rng, 0.55, 1.4)
    wanted = np.array([log_uniform(rng, 6, 20), log_uniform(rng, 6, 20)]) * patch
    extent = np.maximum(wanted, box[2:] - box[:2]).clip(max=SIDE)
    corner = ((box[:2] + box[2:] - extent) / 2).clip(0, SIDE - extent).astype(int)
    extent, shape = np.ceil(extent).astype(int), (extent / patch).round().astype(int)
    boxes = (scene.boxes - np.tile(corner, 2)) / np.tile(extent, 2)
    inside = rng.permutation(np.flatnonzero((boxes.min(1) > -0.05) & (boxes.max(1) < 1.05)))[:6]
    picture = Image.fromarray(scene.pixels).crop((*corner, *corner + extent))
    alone = Patches.of(picture, (shape[1], shape[0]), encoder, patches.profile).means(boxes[inside] * np.tile(shape, 2))
    return tuple(map(np.subtract, alone, patches.means(scene.boxes[inside] / encoder.stride)))
