"""A store's history: for each edit, the values that it changed, with what they were and what they became.

A removed picture stays in its tables, marked with the edit that removed it, until that edit leaves the history.
"""

import contextlib
import json
import secrets
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from lookalike.collection.stores.database import Database
from lookalike.core.text import counted
from lookalike.reports.record import Record

MOST_EDITS, MOST_DAYS = 1000, 30

# One row for each clause of a summary. Where the least and the greatest value agree, the clause can name it.
_CLAUSES = """SELECT edit, field, count(*), min(label), max(label), min(was), max(was), min(became), max(became)
    FROM changes WHERE edit IN ? GROUP BY edit, field, became = 'false'
    ORDER BY edit, field = 'details', field, min(became)"""
_MOVES = {"rename": "renamed {} to {}", "merge": "merged {} into {}"}


@dataclass(frozen=True)
class Edit(Record):
    summary: str
    """What changed, in a sentence."""
    id: int
    """Rises with each edit, and is never reused."""
    time: str
    """When it began, in ISO 8601 and UTC."""
    action: str
    """A verb for programs, such as "add", "remove", "rename", "merge", "describe", "calibrate" or "undo"."""
    state: Literal["done", "undone", "partly undone"]
    undoes: int | None
    """For an undo, the edit that it took back."""


class Change(NamedTuple):
    field: str
    """Of a picture: "label", "path", or its role for whether it is held. Else "details", "setting" or "model"."""
    subject: str
    """The picture's id, the label whose details they are, or the setting's name."""
    label: str
    """The label or the setting that the summary names."""
    was: Any
    became: Any


@dataclass
class OpenEdit:
    """An edit in progress, which may take many transactions."""

    action: str | None = None
    id: int | None = None
    """None while it has changed nothing."""
    undoes: int | None = None
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    """Finds its row again, which `id` cannot after a commit that may or may not have happened."""


class History:
    def __init__(self, database: Database) -> None:
        self._database, self._thread = database, threading.local()

    @property
    def open_edit(self) -> OpenEdit | None:
        """The calling thread's, since threads share a store."""
        return getattr(self._thread, "edit", None)

    @contextlib.contextmanager
    def editing(self, action: str | None) -> Iterator[OpenEdit]:
        """Record a block's changes as one edit, or as part of an enclosing one."""
        outer = self.open_edit
        edit = self._thread.edit = outer or OpenEdit()
        edit.action = edit.action or action
        try:
            yield edit
        finally:
            self._thread.edit = outer

    def record(self, changes: Sequence[Change]) -> int | None:
        """Call it in the transaction that makes the changes. Returns the edit's id, if there are any."""
        if not (changes := [change for change in changes if change.was != change.became]):
            return None
        edit = self._enter()
        self._database.execute_many(
            "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (edit, field, subject) DO UPDATE SET became = excluded.became",
            ((edit, *change[:3], json.dumps(change.was), json.dumps(change.became)) for change in changes),
        )
        return edit

    def record_additions(self, first_id: int) -> None:
        """As `record`, for the pictures from this id on, which the open transaction added. It saves a trip for each."""
        self._database.execute(
            "INSERT INTO changes SELECT ?, role, CAST(id AS TEXT), label, 'false', 'true' FROM pictures WHERE id >= ?",
            [self._enter(), first_id],
        )

    def edits(self, condition: str, *parameters: Any, limit: int = MOST_EDITS) -> list[Edit]:
        """Return the newest edits that meet an SQL condition, newest first."""
        query = f"SELECT id, time, action, state, undoes FROM edits WHERE {condition} ORDER BY id DESC LIMIT ?"
        with self._database.transaction():
            rows = self._database.read(query, *parameters, limit, since_format=3)
            actions, clauses = {row[0]: row[2] for row in rows}, {row[0]: list[str]() for row in rows}
            for edit, *group in self._database.read(_CLAUSES, list(actions), since_format=3):
                clauses[edit].append(_clause(actions[edit], *group))
        return [Edit(_sentence(clauses[row[0]]), *row) for row in rows]

    def changes(self, edit: int) -> list[Change]:
        rows = self._database.read("SELECT field, subject, label, was, became FROM changes WHERE edit = ?", edit)
        return [Change._make((*row[:3], json.loads(row[3]), json.loads(row[4]))) for row in rows]

    def fingerprint(self, edit: int) -> str | None:
        """That of the store's model when the edit was made."""
        return self._database.read("SELECT fingerprint FROM edits WHERE id = ?", edit)[0][0]

    def renames(self, since: int) -> list[tuple[int, str, str]]:
        """The edit, the old name and the new one, of each rename or merge from this edit on that still stands."""
        query = """SELECT DISTINCT id, was, became FROM edits JOIN changes ON edit = id AND field = 'label'
            WHERE id >= ? AND action IN ? AND state = 'done' ORDER BY id"""
        rows = self._database.read(query, since, list(_MOVES))
        return [(edit, json.loads(was), json.loads(became)) for edit, was, became in rows]

    def mark_undone(self, edit: int, *, partly: bool) -> None:
        """If it is itself an undo, the edit that it took back stands again, and so on down the chain."""
        state = "partly undone" if partly else "undone"
        while rows := self._database.execute("SELECT coalesce(undoes, 0) FROM edits WHERE id = ?", [edit]):
            self._database.execute("UPDATE edits SET state = ? WHERE id = ?", [state, edit])
            edit, state = rows[0][0], {"undone": "done", "done": "undone"}.get(state, state)

    def expire(self) -> None:
        """Drop the edits that are past the limits. Call it inside a transaction."""
        newest = "SELECT CAST(value AS BIGINT) FROM settings WHERE name = 'last_edit'"
        too_old = (datetime.now(UTC) - timedelta(days=MOST_DAYS)).isoformat()
        query = f"SELECT id FROM edits WHERE id <= ({newest}) - ? OR time < ?"
        if expired := self._database.execute(query, [MOST_EDITS, too_old]):
            self.forget([edit for (edit,) in expired])

    def forget(self, edits: list[int]) -> None:
        """Drop edits, with the pictures that they removed. Call it inside a transaction."""
        self.delete_pictures("removed_by IN ?", edits)
        self._database.execute("DELETE FROM changes WHERE edit IN ?", [edits])
        self._database.execute("DELETE FROM edits WHERE id IN ?", [edits])

    def delete_pictures(self, condition: str, ids: list[int]) -> None:
        """Delete rows for good. A photo goes with the last picture that needs it."""
        execute = self._database.execute
        photos = [digest for (digest,) in execute(f"SELECT DISTINCT photo FROM pictures WHERE {condition}", [ids])]
        execute(f"DELETE FROM pictures WHERE {condition}", [ids])
        unused = "NOT EXISTS (SELECT 1 FROM pictures WHERE photo = photos.digest)"
        execute(f"DELETE FROM photos WHERE digest IN ? AND {unused}", [list(filter(None, photos))])

    def _enter(self) -> int:
        """Return the open edit's id, which its first change gives it. With none open, the transaction is the edit."""
        database = self._database
        edit = self.open_edit or OpenEdit(token=database.state().revision)
        if rows := database.execute("SELECT id FROM edits WHERE token = ?", [edit.token]):
            edit.id = rows[0][0]
            database.execute("UPDATE edits SET state = 'done' WHERE id = ?", [edit.id])  # if undone while it ran
            return edit.id
        state, now = database.state(), datetime.now(UTC)
        ((last,),) = database.execute("SELECT max(value) FROM settings WHERE name = 'last_edit'")
        edit.id = int(last or 0) + 1
        database.write_setting("last_edit", edit.id)
        if edit.undoes is None:  # an undo must first fetch its pictures back
            self.expire()
        row = edit.token, now.isoformat(timespec="seconds"), edit.action or "change", "done", edit.undoes
        fingerprint = state.model and state.model.fingerprint
        database.execute("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?)", [edit.id, *row, fingerprint])
        return edit.id


def _sentence(clauses: list[str]) -> str:
    text = "; ".join(clauses)
    return f"{text[:1].upper()}{text[1:]}."


def _clause(action: str, field: str, count: int, *ranges: str) -> str:
    label, was, became = (
        least if least == most else None for least, most in zip(ranges[::2], ranges[1::2], strict=True)
    )
    named = "several labels" if label is None else f'"{label}"'
    match field:
        case "label":
            names = (f'"{json.loads(name)}"' if name else "several labels" for name in (was, became))
            return _MOVES.get(action, "moved examples from {} to {}").format(*names)
        case "path":
            return f"followed {counted(count, 'moved file')}"
        case "details":
            return f"changed the details of {named}"
        case "setting":
            value = f" to {became}" if became and became != "null" and not became.startswith("{") else ""
            return f"changed the setting {named}{value}" if label else "changed several settings"
        case "model":
            return f"switched to the model {named}"
    pictures = counted(count, field if field.endswith("example") else f"{field} picture")
    verb = "removed" if became != "true" else "brought back" if action == "undo" else "added"
    return f"{verb} {pictures}{'' if label == '' else f' of {named}'}"
