"""What every database does alike: transactions, the format check, migrating, and copying all tables."""

import contextlib
import json
import logging
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

from lookalike.collection.stores.records import Kind, ModelStamp, State
from lookalike.collection.stores.schema import FORMAT_VERSION, ColumnTypes, migration
from lookalike.core.arrays import Vectors
from lookalike.errors import ConnectionLostError, GalleryError

logger = logging.getLogger(__name__)

QUICK_TO_REWRITE = 256 << 20  # bytes
_TOKENS = ("revision", "removals", "references")
_ROWS_PER_PAGE = {"photos": 1, "copies": 128, "answers": 128}  # the other tables' rows are small
_OTHER_KIND = {
    "gallery": "is a gallery, not an inspector. Ask it with `lookalike recognize` or Gallery, or choose another one.",
    "inspector": "is an inspector, not a gallery. Ask it with `lookalike inspect` or Inspector, or choose another one.",
}


class Database(ABC):
    """Safe to share between threads. Each method is one transaction, or part of an enclosing one.

    Args:
        kind: What the caller takes it for. The first write records that. None accepts either.
    """

    name: str
    """For messages, so it holds no password."""
    identity: str | None
    """Names the place across processes, for caches. None in memory."""
    address: str | None
    """Opens it again from any folder. It holds no password, and is None in memory."""
    _TYPES: ClassVar[ColumnTypes]

    def __init__(self, kind: Kind | None) -> None:
        self._kind = kind
        self._lock = threading.RLock()
        self._is_in_transaction = False
        self.format = 0  # as the open transaction sees it

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def file_damage(self) -> str | None:
        """What is wrong with the database's own structure, if it can tell."""

    @abstractmethod
    def _rewrite(self, always: bool) -> None:
        """Write the files anew, so that they hold nothing of deleted rows. Raises `GalleryError` with what to do."""

    @abstractmethod
    def _last_id(self) -> int:
        """The highest id ever given, even if its picture is gone."""

    @abstractmethod
    def _skip_ids_to(self, last_id: int) -> None: ...

    @abstractmethod
    def _migrate_rows(self) -> None:
        """Bring an older format's content up to date, once its tables are."""

    @abstractmethod
    def _tables(self) -> list[str]: ...

    @abstractmethod
    def _transaction(self, write: bool) -> contextlib.AbstractContextManager[None]:
        """Readers see one moment, and writers take turns. Failures become `GalleryError`."""

    @abstractmethod
    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Placeholders are "?". A list parameter stands for the right side of `IN ?`."""

    @abstractmethod
    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def _cursor(self, sql: str) -> contextlib.AbstractContextManager[Any]:
        """A DB-API cursor on a query whose rows may not fit in memory."""

    @abstractmethod
    def _to_column(self, vector: Vectors) -> Any: ...

    @abstractmethod
    def _from_column(self, value: Any) -> Vectors: ...

    @contextlib.contextmanager
    def transaction(self, *, write: bool = False, revises: bool = True) -> Iterator[None]:
        """Make the calls in a block one step. An older format is migrated by the first write, as part of it.

        Args:
            write: Whether any of the calls writes.
            revises: False for a write that can change no answer, which leaves the revision as it is.
        """
        with self._lock:
            if self._is_in_transaction:
                yield
                return
            with self._transaction(write):
                self._is_in_transaction = True
                try:
                    self.format = self._stored_format()
                    if write:
                        self._prepare_to_write()
                    yield
                    if write and revises:
                        self._touch("revision")
                finally:
                    self._is_in_transaction = False

    def state(self) -> State:
        settings = {name: json.loads(value) for name, value in self.read("SELECT name, value FROM settings")}
        del settings["format_version"]
        settings.pop("last_edit", None)
        model = ModelStamp(**settings.pop("model")) if "model" in settings else None
        kind = settings.pop("kind", "gallery" if model else None)  # format 1 had only galleries
        if kind and self._kind and kind != self._kind:
            raise GalleryError(f"{self.name} {_OTHER_KIND[kind]}", code="wrong_kind")
        tokens = [settings.pop(name, "") for name in _TOKENS]
        return State(kind, model, settings, *tokens)

    def compact(self, *, always: bool) -> None:
        """Clear the files of what erased rows have left in them. Call it outside any transaction.

        Args:
            always: Also where that is slow, since the files hold more than `QUICK_TO_REWRITE`.
        """
        try:
            with self._lock:
                self._rewrite(always)
        except GalleryError as error:  # the rows are gone all the same
            logger.warning("It is erased, but traces may remain in the database's files. %s", error)

    def copy_from(self, source: "Database") -> None:
        """Fill this empty store with one moment of another.

        It copies the tables that the source has, not a list of them, so that a later format's cannot be forgotten.
        """
        with source.transaction(), self.transaction(write=True):
            self._refuse_unless_empty()
            self.execute("DELETE FROM settings")
            ours = self._tables()
            for table in sorted(source._tables(), key=lambda table: table != "pictures"):  # the others refer to it
                if table in ours:  # a user's own table is not part of the gallery
                    self._copy_table(source, table)
            self.write_setting("format_version", FORMAT_VERSION)
            if source.format < FORMAT_VERSION:
                self._migrate_rows()
            self._skip_ids_to(source._last_id())

    def _refuse_unless_empty(self) -> None:
        if self.state().model is not None:
            raise GalleryError(f"{self.name} already holds a gallery. Copy into an empty database.")

    def _copy_table(self, source: "Database", table: str) -> None:
        converters: dict[str, Any] = {"vector": lambda v: self._to_column(source._from_column(v)), "is_file": bool}
        with source._cursor(f"SELECT * FROM {table}") as cursor:
            names = [column[0] for column in cursor.description]
            insert = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
            while rows := cursor.fetchmany(_ROWS_PER_PAGE.get(table, 2048)):
                columns = zip(names, zip(*rows, strict=True), strict=True)
                converted = [map(converters[name], cells) if name in converters else cells for name, cells in columns]
                self.execute_many(insert, zip(*converted, strict=True))

    def _stored_format(self) -> int:
        rows = self.execute("SELECT value FROM settings WHERE name = 'format_version'")
        if not (rows and rows[0][0].isdecimal()):
            raise GalleryError(f"{self.name} is damaged: it does not state its format. Restore it from a backup.")
        if (version := int(rows[0][0])) > FORMAT_VERSION:
            raise GalleryError(
                f"{self.name} has gallery format {version}; this lookalike reads up to {FORMAT_VERSION}. "
                "Upgrade lookalike."
            )
        return version

    def _migrate(self) -> None:
        for statement in migration(self.format, self._TYPES):
            self.execute(statement)
        self.format = FORMAT_VERSION
        self._migrate_rows()

    def _prepare_to_write(self) -> None:
        if self.format < FORMAT_VERSION:
            self._migrate()
        if self.state().kind is None and self._kind:
            self.write_setting("kind", self._kind)

    def read(self, sql: str, *parameters: Any, since_format: int = 1) -> list[Any]:
        """A table that came with a later format reads as empty, so that reading never needs a migration."""

        def attempt() -> list[Any]:
            with self.transaction():
                return self.execute(sql, parameters) if self.format >= since_format else []

        try:
            return attempt()
        except ConnectionLostError:  # a restart cut it short, and a new transaction waits for the server
            return attempt()

    def write_setting(self, name: str, value: object) -> None:
        upsert = "INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        self.execute(upsert, [name, json.dumps(value)])

    def _touch(self, token: str) -> None:
        self.write_setting(token, secrets.token_hex(8))
