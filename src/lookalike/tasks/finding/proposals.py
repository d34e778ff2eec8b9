"""Boxes that may hold a thing of any kind, from a small network that `lookalike.train.finder` trains."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.finding.boxes import Boxes, Measures, distinct, overlaps, sides
from lookalike.models.runtime import open_session
from lookalike.tasks.finding.features import Patches

_COARSE_PATCH = 8
_LEAST_QUALITY = 0.05
_SAME_BOX = 0.6
_LEAST_SIDE = 0.3  # in patches
_STRIP, _BAND_MARGIN, _BAND_PATCHES = 6, 8, 3400  # in patches


class Proposals(NamedTuple):
    boxes: Boxes
    """In patches, the best first."""
    quality: Measures
    """Near 1 for a box that fits one whole thing."""


def propose(patches: Patches) -> Proposals:
    rows, columns = patches.appearance.shape[:2]
    cells = np.vstack(list(_cells(patches)))
    quality, boxes = 1 / (1 + np.exp(-cells[:, 0].clip(-30, 30))), cells[:, 1:].clip(0, [columns, rows] * 2)
    likely = np.flatnonzero((quality > _LEAST_QUALITY) & (sides(boxes).min(1) > _LEAST_SIDE))
    likely = likely[np.argsort(-quality[likely], kind="stable")[: 2 * rows * columns]]
    quality, boxes = quality[likely], boxes[likely].astype(np.float32)
    kept = distinct(boxes, quality, _SAME_BOX)[: max(20, rows * columns // 3)]
    return Proposals(_voted(boxes[kept], boxes, quality), quality[kept])


def coarse_pixels(pixels: NDArray[np.uint8], rows: int, columns: int) -> NDArray[Any]:
    """What the network sees beside the patches, to place edges inside a patch."""
    return cv2.resize(pixels, (_COARSE_PATCH * columns, _COARSE_PATCH * rows), interpolation=cv2.INTER_AREA)


def _cells(patches: Patches) -> Iterator[Measures]:
    """A logit and a box for each of the network's cells. It runs on bands of rows, which bounds its memory."""
    rows, columns = patches.appearance.shape[:2]
    pixels, height = coarse_pixels(patches.pixels, rows, columns), max(2 * _BAND_MARGIN, _BAND_PATCHES // columns)
    session = _opened(patches.profile.proposer)
    for start in range(0, rows, height):
        top, bottom = max(0, start - _BAND_MARGIN), start + height + _BAND_MARGIN
        band = patches.appearance[None, top:bottom], pixels[None, _COARSE_PATCH * top : _COARSE_PATCH * bottom]
        cells = session.run(None, dict(zip(("patches", "pixels"), band, strict=True)))[0][0]
        own = cells[:, 2 * (start - top) : 2 * (start - top + height)]
        yield own.reshape(-1, 5) + np.array([0, 0, top, 0, top], np.float32)


def _voted(kept: Boxes, boxes: Boxes, quality: Measures) -> Boxes:
    """Each kept box becomes the mean of those that agree with it (Gidaris and Komodakis 2015)."""
    voted, strips = kept.copy(), kept[:, 1] // _STRIP
    for strip in np.unique(strips):  # only neighbours can agree
        own = kept[strips == strip]
        is_near = (boxes[:, 3] > own[:, 1].min()) & (boxes[:, 1] < own[:, 3].max())
        votes = (overlaps(own, boxes[is_near]) > _SAME_BOX) * quality[is_near] ** 2
        voted[strips == strip] = votes @ boxes[is_near] / votes.sum(1, keepdims=True)
    return voted


_opened = functools.cache(open_session)
