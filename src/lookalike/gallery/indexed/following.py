"""Keep the index in step with the store, at a cost that follows the changes and not the gallery's size."""

import logging

import numpy as np
from numpy.typing import NDArray

from lookalike.collection.stores import Store
from lookalike.core.cache import Cache, number_for
from lookalike.gallery.indexed.sketches import Sketches

logger = logging.getLogger(__name__)

_PAGE = 8192
_SAMPLE = 2048
_WORTH_SAVING = 512  # rows; fewer are quicker to encode again than the whole index is to write


def current_sketches(store: Store, cache: Cache, old: Sketches | None) -> Sketches:
    """Start from `old`, or else from the cache. Call it inside a transaction."""
    removals, is_opening = number_for(store.state().removals), old is None
    old = old or cache.get("sketches", Sketches)
    if old and old.removals == removals:
        ids, stamps = _listing(store, after=int(old.ids[-1]) - 1)
        if len(ids) and (ids[0], stamps[0]) == (old.ids[-1], old.stamps[-1]):
            sketches = _extended(store, old, ids[1:], stamps[1:])
            if is_opening and len(ids) > _WORTH_SAVING:
                cache.put({"sketches": sketches})
            return sketches
    ids, stamps = _listing(store, after=0)
    kept = old.where(old.are_among(ids, stamps)) if old else None
    is_fresh = kept is None or len(kept.ids) < len(ids) / 2
    if kept is None or is_fresh:
        logger.info("Indexing %s examples (once).", f"{len(ids):,}")
        kept = Sketches.around(store.vectors_by_id(ids[:: max(1, len(ids) // _SAMPLE)].tolist()))
    is_new = ~np.isin(ids, kept.ids)
    sketches = _extended(store, kept, ids[is_new], stamps[is_new]).sorted_as_of(removals)
    if is_opening or is_fresh:
        cache.put({"sketches": sketches})
    return sketches


def _listing(store: Store, after: int) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
    rows = store.example_stamps(after)
    return np.array([row[0] for row in rows], np.int64), np.array([int(row[1], 16) for row in rows], np.uint64)


def _extended(store: Store, sketches: Sketches, ids: NDArray[np.int64], stamps: NDArray[np.uint64]) -> Sketches:
    pages = (ids[start : start + _PAGE].tolist() for start in range(0, len(ids), _PAGE))
    return sketches.plus(ids, stamps, [sketches.encode(store.vectors_by_id(page)) for page in pages])
