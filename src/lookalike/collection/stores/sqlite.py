"""A gallery in one SQLite file, or in memory."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.collection.stores.database import QUICK_TO_REWRITE, Database
from lookalike.collection.stores.records import Kind
from lookalike.collection.stores.schema import ColumnTypes, migration
from lookalike.collection.stores.store import Store
from lookalike.core.arrays import Vectors
from lookalike.errors import GalleryError

_APPLICATION_ID = int.from_bytes(b"LkLk")
_PRAGMAS = (
    "foreign_keys = ON",
    "secure_delete = ON",
    "synchronous = EXTRA",  # a commit is the journal's deletion, which only this level flushes
    "fullfsync = ON",  # on macOS, a plain flush stops at the drive's cache
)
_SIZE = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
_SECONDS_TO_WAIT = 120
_SECONDS_PER_TRY = 0.5
_ADVICE = {
    "SQLITE_FULL": "The disk is full. Free some space and run the command again; what was stored before is safe.",
    "SQLITE_IOERR": "The disk failed or is full. Check it and run the command again; what was stored before is safe.",
    "SQLITE_BUSY": "Another program has kept it locked. Try again when that has finished.",
    "SQLITE_READONLY": "Check the permissions of the file and its folder.",
    "SQLITE_CANTOPEN": "Check the path, and the permissions of the file and its folder.",
    "SQLITE_NOTADB": "It is not a lookalike gallery. The gallery comes first in a command, before the pictures.",
    "SQLITE_CORRUPT": "The file is damaged. Restore it from a backup.",
}
_CODES = {"SQLITE_FULL": "disk_full", "SQLITE_IOERR": "disk_full", "SQLITE_READONLY": "read_only"}


class SqliteStore(Store):
    """The file appears with the first write, so that a mistyped path leaves nothing behind."""

    _TYPES = ColumnTypes("INTEGER", "AUTOINCREMENT", "BLOB", "BLOB")

    def __init__(self, file: Path | None, *, create: bool, kind: Kind | None = None) -> None:
        super().__init__(kind)
        self.name = str(file) if file else "The gallery"
        self._file = file.absolute() if file else None
        self.identity = str(file.resolve()) if file else None
        self.address = str(self._file) if file else None
        if file and file.is_dir():
            raise GalleryError(
                f"{file} is a folder, not a gallery. To make one from it: lookalike add gallery.db {file}"
            )
        if file and not create and not file.exists():
            raise GalleryError(f"{file} does not exist. Check the path, or create it: lookalike add {file} FOLDER")
        self._connection = self._connect(":memory:")  # stands in, empty, until there is a file
        self._is_settled = file is None

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def file_damage(self) -> str | None:
        with self.transaction():
            ((size,),) = self.execute(_SIZE)
            # SQLite reads the missing end of its last page as zeros, without complaint.
            if self._file and self._is_settled and (missing := size - self._file.stat().st_size) > 0:
                return f"its last {missing:,} bytes are missing"
            return None if self.execute("PRAGMA quick_check(1)") == [("ok",)] else "some of its pages are corrupt"

    def copy_from(self, source: Database) -> None:
        """One file is copied to another page by page, so the copy keeps its format and opens wherever it did."""
        if not isinstance(source, SqliteStore):
            super().copy_from(source)
            return
        with source.transaction(), self._lock, self._explaining():
            self._settle(write=True)
            self._refuse_unless_empty()
            source._connection.backup(self._connection, pages=4096, progress=lambda *_: None)  # a chance for Ctrl-C

    def serialize(self) -> bytes:
        return self._connection.serialize()

    def deserialize(self, content: bytes) -> None:
        self._connection.deserialize(content)

    def _rewrite(self, always: bool) -> None:
        """`secure_delete` zeroes a deleted row, but not the stale copies that moving it between pages has left."""
        with self._explaining():
            if always or self.execute(_SIZE)[0][0] <= QUICK_TO_REWRITE:
                self.execute("VACUUM")
            self.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # in case its owner has switched the file to WAL

    def _last_id(self) -> int:
        return self.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence")[0][0]

    def _skip_ids_to(self, last_id: int) -> None:
        self.execute("DELETE FROM sqlite_sequence")
        self.execute("INSERT INTO sqlite_sequence VALUES ('pictures', ?)", [last_id])

    def _tables(self) -> list[str]:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        return [name for (name,) in self.execute(query)]

    @contextlib.contextmanager
    def _transaction(self, write: bool) -> Iterator[None]:
        with self._explaining():
            self._settle(write)
            with _begun(self._connection, write):
                yield

    def _settle(self, write: bool) -> None:
        if self._file and not self._is_settled and (write or (self._file.exists() and self._file.stat().st_size)):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._connection, stand_in = self._connect(self._file), self._connection
            self._is_settled = True
            stand_in.close()

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            kind = "_".join(getattr(error, "sqlite_errorname", "SQLITE_CANTOPEN").split("_")[:2])
            message = f"{self.name} cannot be used ({error}). {_ADVICE.get(kind, '')}".strip()
            raise GalleryError(message, code=_CODES.get(kind)) from error

    def _connect(self, file: Path | str) -> sqlite3.Connection:
        # The default rollback journal is kept: WAL fails on network drives.
        connection = sqlite3.connect(file, timeout=_SECONDS_PER_TRY, isolation_level=None, check_same_thread=False)
        try:
            for pragma in _PRAGMAS:
                _run(connection, f"PRAGMA {pragma}")
            if _is_blank(connection):
                with _begun(connection, write=True):
                    if _is_blank(connection):  # another process may have come first
                        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                        for statement in migration(0, self._TYPES):
                            connection.execute(statement)
            if _run(connection, "PRAGMA application_id") != [(_APPLICATION_ID,)]:
                raise GalleryError(f"{self.name} is another program's database, not a gallery. Choose another file.")
        except BaseException:
            connection.close()
            raise
        return connection

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        bound = [json.dumps(value) if isinstance(value, list) else value for value in parameters]
        return _run(self._connection, sql.replace("IN ?", "IN (SELECT value FROM json_each(?))"), bound)

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    def _cursor(self, sql: str) -> contextlib.AbstractContextManager[Any]:
        return contextlib.closing(self._connection.execute(sql))

    def _to_column(self, vector: Vectors) -> bytes:
        return vector.astype("<f4", copy=False).tobytes()

    def _from_column(self, value: bytes) -> Vectors:
        return np.frombuffer(value, "<f4")


@contextlib.contextmanager
def _begun(connection: sqlite3.Connection, write: bool) -> Iterator[None]:
    try:
        # A deferred write would fail at once, rather than wait, when it met another writer.
        _run(connection, "BEGIN IMMEDIATE" if write else "BEGIN")
        yield
        if write:  # a reader has nothing to commit, and may not once it has met a corrupt page
            _run(connection, "COMMIT")
    finally:
        connection.rollback()


def _run(connection: sqlite3.Connection, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
    """Wait for a lock in short tries, since SQLite's own wait is deaf to Ctrl-C."""
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while True:
        try:
            return connection.execute(sql, parameters).fetchall()
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


def _is_blank(connection: sqlite3.Connection) -> bool:
    return not _run(connection, "SELECT 1 FROM sqlite_master LIMIT 1")
