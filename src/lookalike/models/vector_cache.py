"""Vectors on disk, keyed by a picture's content and the model, so that a second run is nearly free."""

import contextlib
import hashlib
import logging
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lookalike.core.arrays import Vectors

logger = logging.getLogger(__name__)

_SETUP = """
PRAGMA synchronous = OFF;
PRAGMA journal_mode = TRUNCATE;
CREATE TABLE IF NOT EXISTS vectors (key BLOB NOT NULL UNIQUE, vector BLOB NOT NULL);
"""
_USED_BYTES = """
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DROP_OLDEST = """
DELETE FROM vectors WHERE rowid IN
    (SELECT rowid FROM vectors ORDER BY rowid LIMIT (SELECT count(*) / 10 + 1 FROM vectors))
"""


def _sealed(key: bytes, vector: bytes) -> bytes:
    """With a checksum, since SQLite does not notice damage within a value."""
    return vector + zlib.crc32(key + vector).to_bytes(4)


class VectorCache:
    """Only an accelerator: if the file cannot be used, it warns once and work goes on without it."""

    def __init__(self, file: Path, model_key: str, max_bytes: int) -> None:
        self._file, self._model_key, self._max_bytes = file, model_key, max_bytes
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._is_usable = max_bytes > 0

    def get(self, digest: str) -> Vectors | None:
        with self._guarded():
            if self._is_usable:
                key = self._key(digest)
                row = self._connect().execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
                if row and isinstance(sealed := row[0], bytes) and _sealed(key, sealed[:-4]) == sealed:
                    return np.frombuffer(sealed[:-4], "<f4")
        return None

    def put(self, vectors: dict[str, Vectors]) -> None:
        with self._guarded():
            if self._is_usable and vectors:
                keyed = {self._key(digest): vector.astype("<f4").tobytes() for digest, vector in vectors.items()}
                rows = [(key, _sealed(key, vector)) for key, vector in keyed.items()]
                with self._connect() as connection:
                    connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
                    while connection.execute(_USED_BYTES).fetchone()[0] > self._max_bytes:
                        if not connection.execute(_DROP_OLDEST).rowcount:
                            break

    def _key(self, digest: str) -> bytes:
        # "sealed" keeps these rows apart from those of release 0.1, which may share the file and has no checksums.
        return hashlib.sha256(f"{self._model_key} {digest} sealed".encode()).digest()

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
                self._is_usable = False
                logger.warning("The vector cache %s is not usable (%s). It is safe to delete.", self._file, error)
