"""Answer from a shortlist."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lookalike.collection.stores import Store, StoredPicture
from lookalike.core.arrays import Vectors, best_first
from lookalike.errors import GalleryError
from lookalike.gallery.calibrating import grouped
from lookalike.gallery.indexed.fitting import Sample, still_suits
from lookalike.gallery.indexed.following import current_sketches
from lookalike.gallery.indexed.sketches import Sketches
from lookalike.gallery.view import View
from lookalike.models import Model
from lookalike.tasks.recognition import Recognizer
from lookalike.tasks.recognition.heads import Examples, Scorer
from lookalike.tasks.recognition.shortlist import ShortlistRecognizer

LARGEST_EXACT = 4096  # examples; beyond it, refitting after every change would be felt
_CONTENDERS = 24  # labels scored for a query
_EXAMPLES_SCORED = 32  # of each contender, newest first
_NEIGHBOURS_PER_CONTENDER = 4
_NEIGHBOURS_PER_MATCH = 20


class IndexedView(View):
    def __init__(self, store: Store, model: Model, previous: View | None) -> None:
        super().__init__(store, model)
        old = previous if isinstance(previous, IndexedView) and previous.model is model else None
        self._index: _Index = _Index(store, current_sketches(store, self._cache, old._index.sketches if old else None))
        self._fitted: dict[str, Any] | None = old._fitted if old else None

    def _fit(self) -> Recognizer:
        store, model, sketches = self._store, self.model, self._index.sketches
        saved = self._fitted or self._cache.load("indexed-fit")
        if saved and not still_suits(saved, self.state, sketches):
            saved = None
        with store.transaction():
            sample = Sample.of(saved, store) if saved else Sample.draw(store)
            examples = grouped(store, sample.pictures)
        index = self._index  # and not the view, which the recognizer would keep alive in a cycle
        recognizer = ShortlistRecognizer(
            model.head,
            model.manifest.calibration,
            examples,
            self.given,
            shortlist=lambda queries, label: index.shortlist(queries, 2, label)[0],
            labels=sample.labels,
            outsiders=lambda: index.one_of_each(sample.outsiders),
        )
        if saved:
            recognizer.restore(saved)
        else:
            saved = sample.basis(self.state, sketches) | recognizer.arrays()
            self._cache.save("indexed-fit", **saved)
        self._fitted = saved
        return recognizer

    def _contenders(self, recognizer: Recognizer, vector: Vectors, top: int) -> tuple[Scorer, Sequence[StoredPicture]]:
        examples, pictures = self._index.shortlist(vector[None], top)
        return recognizer.scorer.for_examples(examples), pictures

    def _neighbours(self, vector: Vectors, top: int) -> tuple[Vectors, Sequence[StoredPicture]]:
        ids = self._index.sketches.nearest(vector, _NEIGHBOURS_PER_MATCH * max(top, 10))
        with self._store.transaction():
            # Scattered reads cost more than the scan, so only the winners' other columns are read.
            if found := self._store.surviving_vectors(ids):
                scores = self.model.head.compare(vector[None], np.array(list(found.values()), np.float32))[0]
                ids = np.array(list(found))[best_first(scores, top)].tolist()
            pictures = self._index.still_stored(ids)
            return np.array([found[picture.id] for picture in pictures], np.float32), pictures

    def _details(self, labels: list[str]) -> dict[str, dict[str, str]]:
        return self._store.details(labels)


class _Index:
    """The sketches say which examples are near, and the store supplies them."""

    def __init__(self, store: Store, sketches: Sketches) -> None:
        self._store, self.sketches = store, sketches

    def shortlist(
        self, queries: Vectors, top: int, including: str | None = None
    ) -> tuple[Examples, list[StoredPicture]]:
        """The labels of each query's nearest examples, each with its nearest example and its newest ones."""
        wanted, nearest = max(top, _CONTENDERS), dict[str, StoredPicture]()
        neighbours = [self.sketches.nearest(query, _NEIGHBOURS_PER_CONTENDER * wanted) for query in queries]
        with self._store.transaction():
            for ids in neighbours:
                own: dict[str, StoredPicture] = {}
                for picture in self.still_stored(ids):
                    own.setdefault(picture.label, picture)
                nearest = dict(list(own.items())[:wanted]) | nearest
            labels = {*nearest, *([including] if including else [])}
            if len(nearest) < wanted:  # a few large labels have filled the neighbourhood
                labels |= set(self._store.first_labels(wanted))
            pictures = sorted({*self._store.newest(list(labels), _EXAMPLES_SCORED), *nearest.values()})
            return grouped(self._store, pictures), pictures

    def one_of_each(self, labels: list[str]) -> Examples | None:
        with self._store.transaction():
            pictures = self._store.newest(labels, 1)
            return grouped(self._store, pictures) if pictures else None

    def still_stored(self, ids: list[int]) -> list[StoredPicture]:
        found = {picture.id: picture for picture in self._store.with_ids(ids)}
        if not found:
            raise GalleryError(f"Examples were removed from {self._store.name} during this run. Run it again.")
        return [found[id_] for id_ in ids if id_ in found]
