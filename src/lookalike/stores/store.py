"""A gallery's tables and every query on them. A subclass supplies the connection and the column types."""

import contextlib
import json
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from lookalike.arrays import Vectors
from lookalike.errors import GalleryError
from lookalike.stores.records import ModelStamp, NewPicture, Role, State, StoredPicture

FORMAT_VERSION = 1
_COLUMNS = "id, role, label, digest, path, is_file"
# Hides the column from SQLite's planner, which would scan the label index rather than look up a few ids or digests.
_ROLE = "role || ''"
_PAGE = 4096


def schema(id_type: str, numbering: str, bytes_type: str, vector_type: str) -> list[str]:
    """Vectors and copies have their own tables, so that listing pictures reads neither."""
    owner = f"id {id_type} PRIMARY KEY REFERENCES pictures (id) ON DELETE CASCADE"
    return [
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        f"""CREATE TABLE pictures (id {id_type} PRIMARY KEY {numbering}, role TEXT NOT NULL, label TEXT NOT NULL,
            digest TEXT NOT NULL, path TEXT, is_file BOOLEAN NOT NULL, UNIQUE (digest, role))""",
        "CREATE INDEX pictures_by_label ON pictures (role, label, id)",
        f"CREATE TABLE vectors ({owner}, vector {vector_type} NOT NULL)",
        f"CREATE TABLE copies ({owner}, content {bytes_type} NOT NULL)",
        f"CREATE TABLE staged_vectors ({owner}, fingerprint TEXT NOT NULL, vector {vector_type} NOT NULL)",
        f"INSERT INTO settings VALUES ('format_version', '{FORMAT_VERSION}')",
    ]


class Store(ABC):
    """Safe to share between threads. Each method is one transaction, or part of an enclosing one."""

    name: str
    """For messages, so it holds no password."""
    identity: str | None
    """Names the place across processes, for caches. None in memory."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._is_in_transaction = False

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def last_id(self) -> int:
        """The highest id ever given, even if its picture is gone."""

    @abstractmethod
    def skip_ids_to(self, last_id: int) -> None: ...

    @abstractmethod
    def _transaction(self, write: bool) -> contextlib.AbstractContextManager[None]:
        """Readers see one moment, and writers take turns. Failures become `GalleryError`."""

    @abstractmethod
    def _execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Placeholders are "?". A list parameter stands for the right side of `IN ?`."""

    @abstractmethod
    def _execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def _to_column(self, vector: Vectors) -> Any: ...

    @abstractmethod
    def _from_column(self, value: Any) -> Vectors: ...

    @contextlib.contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        with self._lock:
            if self._is_in_transaction:
                yield
                return
            with self._transaction(write):
                self._is_in_transaction = True
                try:
                    yield
                    if write:
                        self._touch("revision")
                finally:
                    self._is_in_transaction = False

    def state(self) -> State:
        stored = dict(self._read("SELECT name, value FROM settings"))
        if int(version := stored["format_version"]) > FORMAT_VERSION:
            raise GalleryError(
                f"{self.name} has gallery format {version}; this lookalike reads up to {FORMAT_VERSION}. "
                "Upgrade lookalike."
            )
        settings = {name: json.loads(value) for name, value in stored.items()}
        model = ModelStamp(**settings["model"]) if "model" in settings else None
        tokens = (settings.get(name, "") for name in ("revision", "removals", "references"))
        return State(model, settings.get("false_accept_rate"), *tokens)

    def label_counts(self) -> dict[str, int]:
        return dict(sorted(self._read("SELECT label, count(*) FROM pictures WHERE role = 'example' GROUP BY label")))

    def count_examples(self, up_to: int) -> int:
        return self._read("SELECT count(*) FROM (SELECT 1 FROM pictures WHERE role = 'example' LIMIT ?) AS t", up_to)[
            0
        ][0]

    def first_labels(self, count: int) -> list[str]:
        """Steps from label to label, where DISTINCT might read every example."""
        query, labels = "SELECT min(label) FROM pictures WHERE role = 'example' AND label > ?", [""]
        while len(labels) <= count and (label := self._read(query, labels[-1])[0][0]) is not None:
            labels.append(label)
        return labels[1:]

    def pictures(self, role: Role, *, label: str | None = None) -> list[StoredPicture]:
        return self._select("role = ?", role) if label is None else self._select("role = ? AND label = ?", role, label)

    def example_stamps(self, after: int) -> list[tuple[int, str]]:
        """The id and the first 16 digits of the digest, for each example with a higher id."""
        return self._read(
            f"SELECT id, substr(digest, 1, 16) FROM pictures WHERE id > ? AND {_ROLE} = 'example' ORDER BY id", after
        )

    def with_ids(self, ids: Sequence[int]) -> list[StoredPicture]:
        return self._select(f"id IN ? AND {_ROLE} = 'example'", [int(id_) for id_ in ids if abs(id_) < 2**63])

    def with_digests(self, digests: Sequence[str], role: Role = "example") -> dict[str, StoredPicture]:
        return {found.digest: found for found in self._select(f"digest IN ? AND {_ROLE} = ?", list(digests), role)}

    def newest(self, labels: Sequence[str], per_label: int) -> list[StoredPicture]:
        query = f"SELECT {_COLUMNS} FROM pictures WHERE role = 'example' AND label = ? ORDER BY id DESC LIMIT ?"
        with self.transaction():
            return [StoredPicture(*row) for label in labels for row in self._execute(query, [label, per_label])]

    def vectors(self, pictures: Sequence[StoredPicture]) -> Vectors:
        """Call it in the transaction that found the pictures, or one of them may be gone."""
        return self.vectors_by_id([picture.id for picture in pictures])

    def vectors_by_id(self, ids: list[int]) -> Vectors:
        vectors = np.empty((0, 0), np.float32)
        for start in range(0, len(ids), _PAGE):
            found = self.surviving_vectors(ids[start : start + _PAGE])
            page = np.array([found[id_] for id_ in ids[start : start + _PAGE]], np.float32)
            if not start:
                vectors = np.empty((len(ids), page.shape[1]), np.float32)
            vectors[start : start + _PAGE] = page
        return vectors

    def surviving_vectors(self, ids: list[int]) -> dict[int, Vectors]:
        """Ids that have been removed are left out."""
        rows = self._read("SELECT id, vector FROM vectors WHERE id IN ?", ids)
        return {id_: self._from_column(value) for id_, value in rows}

    def copies(self, ids: Sequence[int]) -> dict[int, bytes]:
        return {id_: bytes(copy) for id_, copy in self._read("SELECT id, content FROM copies WHERE id IN ?", list(ids))}

    def insert(self, role: Role, pictures: Sequence[NewPicture], model: ModelStamp) -> list[tuple[StoredPicture, bool]]:
        """Store the pictures whose digests are new. For each, return its row and whether this call made it."""
        with self.transaction(write=True):
            self._claim(model)
            present = self.with_digests([picture.digest for picture in pictures], role)
            new: dict[str, NewPicture] = {}
            for picture in pictures:
                if picture.digest not in present:
                    new.setdefault(picture.digest, picture)
            self._execute_many(
                "INSERT INTO pictures (role, label, digest, path, is_file) VALUES (?, ?, ?, ?, ?)",
                [(role, p.label, p.digest, p.path, p.is_file) for p in new.values()],
            )
            present |= self.with_digests(list(new), role)
            made = [(present[digest].id, picture) for digest, picture in new.items()]
            self._attach({id_: p.vector for id_, p in made}, {id_: p.copy for id_, p in made if p.copy})
            if role != "example":
                self._touch("references")
        return [(present[picture.digest], new.pop(picture.digest, None) is not None) for picture in pictures]

    def restore(self, pictures: Sequence[StoredPicture], vectors: Vectors, copies: dict[int, bytes]) -> None:
        """Write another store's rows under their own ids."""
        with self.transaction(write=True):
            rows = [picture._replace(is_file=bool(picture.is_file)) for picture in pictures]
            self._execute_many(f"INSERT INTO pictures ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", rows)
            self._attach({p.id: vector for p, vector in zip(pictures, vectors, strict=True)}, copies)

    def delete(self, pictures: Sequence[StoredPicture]) -> None:
        with self.transaction(write=True):
            self._execute("DELETE FROM pictures WHERE id IN ?", [[picture.id for picture in pictures]])
            for token in {"removals" if picture.role == "example" else "references" for picture in pictures}:
                self._touch(token)

    def update(self, pictures: Sequence[StoredPicture]) -> None:
        """Save these pictures' labels and paths."""
        with self.transaction(write=True):
            rows = [(picture.label, picture.path, bool(picture.is_file), picture.id) for picture in pictures]
            self._execute_many("UPDATE pictures SET label = ?, path = ?, is_file = ? WHERE id = ?", rows)

    def set_false_accept_rate(self, rate: float | None) -> None:
        with self.transaction(write=True):
            self._set("false_accept_rate", rate)

    def unstaged(self, model: ModelStamp) -> list[StoredPicture]:
        """The pictures, of every role, that still need a vector from this model."""
        return self._select(
            "NOT EXISTS (SELECT 1 FROM staged_vectors s WHERE s.id = pictures.id AND fingerprint = ?)",
            model.fingerprint,
        )

    def without_copies(self) -> list[StoredPicture]:
        return self._select("NOT EXISTS (SELECT 1 FROM copies WHERE copies.id = pictures.id)")

    def stage(self, vectors: dict[int, Vectors], model: ModelStamp) -> None:
        """Set a new model's vectors aside. The gallery keeps answering with the old ones until `switch_model`."""
        with self.transaction(write=True):
            self._execute("DELETE FROM staged_vectors WHERE id IN ?", [list(vectors)])
            rows = [
                (p.id, model.fingerprint, self._to_column(vectors[p.id]))
                for p in self._select("id IN ?", list(vectors))
            ]
            self._execute_many("INSERT INTO staged_vectors VALUES (?, ?, ?)", rows)

    def switch_model(self, model: ModelStamp) -> bool:
        """Put the staged vectors in place, unless pictures have arrived that lack one."""
        with self.transaction(write=True):
            current = self.state().model
            if current and current.fingerprint != model.fingerprint:
                if self.unstaged(model):
                    return False
                self._execute("DELETE FROM vectors")
                self._execute("INSERT INTO vectors SELECT id, vector FROM staged_vectors")
                self._touch("removals")
            self._execute("DELETE FROM staged_vectors")
            self._set("model", vars(model))
        return True

    def _attach(self, vectors: dict[int, Vectors], copies: dict[int, bytes]) -> None:
        self._execute_many("INSERT INTO vectors VALUES (?, ?)", ((i, self._to_column(v)) for i, v in vectors.items()))
        self._execute_many("INSERT INTO copies VALUES (?, ?)", copies.items())

    def _claim(self, model: ModelStamp) -> None:
        current = self.state().model
        if current is None:
            self._set("model", vars(model))
        elif current.fingerprint != model.fingerprint:
            raise GalleryError(f'{self.name} has been switched to the model "{current.reference}". Open it again.')

    def _select(self, condition: str, *parameters: Any) -> list[StoredPicture]:
        rows = self._read(f"SELECT {_COLUMNS} FROM pictures WHERE {condition} ORDER BY id", *parameters)
        return [StoredPicture(*row) for row in rows]

    def _read(self, sql: str, *parameters: Any) -> list[Any]:
        with self.transaction():
            return self._execute(sql, parameters)

    def _set(self, name: str, value: object) -> None:
        upsert = "INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        self._execute(upsert, [name, json.dumps(value)])

    def _touch(self, token: str) -> None:
        self._set(token, secrets.token_hex(8))
