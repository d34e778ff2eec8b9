"""Copy a gallery whole: to a backup file, or between a file and a database."""

import os
import tempfile
from pathlib import Path
from typing import get_args

from lookalike.errors import GalleryError
from lookalike.stores import Role, Store, is_database_url, open_store

_PAGE = 512


def copy_gallery(source: Store, destination: str | os.PathLike[str]) -> None:
    """The copy shows one moment of the source, and appears whole or not at all. It never replaces anything."""
    if is_database_url(destination):
        _copy_rows(source, open_store(destination, create=True))
        return
    file = Path(destination).expanduser()
    if file.exists():
        raise GalleryError(f"{file} already exists. Choose another name, or delete it first.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".staging-") as staging:
            _copy_rows(source, open_store(Path(staging, file.name), create=True))
            Path(staging, file.name).rename(file)
    except OSError as error:
        raise GalleryError(f"{file} cannot be written ({error.strerror}). Choose another place.") from error


def _copy_rows(source: Store, target: Store) -> None:
    try:
        with source.transaction(), target.transaction(write=True):
            if target.state().model is not None:
                raise GalleryError(f"{target.name} already holds a gallery. Copy into an empty database.")
            state = source.state()
            target.set_false_accept_rate(state.false_accept_rate)
            if state.model is None:
                return
            target.switch_model(state.model)
            pictures = [picture for role in get_args(Role) for picture in source.pictures(role)]
            for start in range(0, len(pictures), _PAGE):
                page = pictures[start : start + _PAGE]
                target.restore(page, source.vectors(page), source.copies([picture.id for picture in page]))
            target.skip_ids_to(source.last_id())
    finally:
        target.close()
