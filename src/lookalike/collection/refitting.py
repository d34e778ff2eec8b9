"""Keep something that is fitted to a store up to date with it."""

import contextlib
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from lookalike.collection.stores import State, Store

Fit = TypeVar("Fit")


class StaleError(Exception):
    """Raised by a fit that finds a picture gone since it listed them. The fit is then started again."""


class Refitting(Generic[Fit]):
    """Holds the fit for a store's present state, which threads share.

    Args:
        store: Any process may change it.
        fit: Takes the store's state, the previous fit if there is one, and the options given to `current`. It runs
            outside any transaction, so that writers do not wait for it.
    """

    def __init__(self, store: Store, fit: Callable[..., Fit]) -> None:
        self._store, self._fit = store, fit
        self._lock = threading.RLock()
        self._latest: tuple[tuple[State, tuple[object, ...]], Fit] | None = None

    def current(self, *options: object) -> Fit:
        """Return the fit, making it again if the store or the options have changed."""
        with self._lock:
            while True:
                key = self._store.state(), options
                if self._latest and self._latest[0] == key:
                    return self._latest[1]
                with contextlib.suppress(StaleError):
                    self._latest = key, self._fit(key[0], self._latest and self._latest[1], *options)
                    return self._latest[1]
