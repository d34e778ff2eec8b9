"""Where a gallery lives: memory, a SQLite file, or a PostgreSQL database."""

import contextlib
import os
from pathlib import Path

from lookalike.errors import GalleryError
from lookalike.stores.records import ModelStamp, NewPicture, Role, State, StoredPicture
from lookalike.stores.sqlite import SqliteStore
from lookalike.stores.store import Store

__all__ = [
    "ModelStamp",
    "NewPicture",
    "Role",
    "State",
    "Store",
    "StoredPicture",
    "is_database_url",
    "model_reference_of",
    "open_store",
]


def is_database_url(location: object) -> bool:
    return isinstance(location, str) and location.lower().startswith(("postgresql:", "postgres:", "postgresql+"))


def open_store(location: str | os.PathLike[str] | None, *, create: bool) -> Store:
    if is_database_url(location):
        from lookalike.stores.postgres import PostgresStore

        return PostgresStore(str(location), create=create)
    if isinstance(location, str) and "://" in location:
        raise GalleryError("A gallery is a file or a postgresql:// URL. Other URLs are not supported.")
    return SqliteStore(None if location is None else Path(location).expanduser(), create=create)


def model_reference_of(location: str | os.PathLike[str] | None) -> str | None:
    """The name or folder of the model that a gallery was built with; None for a new one."""
    with contextlib.closing(open_store(location, create=True)) as store:
        model = store.state().model
    return model.reference if model else None
