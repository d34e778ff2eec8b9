"""Notice that a store has lost something, and name the pictures that are hit."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import get_args

import numpy as np

from lookalike.collection.stores.records import Role, StoredPicture
from lookalike.collection.stores.store import Store
from lookalike.core.arrays import Vectors
from lookalike.core.text import counted
from lookalike.errors import GalleryError

_PAGE = 256
_MOST_NAMED = 10
_SUSPECT_ZEROS = 16
_ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")  # of a whole JPEG and a whole PNG


def check_whole(store: Store) -> None:
    """Read everything, and raise `GalleryError` if any of it is missing or cut short."""
    with store.transaction():
        damage = store.file_damage()
        pictures = sorted(picture for role in get_args(Role) for picture in store.pictures(role))
        hit = list(_failing(pictures, lambda page: _are_whole(store, page)))
        photos = {picture.photo: picture for picture in pictures if picture.photo}
        cut = {p.photo for p in photos.values() if not _passes([p], lambda page: _has_photo(store, page[0]))}
        hit = sorted({*hit, *(picture for picture in pictures if picture.photo in cut)})
    if damage or hit:
        lines = [f"{store.name} is damaged{f': {damage}' if damage else ''}."]
        if hit:
            lines += [f"The copy or the vector of {counted(len(hit), 'picture')} is lost:"]
            lines += [f"  {p.title}{f', from {p.path}' if p.path else ''}" for p in hit[:_MOST_NAMED]]
            lines += ["  ..."] * (len(hit) > _MOST_NAMED)
        raise GalleryError("\n".join([*lines, "Restore an earlier backup, or add the pictures to a new gallery."]))


def _failing(
    pictures: Sequence[StoredPicture], check: Callable[[Sequence[StoredPicture]], bool]
) -> Iterator[StoredPicture]:
    for start in range(0, len(pictures), _PAGE):
        if not _passes(page := pictures[start : start + _PAGE], check):
            yield from (picture for picture in page if not _passes([picture], check))


def _passes(pictures: Sequence[StoredPicture], check: Callable[[Sequence[StoredPicture]], bool]) -> bool:
    try:
        return check(pictures)
    except (sqlite3.DatabaseError, ValueError, TypeError):  # a corrupt page, or a cell that is no longer bytes
        return False


def _are_whole(store: Store, pictures: Sequence[StoredPicture]) -> bool:
    ids = [picture.id for picture in pictures]
    vectors, copies = store.surviving_vectors(ids), store.copies(ids)
    return (
        all(id_ in vectors and _is_whole_vector(vectors[id_], id_ in copies) for id_ in ids)
        and all(copy.endswith(_ENDINGS) for copy in copies.values())
        and all(picture.id in copies for picture in pictures if picture.path)  # bare vectors have neither
    )


def _is_whole_vector(vector: Vectors, is_embedded: bool) -> bool:
    """A lost page reads as zeros. Some models give zeros too, but not all of them in one run at the end."""
    filled = np.count_nonzero(vector)
    is_cut = is_embedded and 0 < filled <= len(vector) - _SUSPECT_ZEROS and not vector[filled:].any()
    return bool(len(vector) and np.isfinite(vector).all() and not is_cut)


def _has_photo(store: Store, picture: StoredPicture) -> bool:
    photo = store.photo(picture.photo or "")
    return photo is not None and photo.content.endswith(_ENDINGS)
