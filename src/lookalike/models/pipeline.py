"""Embed a stream of pictures on every core: each thread hashes, decodes and encodes its own."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from lookalike.arrays import Vectors
from lookalike.errors import PictureError
from lookalike.images import ImageSource, digest_of, encode_copy, load_picture, read_once, snapshot
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.vector_cache import VectorCache

_BATCHES_AHEAD = 2  # for each thread


@dataclass(frozen=True)
class Embedded:
    digest: str
    """SHA-256 of the picture's content."""
    vector: Vectors
    copy: bytes | None = None


@dataclass(frozen=True)
class _Prepared:
    digest: str
    cached: Vectors | None
    pixels: NDArray[np.uint8] | None
    copy: bytes | None


@dataclass(frozen=True)
class Pipeline:
    preprocessing: Preprocessing
    encode: Callable[[NDArray[np.uint8]], Vectors]
    cache: VectorCache
    batch_size: int
    threads: int

    def run(self, images: Iterator[ImageSource], copies: bool) -> Iterator[Embedded | PictureError]:
        pool = ThreadPoolExecutor(self.threads, thread_name_prefix="lookalike")
        pending: deque[Future[list[Embedded | PictureError]]] = deque()
        try:
            # Snapshots are taken here, since a camera loop may reuse its buffer for the next frame.
            while batch := [snapshot(image) for image in islice(images, self.batch_size)]:
                pending.append(pool.submit(self._embed, batch, copies))
                if len(pending) > _BATCHES_AHEAD * self.threads:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _embed(self, batch: list[ImageSource], copies: bool) -> list[Embedded | PictureError]:
        prepared = [self._prepare(image, copies) for image in batch]
        pixels = {p.digest: p.pixels for p in prepared if isinstance(p, _Prepared) and p.pixels is not None}
        fresh = dict(zip(pixels, self.encode(np.stack(list(pixels.values()))), strict=True)) if pixels else {}
        self.cache.put(fresh)
        return [
            p
            if isinstance(p, PictureError)
            else Embedded(p.digest, fresh[p.digest] if p.cached is None else p.cached, p.copy)
            for p in prepared
        ]

    def _prepare(self, image: ImageSource, copies: bool) -> _Prepared | PictureError:
        try:
            image = read_once(image)
            digest = digest_of(image)
            cached = self.cache.get(digest)
            if cached is not None and not copies:
                return _Prepared(digest, cached, None, None)
            picture = load_picture(image, at_least=self.preprocessing.decode_side)
        except PictureError as error:
            return PictureError(str(error))  # a fresh one, whose traceback holds no pixels
        pixels = self.preprocessing.apply(picture) if cached is None else None
        return _Prepared(digest, cached, pixels, encode_copy(picture) if copies else None)
