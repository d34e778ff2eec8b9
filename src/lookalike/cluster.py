"""Run a model on the workers of a Dask cluster. They only read and compute; every write stays with the caller.

So a task can run twice, as it does when its worker dies, and nothing is lost or written twice.
"""

import contextlib
import functools
import logging
import os
import re
import tempfile
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from PIL import Image

from lookalike.collection.collection import Collection
from lookalike.errors import InputError, LookalikeError, ModelError, PictureError, require
from lookalike.images import ImageSource, Region, as_many, path_of, snapshot, whole_of
from lookalike.models import Model, catalogue
from lookalike.models.pipeline import Embedded
from lookalike.models.runtime import Device

logger = logging.getLogger(__name__)

T = TypeVar("T")
C = TypeVar("C", bound=Collection)
Ask = Callable[[C, Iterable[ImageSource]], Iterable[T | PictureError]]

# Dask reads an empty address as a wish for a new cluster on every interface.
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:.]+\]):\d{1,5}")
_CONNECT_SECONDS, _SECONDS_BETWEEN_POLLS, _MOST_SECONDS_WITHOUT_WORKERS = 10, 2, 300
_FIRST_BATCH, _LARGEST_BATCH = 2, 32
_BYTES_IN_A_BATCH = 8 << 20  # of pictures in memory, such as a video's frames
_BATCHES_AHEAD = 4  # for each thread of the cluster


class ClusterError(LookalikeError):
    """A cluster that cannot be reached or cannot do the work."""


class ClusterModel(Model):
    """A `Model` whose pictures are embedded by the cluster at `address`. Use it in a `with` block, or `close` it.

    The workers need the same lookalike, and must see pictures and model folders under the same absolute paths.

    Args:
        address: The scheduler's, such as "tcp://host:8786".
        model: A catalogue name or a model folder. None is the default model.
        device: The workers'.
        cache: False keeps the workers from reading and writing cached vectors.
    """

    def __init__(
        self, address: str, model: str | os.PathLike[str] | None = None, *, device: Device = "cpu", cache: bool = True
    ) -> None:
        if not _ADDRESS.fullmatch(address):
            raise InputError(f'The scheduler\'s address is "{address}". Give a host and a port: tcp://host:8786.')
        self._dask = require("distributed", "cluster", "Running on a cluster")
        super().__init__(catalogue.find(model), device="cpu", cache=False, threads=1)
        self._address, self._load = address, (self.reference, self.fingerprint, device, cache)
        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:  # the last for tls:// without its certificates
            raise ClusterError(f"No Dask scheduler answers at {address} ({error}).\nCheck the address.") from error

    @classmethod
    def load(cls, *_: Any, **__: Any) -> Model:
        raise InputError("A cluster's model needs an address: ClusterModel(address, model).")

    def embed_each(
        self, images: Iterable[ImageSource], *, copies: bool = False, live: bool = False
    ) -> Iterator[Embedded | PictureError]:
        """As `Model.embed_each`. A cluster always reads ahead, so `live` changes nothing."""
        return self._run_on_pictures(functools.partial(_embed_on_worker, self._load, copies), as_many(images))

    def asking(self, ask: Ask[C, T]) -> Ask[C, T]:
        """Return a function like `ask` that runs on the workers, each with its own copy of the gallery or inspector.

        Args:
            ask: Takes the examples and some pictures, and gives an outcome for each picture, whatever the others are.
        """
        shipped: dict[str, Any] = {}

        def on_cluster(examples: C, images: Iterable[ImageSource]) -> Iterator[T | PictureError]:
            if (revision := examples.stored_state().revision) not in shipped:
                shipped.clear()
                # The result of a task, which Dask can make again if the workers that hold it die.
                with self._explaining():
                    unpack = functools.partial(_Shipped, *_packed(examples))
                    shipped[revision] = self._client.submit(unpack, pure=False)
            work = functools.partial(_ask_on_worker, self._load, type(examples), ask)
            return self._run_on_pictures(work, images, shipped[revision])

        return on_cluster

    def map(self, function: Callable[[Any], T], images: Iterable[Any], *, live: bool = False) -> Iterator[T]:
        """As `Model.map`, on the workers. `function` is pickled, and must be safe to repeat."""
        return self._run(functools.partial(_apply, function), map(snapshot, images))

    def close(self) -> None:
        """Disconnect. The cluster keeps running."""
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_on_pictures(
        self, work: Callable[..., list[T | PictureError]], images: Iterable[ImageSource], *shared: Any
    ) -> Iterator[T | PictureError]:
        sent: deque[tuple[str | None, str | None]] = deque()

        def portable(image: ImageSource) -> ImageSource:
            moved = _with_absolute_path(snapshot(image))
            sent.append((path_of(image), path_of(moved)))
            return moved

        return (_as_if_local(outcome, *sent.popleft()) for outcome in self._run(work, map(portable, images), *shared))

    def _run(self, work: Callable[..., list[T]], items: Iterable[Any], *shared: Any) -> Iterator[T]:
        """Keep a few batches in flight for each thread, so that memory is flat however long the job is."""
        waiting, pending = iter(items), deque[Any]()
        submitted, threads, polled = 0, self._threads(), time.monotonic()
        # Batches start small and grow, so that a short job is spread over every worker too.
        while batch := _take(waiting, min(_LARGEST_BATCH, _FIRST_BATCH + submitted // (2 * threads or 1))):
            with self._explaining():
                # Bound to the function, since Dask would search an argument's tuples and strings for tasks.
                pending.append(self._client.submit(functools.partial(work, batch), *shared, pure=False))
            submitted += 1
            if time.monotonic() - polled > _SECONDS_BETWEEN_POLLS:
                threads, polled = self._threads(), time.monotonic()
            while len(pending) >= _BATCHES_AHEAD * max(1, threads):
                yield from self._result(pending.popleft())
        while pending:
            yield from self._result(pending.popleft())

    def _threads(self) -> int:
        with self._explaining():
            return sum(self._client.nthreads().values())

    def _result(self, future: Any) -> Any:
        seconds_alone = 0
        while True:
            with self._explaining(), contextlib.suppress(TimeoutError):
                future.exception(timeout=_SECONDS_BETWEEN_POLLS)  # waits; a limit on `result` would cut transfers
                return future.result()
            seconds_alone = 0 if self._threads() else seconds_alone + _SECONDS_BETWEEN_POLLS
            if seconds_alone == _SECONDS_BETWEEN_POLLS:
                logger.warning("The cluster has no workers. Waiting for one: dask worker %s", self._address)
            if seconds_alone >= _MOST_SECONDS_WITHOUT_WORKERS:
                raise ClusterError(f"The cluster at {self._address} has no workers. Start some, and run this again.")

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except LookalikeError:
            raise
        except self._dask.KilledWorker as error:
            raise ClusterError("Several workers died on the same pictures. Give them more memory.") from error
        except Exception as error:  # Dask raises its own errors, the network's, and whatever a worker did
            is_lost = isinstance(error, OSError | CancelledError) or self._client.status != "running"
            advice = "Run this again once it is back" if is_lost else "Check that the workers have this same lookalike"
            raise ClusterError(f"The cluster at {self._address} failed ({error!r}).\n{advice}.") from error


def _take(items: Iterator[Any], most: int) -> list[Any]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if isinstance(whole := whole_of(item), Image.Image):
            size += 4 * whole.width * whole.height
        elif isinstance(whole, bytes | np.ndarray):
            size += len(whole) if isinstance(whole, bytes) else whole.nbytes
        if len(batch) == most or size >= _BYTES_IN_A_BATCH:
            break
    return batch


def _with_absolute_path(image: ImageSource) -> ImageSource:
    if not isinstance(whole := whole_of(image), str | os.PathLike):
        return image
    path = str(Path(whole).absolute())
    return Region(path, image.box) if isinstance(image, Region) else path


def _as_if_local(outcome: T | PictureError, given: str | None, sent: str | None) -> T | PictureError:
    if not (isinstance(outcome, PictureError) and given and sent):
        return outcome
    if str(outcome).startswith(f"{sent} does not exist") and Path(sent).exists():
        raise ClusterError(f"A worker cannot see {sent}. Mount the pictures at the same path on every machine.")
    return PictureError(str(outcome).replace(sent, given, 1))


def _apply(function: Callable[[Any], T], items: list[Any]) -> list[T]:
    return [function(item) for item in items]


_loading = threading.Lock()


def _embed_on_worker(load: tuple[Any, ...], copies: bool, images: list[ImageSource]) -> list[Embedded | PictureError]:
    with _loading:
        model = _worker_model(*load)
    return list(model.embed_each(images, copies=copies))


def _packed(examples: Collection) -> tuple[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        examples.backup(file := Path(folder, "examples.db"))
        return uuid.uuid4().hex, file.read_bytes()


@dataclass(frozen=True)
class _Shipped:
    """A gallery or an inspector on its way to the workers, equal to another by its name alone."""

    name: str
    content: bytes = field(compare=False, repr=False)


def _ask_on_worker(
    load: tuple[Any, ...], kind: Any, ask: Ask[C, T], images: list[ImageSource], shipped: _Shipped
) -> list[T | PictureError]:
    with _loading:
        examples, _ = _worker_examples(kind, shipped, _worker_model(*load))
    return list(ask(examples, images))


@functools.lru_cache(maxsize=2)
def _worker_examples(kind: Any, shipped: _Shipped, model: Model) -> tuple[Any, object]:
    """Opened and fitted once in each worker process. The folder is returned so that it lasts as long."""
    folder = tempfile.TemporaryDirectory(prefix="lookalike-")
    (file := Path(folder.name, "examples.db")).write_bytes(shipped.content)
    return kind(file, model=model), folder


@functools.lru_cache(maxsize=2)
def _worker_model(reference: str, fingerprint: str, device: Device, cache: bool) -> Model:
    """One for each worker process, shared by its threads."""
    model = Model.load(reference, device=device, cache=cache, threads=1)
    if model.fingerprint != fingerprint:
        raise ModelError(f'A worker\'s model "{reference}" differs from this one. Install the same on every machine.')
    return model
