"""Embed a stream of pictures on every core: each thread hashes, decodes and encodes its own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Vectors
from lookalike.core.cache import Cache
from lookalike.errors import PictureError
from lookalike.images import ImageSource, encode_copy, path_of
from lookalike.models.boxes import Shared, shared_pictures
from lookalike.models.detector import Detector, Subject
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.workers import ordered_map


@dataclass(frozen=True)
class Embedded:
    digest: str
    """SHA-256 of the picture's content."""
    vector: Vectors
    copy: bytes | None = None
    warning: str | None = None


@dataclass(frozen=True)
class _Prepared:
    digest: str
    cached: Vectors | None
    pixels: NDArray[np.uint8] | None
    copy: bytes | None
    warning: str | None = None


@dataclass(frozen=True)
class Pipeline:
    preprocessing: Preprocessing
    encode: Callable[[NDArray[np.uint8]], Vectors]
    cache: Cache
    batch_size: int
    threads: int
    detector: Detector | None = None

    def run(self, images: Iterator[ImageSource], copies: bool, live: bool) -> Iterator[Embedded | PictureError]:
        parts = shared_pictures(images, live=live)
        batches = iter(lambda: list(islice(parts, 1 if live else self.batch_size)), [])
        for outcomes in ordered_map(lambda batch: self._embed(batch, copies), batches, self.threads, live=live):
            yield from outcomes

    def _embed(self, batch: list[tuple[Shared, int]], copies: bool) -> list[Embedded | PictureError]:
        prepared = []
        while batch:  # emptied as it goes, so that a file's bytes are freed once it is decoded
            prepared.append(self._prepare(*batch.pop(0), copies))
        pixels = {p.digest: p.pixels for p in prepared if isinstance(p, _Prepared) and p.pixels is not None}
        fresh = dict(zip(pixels, self.encode(np.stack(list(pixels.values()))), strict=True)) if pixels else {}
        self.cache.put(fresh)
        return [
            p
            if isinstance(p, PictureError)
            else Embedded(p.digest, fresh[p.digest] if p.cached is None else p.cached, p.copy, p.warning)
            for p in prepared
        ]

    def _prepare(self, shared: Shared, index: int, copies: bool) -> _Prepared | PictureError:
        try:
            digest = shared.digest(index)
            cached = self.cache.get(digest, np.ndarray)
            if cached is not None and not copies:
                return _Prepared(digest, cached, None, None)
            picture = shared.take(index, (self.detector or self.preprocessing).decode_side)
        except PictureError as error:
            return PictureError(str(error))  # a fresh one, whose traceback holds no pixels
        name = path_of(shared.picture) or "The picture"
        try:
            pixels, picture, warning = (
                self.detector.subject(picture) if self.detector else Subject(self.preprocessing.apply(picture), picture)
            )
        except PictureError as error:
            return PictureError(f"{name} {error}", code=error.code)
        copy = encode_copy(picture) if copies else None
        return _Prepared(digest, cached, pixels if cached is None else None, copy, warning and f"{name} {warning}")
