"""A gallery shared through PostgreSQL with pgvector, in the schema "lookalike" of a database."""

import contextlib
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lookalike.arrays import Vectors
from lookalike.errors import ConnectionLostError, GalleryError, require
from lookalike.stores.store import Store, schema

psycopg = require("psycopg", "postgres", "A PostgreSQL gallery")
pgvector = require("pgvector.psycopg", "postgres", "A PostgreSQL gallery")

_WRITERS_TURN = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'lookalik')})"
_SECONDS_TO_RECONNECT = 30
_URL_ADVICE = (
    "The database URL is not valid. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any "
    "@, / or % in the password, or leave the password to the variable PGPASSWORD."
)


class PostgresStore(Store):
    def __init__(self, url: str, *, create: bool) -> None:
        super().__init__()
        self._parameters = _parse(url)
        user, host, port, database = (self._parameters.get(key) for key in ("user", "host", "port", "dbname"))
        self.name = (
            f"postgresql://{f'{user}@' if user else ''}{host or ''}{f':{port}' if port else ''}/{database or ''}"
        )
        self.identity = self.name
        self._is_closed = False
        with self._explaining():
            self._connection = self._connect(create)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._connection.close()

    def last_id(self) -> int:
        return self._read("SELECT last_value - (NOT is_called)::int FROM pictures_id_seq")[0][0]

    def skip_ids_to(self, last_id: int) -> None:
        with self.transaction(write=True):
            self._execute("SELECT setval('pictures_id_seq', ?, false)", [last_id + 1])

    @contextlib.contextmanager
    def _transaction(self, write: bool) -> Iterator[None]:
        with self._explaining():
            # Writers take turns, so ids are committed in order, and a reader that has seen one has seen all before it.
            self._begin(f"BEGIN; {_WRITERS_TURN}" if write else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            try:
                yield
            except BaseException:
                with contextlib.suppress(psycopg.Error):
                    self._connection.rollback()
                raise
            self._connection.commit()

    def _begin(self, statement: str) -> None:
        """Waits out a restart of the server."""
        deadline = time.monotonic() + _SECONDS_TO_RECONNECT
        while True:
            try:
                if self._connection.closed and not self._is_closed:
                    self._connection = self._connect(create=False)
                self._connection.execute(statement)
                return
            except psycopg.OperationalError:
                if self._is_closed or time.monotonic() > deadline:
                    raise
                self._connection.close()
                time.sleep(0.2)

    def _connect(self, create: bool) -> Any:
        connection = psycopg.connect(**{"connect_timeout": 10, **self._parameters}, autocommit=True)
        try:
            if not _has_gallery(connection):
                if not create:
                    raise GalleryError(
                        f"{self.name} holds no gallery. Check the URL, or create one with: lookalike add"
                    )
                _create_tables(connection)
            _enter_schema(connection)
            pgvector.register_vector(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            reason = " ".join(str(error).split())
            if password := self._parameters.get("password"):
                reason = reason.replace(password, "***")
            is_lost = isinstance(error, psycopg.OperationalError)
            raise (ConnectionLostError if is_lost else GalleryError)(
                f"{self.name} cannot be used ({reason}).\n"
                "Check that the server runs and has pgvector, and that the user may write. What was stored is safe."
            ) from None  # the cause may quote the password

    def _execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        cursor = self._connection.execute(_in_dialect(sql), parameters, binary=True)
        return cursor.fetchall() if cursor.description else []

    def _execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.cursor().executemany(_in_dialect(sql), rows)

    def _to_column(self, vector: Vectors) -> Vectors:
        return vector

    def _from_column(self, value: Any) -> Vectors:
        return value.to_numpy()


def _parse(url: str) -> dict[str, str]:
    # An unescaped @ or / would make part of the password pass for a host, and so appear in messages.
    if re.search("[@/].*@", url.partition("//")[2]):
        raise GalleryError(_URL_ADVICE)
    with contextlib.suppress(psycopg.Error):
        if re.match("postgres(ql)?://", url):
            return psycopg.conninfo.conninfo_to_dict(url)
    raise GalleryError(_URL_ADVICE)


def _in_dialect(sql: str) -> str:
    return sql.replace("IN ?", "= ANY(?)").replace("?", "%s")


def _has_gallery(connection: Any) -> bool:
    query = "SELECT 1 FROM pg_tables WHERE schemaname = 'lookalike' AND tablename = 'settings'"
    return connection.execute(query).fetchone() is not None


def _enter_schema(connection: Any) -> None:
    connection.execute("SELECT set_config('search_path', 'lookalike, ' || current_setting('search_path'), false)")


def _create_tables(connection: Any) -> None:
    with connection.transaction():
        connection.execute(_WRITERS_TURN)
        if not _has_gallery(connection):  # another process may have come first
            connection.execute("CREATE EXTENSION IF NOT EXISTS vector; CREATE SCHEMA IF NOT EXISTS lookalike")
            _enter_schema(connection)
            for statement in schema("BIGINT", "GENERATED BY DEFAULT AS IDENTITY", "BYTEA", "vector"):
                connection.execute(statement)
