"""Results remember their pictures, without holding their pixels for long.

A picture in memory becomes a thumbnail once 16 MiB of later ones have been kept. So a result that is soon dropped, as
in a server or a stream, costs no time, and one that lasts costs little memory.
"""

import itertools
import threading
import weakref
from collections import deque

import numpy as np
from PIL import Image

from lookalike.images import ImageSource, Region, WholePicture, encode_copy, load_boxes, path_of
from lookalike.reports.page import THUMBNAIL_SIDE

_MOST_BYTES = 2**24


class KeptPicture:
    """The picture that a result is about.

    Args:
        image: A path, or a readable picture that nobody changes any more, as `images.snapshot` gives it.
        side: Of the thumbnail that it may become.
    """

    def __init__(self, image: ImageSource, side: int = THUMBNAIL_SIDE) -> None:
        self.image, self.path, self.side = image, path_of(image), side
        if size := _bytes_of(self.whole):
            for _, boxes in itertools.groupby(_latest.admit(self, size), lambda picture: id(picture.whole)):
                _shrink(list(boxes))

    @property
    def whole(self) -> WholePicture:
        return self.image.image if isinstance(self.image, Region) else self.image


class _Latest:
    """The pictures that have not been shrunk. Neighbouring regions of one picture count once, and leave together."""

    def __init__(self) -> None:
        self._entries = deque[tuple[int, int, list[weakref.ref[KeptPicture]]]]()  # identity, bytes and users
        self._bytes, self._lock = 0, threading.Lock()

    def admit(self, picture: KeptPicture, size: int) -> list[KeptPicture]:
        """Return those that must make room, and are still in use."""
        leaving, is_region = [], isinstance(picture.image, Region)
        with self._lock:
            if not (is_region and self._entries and self._entries[-1][0] == id(picture.whole)):
                self._entries.append((id(picture.whole), size, []))
                self._bytes += size
            self._entries[-1][2].append(weakref.ref(picture))
            while self._bytes > _MOST_BYTES and len(self._entries) > is_region:  # more of its regions may follow
                _, size, users = self._entries.popleft()
                self._bytes -= size
                leaving += users
        return [alive for user in leaving if (alive := user())]


_latest = _Latest()


def _shrink(regions: list[KeptPicture]) -> None:
    boxes = [kept.image.box if isinstance(kept.image, Region) else None for kept in regions]
    for kept, cut in zip(regions, load_boxes(regions[0].whole, boxes, at_least=regions[0].side), strict=True):
        kept.image = encode_copy(cut, side=kept.side, quality=75)


def _bytes_of(picture: object) -> int:
    if isinstance(picture, Image.Image):
        return 4 * picture.width * picture.height
    return picture.nbytes if isinstance(picture, np.ndarray) else len(picture) if isinstance(picture, bytes) else 0
