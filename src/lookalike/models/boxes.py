"""Neighbouring regions of one picture share its reading, its digest and its decoding."""

import os
import threading
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from lookalike.errors import PictureError
from lookalike.images import (
    Box,
    ImageSource,
    Region,
    WholePicture,
    box_digest,
    digest_of,
    load_boxes,
    load_picture,
    path_of,
    read_once,
    snapshot,
)

# The cuts of one decoding wait in memory together, so more boxes than this cost another.
_MOST_BOXES, _MOST_PIXELS = 1024, 32_000_000


class Shared:
    """A picture and the boxes to be cut from it. The first worker to need one cuts them all."""

    def __init__(self, picture: WholePicture, boxes: list[Box | None]) -> None:
        self.picture, self.boxes = picture, boxes
        self._lock = threading.Lock()
        self._digest: str | None = None
        self._cuts: dict[int, Image.Image] | None = None

    def digest(self, index: int) -> str:
        with self._lock:
            if self._digest is None:
                self.picture = read_once(self.picture)  # type: ignore[assignment]
                self._digest = digest_of(self.picture)
        box = self.boxes[index]
        return box_digest(self._digest, box) if box else self._digest

    def take(self, index: int, at_least: int) -> Image.Image:
        with self._lock:
            if self._cuts is None:
                self._cuts = {}
                try:
                    self._cuts.update(enumerate(load_boxes(self.picture, self.boxes, at_least=at_least)))
                except PictureError:
                    if len(self.boxes) == 1:
                        raise
            if index in self._cuts:
                return self._cuts.pop(index)
        # One bad box must not fail the others, so each now gets a decoding and an error of its own.
        box = self.boxes[index]
        return load_picture(Region(self.picture, box) if box else self.picture, at_least=at_least)


def shared_pictures(images: Iterable[ImageSource], *, live: bool) -> Iterator[tuple[Shared, int]]:
    """Yield each image as a picture and the index of its box. A `live` stream is never waited on for more boxes."""
    run: Shared | None = None
    pixels = 0
    for image in images:
        picture, box = (image.image, image.box) if isinstance(image, Region) else (image, None)
        area = (box[2] - box[0]) * (box[3] - box[1]) if box else 0
        is_full = run is not None and (len(run.boxes) >= _MOST_BOXES or pixels + area > _MOST_PIXELS)
        if run and (box is None or is_full or not _is_same(run.picture, picture)):
            yield from _members(run)
            run = None
        if run is None:
            # A snapshot, since a camera loop may reuse its buffer for the next frame.
            run, pixels = Shared(snapshot(picture), []), 0
        run.boxes.append(box)
        pixels += area
        if live or box is None:
            yield from _members(run)
            run = None
    if run:
        yield from _members(run)


def _members(run: Shared) -> list[tuple[Shared, int]]:
    return [(run, index) for index in range(len(run.boxes))]


def _is_same(held: WholePicture, picture: WholePicture) -> bool:
    """By content, since one array may hold a new frame each time."""
    if isinstance(held, np.ndarray) and isinstance(picture, np.ndarray):
        return held.dtype == picture.dtype and np.array_equal(held, picture)
    if isinstance(held, Image.Image) and isinstance(picture, Image.Image):
        return held == snapshot(picture)
    is_alike = type(held) is type(picture) and path_of(held) == path_of(picture)
    return is_alike and isinstance(held, str | os.PathLike | bytes) and held == picture
