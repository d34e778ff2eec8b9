"""Arrays on disk that can be computed again: vectors, patches, indexes and fitted states."""

import contextlib
import dataclasses
import hashlib
import logging
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy

from lookalike.core.settings import cache_folder, vector_cache_bytes

logger = logging.getLogger(__name__)

Value = TypeVar("Value")
"""A numeric array, a number, or a dataclass or tuple of these."""

_SETUP = """
PRAGMA synchronous = OFF;
PRAGMA journal_mode = TRUNCATE;
CREATE TABLE IF NOT EXISTS entries (key BLOB NOT NULL UNIQUE, content BLOB NOT NULL, checksum INTEGER NOT NULL);
"""
_USED_BYTES = """
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DROP_OLDEST = """
DELETE FROM entries WHERE rowid IN
    (SELECT rowid FROM entries ORDER BY rowid LIMIT (SELECT count(*) / 10 + 1 FROM entries))
"""


class Cache:
    """A file in the cache folder, whose oldest entries go when it is full. If it fails, work goes on without it.

    Args:
        name: The file's stem. Each file has its own limit, so that large patches do not push vectors out.
        scope: Part of every key, such as a model's fingerprint.
        enabled: False neither reads nor writes.
    """

    def __init__(self, name: str, scope: object = None, *, enabled: bool = True) -> None:
        self._file, self._scope = cache_folder() / "arrays" / f"{name}.db", scope
        self._most_bytes = vector_cache_bytes() if enabled else 0
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def get(self, key: object, kind: type[Value]) -> Value | None:
        """Return what was put under a key with the same `repr`, or None if it is absent or damaged."""
        hashed = self._hashed(key)
        with self._guarded():
            if self._most_bytes:
                row = self._connect().execute("SELECT * FROM entries WHERE key = ?", [hashed]).fetchone()
                # SQLite does not notice damage within a value, and zeroed numbers would still compute.
                if row and isinstance(row[1], bytes) and zlib.crc32(row[1], zlib.crc32(hashed)) == row[2]:
                    with contextlib.suppress(KeyError):  # another version's dataclass
                        return _assembled(kind, safetensors.numpy.load(row[1]), "value")
        return None

    def put(self, values: Mapping[Any, object]) -> None:
        with self._guarded():
            if self._most_bytes and values:
                saved = {self._hashed(k): safetensors.numpy.save(dict(arrays_of(v))) for k, v in values.items()}
                rows = [(key, content, zlib.crc32(content, zlib.crc32(key))) for key, content in saved.items()]
                with self._connect() as connection:
                    connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
                    while connection.execute(_USED_BYTES).fetchone()[0] > self._most_bytes:
                        if not connection.execute(_DROP_OLDEST).rowcount:
                            break

    def remember(self, key: object, kind: type[Value], compute: Callable[[], Value]) -> Value:
        """Return the cached value, or compute and cache it."""
        if (value := self.get(key, kind)) is None:
            self.put({key: (value := compute())})
        return value

    def _hashed(self, key: object) -> bytes:
        return hashlib.sha256(repr((self._scope, key)).encode()).digest()

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                self._file, timeout=30, check_same_thread=False, isolation_level="IMMEDIATE"
            )
            self._connection.executescript(_SETUP)
        return self._connection

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                self._most_bytes = 0
                logger.warning("The cache %s is not usable (%s). It is safe to delete.", self._file, error)


def number_for(value: object) -> int:
    """Return a number that stands for anything's `repr`, so that a cached value can hold a token."""
    return int.from_bytes(hashlib.sha256(repr(value).encode()).digest()[:7])


def arrays_of(value: Any, name: str = "value") -> Iterator[tuple[str, np.ndarray]]:
    """Yield every array and number in a dataclass, under a dotted name."""
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from arrays_of(getattr(value, field.name), f"{name}.{field.name}")
    elif isinstance(value, tuple):
        yield name, np.asarray(len(value))
        for index, item in enumerate(value):
            yield from arrays_of(item, f"{name}.{index}")
    else:
        yield name, np.asarray(value, order="C")


def _assembled(kind: Any, arrays: Mapping[str, np.ndarray], name: str) -> Any:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        kinds = get_type_hints(kind)
        return kind(*(_assembled(kinds[f.name], arrays, f"{name}.{f.name}") for f in dataclasses.fields(kind)))
    if get_origin(kind) is tuple:
        return tuple(_assembled(get_args(kind)[0], arrays, f"{name}.{index}") for index in range(arrays[name].item()))
    return arrays[name].item() if kind in (bool, int, float) else arrays[name]
