"""A server's recent answers, each with a small copy of its picture.

They lie in the store so that erasing a label reaches them, whichever program does it. Keeping one is no edit: it leaves
the revision as it is, so nothing is fitted again.
"""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

import numpy as np

from lookalike.collection.stores.database import Database
from lookalike.collection.stores.history import MOST_DAYS
from lookalike.core.arrays import Vectors

_DELETE = "DELETE FROM answers WHERE id IN ?"
_TAUGHT = "SELECT min(label) FROM pictures WHERE digest IN (answers.digest, copy_digest) AND role || '' = 'example'"


@dataclass(frozen=True)
class Answer:
    job: str
    """ "recognize", "inspect" or "find"."""
    outcome: str
    path: str | None
    labels: dict[str, int]
    """The label that it gave, or how many things or defects of each."""
    perhaps: str | None
    score: float | None
    """A recognition's confidence, or an inspection's score."""

    @property
    def names(self) -> set[str]:
        return {name for name in (*self.labels, self.perhaps) if name}


@dataclass(frozen=True)
class KeptAnswer(Answer):
    id: int
    """Its time, in microseconds since 1970."""
    time: str
    """The same in ISO 8601 and UTC."""
    taught: str | None
    """The label under which the picture is now an example."""
    skipped: bool
    """Whether someone took it out of the review queue."""


class RecentAnswers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, answer: Answer, digest: str, copy: bytes, vector: Vectors | None, *, most: int) -> None:
        """Keep an answer, and drop those that are then past the limits.

        Args:
            answer: It is passed over if one of its labels has just gone, since that may have been erased.
            digest: Of the picture that was asked about.
            copy: A small copy of that.
            vector: For the review queue, from the store's model.
            most: How many answers stay.
        """
        database = self._database
        with database.transaction(write=True, revises=False):
            held = "SELECT 1 FROM pictures WHERE role = 'example' AND label = ? LIMIT 1"
            if not (model := database.state().model) or not all(database.execute(held, [n]) for n in answer.names):
                return
            id_ = max(time.time_ns() // 1000, self.latest() + 1)
            digests = digest, hashlib.sha256(copy).hexdigest()
            embedding = None if vector is None else vector.astype("<f4").tobytes()
            row = id_, *digests, json.dumps(asdict(answer)), model.fingerprint, embedding, copy
            database.execute("INSERT INTO answers VALUES (?, 0, ?, ?, ?, ?, ?, ?)", row)
            first_too_many = "SELECT id FROM answers ORDER BY id DESC LIMIT 1 OFFSET ?"
            database.execute(f"DELETE FROM answers WHERE id < ? OR id <= ({first_too_many})", [_oldest_id(), most])

    def latest(self) -> int:
        """The newest answer's id, or 0."""
        return next((id_ for (id_,) in self._database.read("SELECT max(id) FROM answers", since_format=3) if id_), 0)

    def all(self) -> list[KeptAnswer]:
        """Newest first."""
        query = f"SELECT content, id, ({_TAUGHT}), skipped FROM answers WHERE id >= ? ORDER BY id DESC"
        return [
            KeptAnswer(**json.loads(content), id=id_, time=_time_of(id_), taught=taught, skipped=bool(skipped))
            for content, id_, taught, skipped in self._database.read(query, _oldest_id(), since_format=3)
        ]

    def vectors(self, fingerprint: str) -> dict[int, Vectors]:
        """By id, of the answers that have one from this model."""
        query = "SELECT id, embedding FROM answers WHERE fingerprint = ? AND embedding IS NOT NULL"
        return {id_: np.frombuffer(raw, "<f4") for id_, raw in self._database.read(query, fingerprint, since_format=3)}

    def picture(self, answer_id: int) -> bytes | None:
        rows = self._database.read("SELECT picture FROM answers WHERE id = ?", answer_id, since_format=3)
        return bytes(rows[0][0]) if rows else None

    def set_skipped(self, ids: Sequence[int], skipped: bool) -> None:
        if self.latest():  # else there may be no file yet
            with self._database.transaction(write=True, revises=False):
                self._database.execute("UPDATE answers SET skipped = ? WHERE id IN ?", [int(skipped), list(ids)])

    def erase(self, ids: Sequence[int] | None = None) -> None:
        """Erase these answers, or all, from the database's files too."""
        if self.latest():
            with self._database.transaction(write=True):
                every = (id_ for (id_,) in self._database.execute("SELECT id FROM answers"))
                self._database.execute(_DELETE, [list(every if ids is None else ids)])
            self._database.compact(always=False)

    def delete_showing(self, digests: list[str]) -> None:
        """Delete the answers about these pictures. Call it inside a transaction."""
        self._database.execute("DELETE FROM answers WHERE digest IN ? OR copy_digest IN ?", [digests, digests])

    def delete_of_forgotten_labels(self) -> None:
        """Call it in the transaction that has erased a label. Answers may hold any of that label's earlier names.

        A person may also be in a picture that was answered as unknown or as someone else, so with people all go.
        """
        execute, model = self._database.execute, self._database.state().model
        renamed = execute("SELECT DISTINCT was FROM changes WHERE field = 'label'")
        known = {label for (label,) in execute("SELECT DISTINCT label FROM pictures")}
        known |= {json.loads(was) for (was,) in renamed}
        answers = {id_: Answer(**json.loads(content)) for id_, content in execute("SELECT id, content FROM answers")}
        execute(_DELETE, [[id_ for id_ in answers if (model and model.biometric) or answers[id_].names - known]])


def _oldest_id() -> int:
    return time.time_ns() // 1000 - MOST_DAYS * 86_400 * 10**6


def _time_of(answer_id: int) -> str:
    return datetime.fromtimestamp(answer_id / 1e6, UTC).isoformat(timespec="seconds")
