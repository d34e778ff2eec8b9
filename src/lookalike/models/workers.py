"""The worker pool. Threads are enough, since decoding and ONNX Runtime release Python's lock."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_AHEAD = 2  # for each thread


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, *, live: bool = False
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order. Unlike `Executor.map`, it takes items only as it needs them.

    Args:
        function: Runs on the workers.
        items: Read on the caller's thread, unless `live`.
        threads: The number of workers.
        live: Read `items` on a thread of their own, so that no result waits for the next item to arrive.
    """
    pool = ThreadPoolExecutor(threads, thread_name_prefix="lookalike")
    futures = (pool.submit(function, item) for item in items)
    started = (_ahead_on_a_thread if live else _ahead)(futures, _ITEMS_AHEAD * threads)
    try:
        for future in started:
            yield future.result()
    finally:
        started.close()
        pool.shutdown(cancel_futures=True)


def _ahead(futures: Iterator[Future[Result]], count: int) -> Generator[Future[Result], None, None]:
    pending: deque[Future[Result]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > count:
            yield pending.popleft()
    yield from pending


def _ahead_on_a_thread(futures: Iterator[Future[Result]], count: int) -> Generator[Future[Result], None, None]:
    pending: SimpleQueue[Future[Result] | BaseException | None] = SimpleQueue()
    room, abandoned = threading.Semaphore(count), threading.Event()

    def read() -> None:
        try:
            while room.acquire() and not abandoned.is_set() and (future := next(futures, None)):
                pending.put(future)
            pending.put(None)
        except BaseException as error:
            pending.put(error)

    threading.Thread(target=read, name="lookalike-reader", daemon=True).start()  # it may wait for input for ever
    try:
        while (arrived := pending.get()) is not None:
            if isinstance(arrived, BaseException):
                raise arrived
            room.release()
            yield arrived
    finally:
        abandoned.set()
        room.release()
