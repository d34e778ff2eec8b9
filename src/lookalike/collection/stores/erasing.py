"""Erase for good: from the pictures, from the history, from the recent answers, and from the database's files."""

import json
from collections.abc import Iterable, Sequence

from lookalike.collection.stores.photos import paint_out
from lookalike.collection.stores.records import StoredPicture
from lookalike.collection.stores.store import Store

_OF_A_PICTURE = "field NOT IN ('details', 'setting', 'model')"


def erase(store: Store, pictures: Sequence[StoredPicture]) -> bool:
    """Erase pictures, held or removed. Call it inside a transaction, and `Store.compact` afterwards.

    Returns whether a label's last picture went, and so every mention of its name.
    """
    # The same picture may also be held for calibration, or lie in the history from an earlier removal.
    twins = store.select("digest IN ? AND role || '' != 'example'", [p.digest for p in pictures if p.role == "example"])
    pictures = [*pictures, *twins]
    ids, subjects = [picture.id for picture in pictures], [str(picture.id) for picture in pictures]
    store.delete(pictures)
    paint_out(store, pictures)
    store.history.delete_pictures("id IN ?", ids)

    # Details that were recorded under the pictures' earlier labels may be the erased label's own.
    moves = "SELECT was, max(edit) FROM changes WHERE field = 'label' AND subject IN ? GROUP BY was"
    earlier = [(json.loads(label), edit) for label, edit in store.execute(moves, [subjects])]
    store.execute_many("DELETE FROM changes WHERE field = 'details' AND subject = ? AND edit <= ?", earlier)
    store.execute(f"DELETE FROM changes WHERE {_OF_A_PICTURE} AND subject IN ?", [subjects])

    names = {picture.label for picture in pictures} | {label for label, _ in earlier}
    gone = [name for name in names if name and not store.belongings(name)]
    _forget_names(store, gone)
    store.recent.delete_showing(
        [digest for picture in pictures for digest in (picture.digest, picture.photo) if digest]
    )
    if gone:
        store.recent.delete_of_forgotten_labels()
    store.execute("DELETE FROM edits WHERE NOT EXISTS (SELECT 1 FROM changes WHERE edit = id)")
    if (edit := store.history.open_edit) and not store.history.edits("token = ?", edit.token):
        edit.id = None
    return bool(gone)


def removed_people(store: Store) -> list[StoredPicture]:
    """Every removed picture, and the calibration pictures of the labels that have lost their last example."""
    removed = store.removed()
    labels = {picture.label for picture in removed if picture.role == "example"}
    return removed + [p for label in labels - store.enrolled(labels) for p in store.belongings(label) if p.is_held]


def erase_history(store: Store, texts: Iterable[str] | None = None) -> None:
    """Forget every edit and every removed picture, and the vectors of any other texts than these."""
    with store.transaction(write=True):
        removed = store.removed()
        paint_out(store, removed)
        store.history.forget([edit for (edit,) in store.execute("SELECT id FROM edits")])
        if texts is not None:
            store.drop_text_vectors(keep=texts)
    store.compact(always=bool(removed))


def _forget_names(store: Store, names: list[str]) -> None:
    quoted = list(map(json.dumps, names))
    store.execute("DELETE FROM changes WHERE field = 'details' AND subject IN ?", [names])
    store.execute("DELETE FROM changes WHERE field = 'label' AND (was IN ? OR became IN ?)", [quoted, quoted])
    store.execute(f"UPDATE changes SET label = '' WHERE {_OF_A_PICTURE} AND label IN ?", [names])
