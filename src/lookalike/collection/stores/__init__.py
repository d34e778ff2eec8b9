"""Where a gallery lives: memory, a SQLite file, or a PostgreSQL database."""

import contextlib
import os
from pathlib import Path

from lookalike.collection.stores.photos import Keeping, Photo, read_photos
from lookalike.collection.stores.records import Kind, ModelStamp, NewPicture, Role, State, StoredPicture
from lookalike.collection.stores.sqlite import SqliteStore
from lookalike.collection.stores.store import Store
from lookalike.errors import GalleryError


def is_database_url(location: object) -> bool:
    return isinstance(location, str) and location.lower().startswith(("postgresql:", "postgres:", "postgresql+"))


def open_store(location: str | os.PathLike[str] | None, *, create: bool, kind: Kind | None = None) -> Store:
    """Open a file, a PostgreSQL URL, or (for None) a store in memory.

    Args:
        location: Where it is.
        create: Whether one that does not exist yet is started, rather than refused.
        kind: Refuse a store of the other kind. None accepts either.
    """
    if is_database_url(location):
        from lookalike.collection.stores.postgres import PostgresStore

        return PostgresStore(str(location), create=create, kind=kind)
    if isinstance(location, str) and "://" in location:
        raise GalleryError("A gallery is a file or a postgresql:// URL. Other URLs are not supported.")
    return SqliteStore(None if location is None else Path(location).expanduser(), create=create, kind=kind)


def model_reference_of(location: str | os.PathLike[str] | None) -> str | None:
    """The name or folder of the model that a gallery was built with; None for a new one."""
    with contextlib.closing(open_store(location, create=True)) as store:
        model = store.state().model
    return model.reference if model else None


def kind_of(location: str | os.PathLike[str], *, create: bool = False) -> Kind | None:
    """Whether a store is a gallery or an inspector; None if nothing has been written to it. See `open_store`."""
    with contextlib.closing(open_store(location, create=create)) as store:
        return store.state().kind
