"""What lookalike remembers about files from one run to the next, kept in the cache folder."""

import contextlib
import hashlib
import os
import sqlite3
from typing import Any

from lookalike.core.settings import cache_folder

_SETUP = """
PRAGMA synchronous = OFF;
PRAGMA journal_mode = TRUNCATE;
CREATE TABLE IF NOT EXISTS notes (topic BLOB, path BLOB, note TEXT, PRIMARY KEY (topic, path)) WITHOUT ROWID;
"""


class Ledger(contextlib.AbstractContextManager["Ledger"]):
    """A line of text for each path, under one topic. If the cache folder fails, notes last only while it is open."""

    def __init__(self, topic: str) -> None:
        self._topic = hashlib.sha256(os.fsencode(topic)).digest()[:16]  # it may hold a database's password
        self._connection: sqlite3.Connection | None = None

    def get(self, path: str) -> str | None:
        rows = self._execute("SELECT note FROM notes WHERE topic = ? AND path = ?", path)
        return rows[0][0] if rows else None

    def put(self, path: str, note: str) -> None:
        self._execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", path, note)

    def forget(self, path: str) -> None:
        self._execute("DELETE FROM notes WHERE topic = ? AND path = ?", path)

    def __exit__(self, *_: object) -> None:
        if self._connection:
            self._connection.close()

    def _execute(self, statement: str, path: str, *more: str) -> list[Any]:
        values, file = [self._topic, os.fsencode(path), *more], cache_folder() / "ledger.db"
        try:
            if self._connection is None:
                file.parent.mkdir(parents=True, exist_ok=True)
                self._connection = _connect(file)
            return self._connection.execute(statement, values).fetchall()
        except (sqlite3.Error, OSError):
            self._connection = _connect(":memory:")
            return self._connection.execute(statement, values).fetchall()


def _connect(file: os.PathLike[str] | str) -> sqlite3.Connection:
    connection = sqlite3.connect(file, timeout=30, isolation_level=None)
    connection.executescript(_SETUP)
    return connection
