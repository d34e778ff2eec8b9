"""Copy a gallery whole: to a backup file, between a file and a database, or into a pickle."""

import contextlib
import os
from pathlib import Path

from lookalike.collection.stores import Store, is_database_url, open_store
from lookalike.collection.stores.damage import check_whole
from lookalike.collection.stores.erasing import erase_history
from lookalike.collection.stores.sqlite import SqliteStore
from lookalike.errors import GalleryError
from lookalike.files import staged


def back_up(source: Store, destination: str | os.PathLike[str]) -> None:
    """The copy shows one moment of the source, and appears whole or not at all. It never replaces anything."""
    if is_database_url(destination):
        check_whole(source)
        with contextlib.closing(open_store(destination, create=True)) as target:
            copy_without_history(source, target)
        return
    if isinstance(destination, str) and "://" in destination:
        raise GalleryError("A backup goes to a file or a postgresql:// URL. Other URLs are not supported.")
    file = Path(destination).expanduser()
    if file.exists():
        raise GalleryError(f"{file} already exists. Choose another name, or delete it first.")
    check_whole(source)
    try:
        with staged(file) as draft, contextlib.closing(open_store(draft, create=True)) as target:
            target.name = str(file)  # for messages
            copy_without_history(source, target)
    except OSError as error:
        raise GalleryError(f"{file} cannot be written ({error.strerror}). Choose another place.") from error


def copy_without_history(source: Store, target: Store) -> None:
    """A copy may be handed on, so it holds nothing that was removed, and no recent answer."""
    target.copy_from(source)
    if target.read("SELECT 1 FROM edits LIMIT 1", since_format=3):  # a write would migrate an older format
        erase_history(target)
    target.recent.erase()


def to_bytes(source: Store) -> bytes:
    with contextlib.closing(SqliteStore(None, create=True)) as copy:
        copy_without_history(source, copy)
        return copy.serialize()


def from_bytes(content: bytes, target: Store) -> None:
    """It goes by way of a copy, since a deserialised database cannot grow past 1 GB."""
    with contextlib.closing(SqliteStore(None, create=True)) as copy:
        copy.deserialize(content)
        target.copy_from(copy)
