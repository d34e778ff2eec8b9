"""Removals that can be undone for a while. What was removed waits in a nameless file, so memory stays flat."""

import asyncio
import pickle
import secrets
import tempfile
from collections.abc import Sequence

from lookalike.collection.collection import Collection
from lookalike.collection.removal import put_back, take_out
from lookalike.results import Example
from lookalike.server.failures import Refusal

_SECONDS_KEPT = 600
_MOST_KEPT = 64
_EXAMPLES_AT_ONCE = 128


class Removal:
    """Takes out those of the examples that are still under `label`."""

    def __init__(self, collection: Collection, label: str, ids: Sequence[int]) -> None:
        self.collection, self.count = collection, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed on expiry)
        self._parts = range(0, len(ids), _EXAMPLES_AT_ONCE)
        for start in self._parts:
            removed = take_out(collection, ids[start : start + _EXAMPLES_AT_ONCE], label=label)
            pickle.dump(removed, self._file)
            self.count += len(removed)

    def undo(self) -> list[Example]:
        self._file.seek(0)
        return [example for _ in self._parts for example in put_back(self.collection, pickle.load(self._file)).added]

    def close(self) -> None:
        self._file.close()


class Removals:
    """Only the event loop calls these."""

    def __init__(self) -> None:
        self._kept: dict[str, Removal] = {}

    def keep(self, removal: Removal, name: str | None = None) -> str:
        name = name or secrets.token_urlsafe()
        self._kept[name] = removal
        asyncio.get_running_loop().call_later(_SECONDS_KEPT, self._drop, name)
        if len(self._kept) > _MOST_KEPT:
            self._drop(next(iter(self._kept)))
        return name

    def take(self, name: str) -> Removal:
        if name not in self._kept:
            raise Refusal(404, "cannot_undo", "That removal has been undone already, or is too old.")
        return self._kept.pop(name)

    def _drop(self, name: str) -> None:
        if removal := self._kept.pop(name, None):
            removal.close()
