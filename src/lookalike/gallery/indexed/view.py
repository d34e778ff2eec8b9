"""Answer from a shortlist."""

import threading
from collections.abc import Sequence

import numpy as np

from lookalike.arrays import Vectors, best_first
from lookalike.errors import GalleryError
from lookalike.gallery.indexed.cache import ArrayCache
from lookalike.gallery.indexed.fitting import Fit, fit, grouped
from lookalike.gallery.indexed.following import current_sketches
from lookalike.gallery.indexed.sketches import Sketches
from lookalike.gallery.view import View
from lookalike.models import Model
from lookalike.recognition import Recognizer
from lookalike.recognition.heads import Examples, Scorer
from lookalike.stores import Store, StoredPicture

LARGEST_EXACT = 4096  # examples; beyond it, refitting after every change would be felt
_CONTENDERS = 24  # labels scored for a query
_EXAMPLES_SCORED = 32  # of each contender, newest first
_NEIGHBOURS_PER_CONTENDER = 4
_NEIGHBOURS_PER_MATCH = 20


class IndexedView(View):
    def __init__(self, store: Store, model: Model, previous: View | None) -> None:
        self._store, self.model = store, model
        self._cache = ArrayCache(store.identity, model.fingerprint)
        self._fitting = threading.Lock()
        old = previous if isinstance(previous, IndexedView) and previous.model is model else None
        with store.transaction():
            self.state = store.state()
            self._sketches: Sketches = current_sketches(store, self._cache, old._sketches if old else None)
        is_fit_good = old and old._fit and old._fit.suits(self._sketches, self.state.references)
        self._fit: Fit | None = old._fit if old and is_fit_good else None

    @property
    def recognizer(self) -> Recognizer:
        with self._fitting:
            if self._fit is None:
                self._fit = fit(
                    self._store, self.model, self._sketches, self._cache, lambda v: self._shortlist(v, 2)[0]
                )
            return self._fit.recognizer

    def contenders(self, vector: Vectors, top: int) -> tuple[Scorer, Sequence[StoredPicture]]:
        examples, pictures = self._shortlist(vector, top)
        return self.recognizer.scorer.for_examples(examples), pictures

    def neighbours(self, vector: Vectors, top: int) -> tuple[Vectors, Sequence[StoredPicture]]:
        ids = self._sketches.nearest(vector, _NEIGHBOURS_PER_MATCH * max(top, 10))
        with self._store.transaction():
            # Scattered reads cost more than the scan, so only the winners' other columns are read.
            if found := self._store.surviving_vectors(ids):
                scores = self.model.head.compare(vector[None], np.array(list(found.values()), np.float32))[0]
                ids = np.array(list(found))[best_first(scores, top)].tolist()
            pictures = self._still_stored(ids)
            return np.array([found[picture.id] for picture in pictures], np.float32), pictures

    def _shortlist(self, vector: Vectors, top: int) -> tuple[Examples, list[StoredPicture]]:
        """The labels of the nearest examples, each with its nearest example and its newest ones."""
        wanted = max(top, _CONTENDERS)
        ids = self._sketches.nearest(vector, _NEIGHBOURS_PER_CONTENDER * wanted)
        with self._store.transaction():
            nearest: dict[str, StoredPicture] = {}
            for picture in self._still_stored(ids):
                nearest.setdefault(picture.label, picture)
            labels = list(nearest)[:wanted]
            if len(labels) < max(top, 2):  # one large label has filled the neighbourhood
                labels += [label for label in self._store.first_labels(wanted) if label not in nearest]
            pictures = {*self._store.newest(labels, _EXAMPLES_SCORED), *(nearest[k] for k in labels if k in nearest)}
            ordered = sorted(pictures)
            return grouped(self._store, ordered), ordered

    def _still_stored(self, ids: list[int]) -> list[StoredPicture]:
        found = {picture.id: picture for picture in self._store.with_ids(ids)}
        if not found:
            raise GalleryError(f"Examples were removed from {self._store.name} during this run. Run it again.")
        return [found[id_] for id_ in ids if id_ in found]
