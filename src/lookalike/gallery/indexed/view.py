"""Answer from a shortlist."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike.collection.stores import Store, StoredPicture
from lookalike.core.arrays import Vectors, best_first
from lookalike.core.examples import Examples
from lookalike.errors import GalleryError
from lookalike.gallery.calibrating import grouped
from lookalike.gallery.indexed.fitting import SampleFit, draw_sample
from lookalike.gallery.indexed.following import current_sketches
from lookalike.gallery.indexed.sketches import Sketches
from lookalike.gallery.view import Contenders, View
from lookalike.models import Model
from lookalike.tasks.recognition import State, fit
from lookalike.tasks.recognition.ranking import Labels
from lookalike.tasks.recognition.task import Matches, best_matches

LARGEST_EXACT = 4096  # examples; beyond it, refitting after every change would be felt
_CONTENDERS = 24  # labels scored for a query
_EXAMPLES_SCORED = 32  # of each contender, newest first
_NEIGHBOURS_PER_CONTENDER = 4
_NEIGHBOURS_PER_MATCH = 20


class IndexedView(View):
    """The sketches say which examples are near, and the store supplies them."""

    def __init__(self, store: Store, model: Model, previous: View | None) -> None:
        super().__init__(store, model)
        old = previous if isinstance(previous, IndexedView) and previous.model is model else None
        self._sketches: Sketches = current_sketches(store, self._cache, old._sketches if old else None)
        self._fitted: SampleFit | None = old._fitted if old else None

    @property
    def label_count(self) -> int:
        """As of the fit."""
        return self._fitted.labels if self.state and self._fitted else 0

    def sample(self) -> Examples:
        with self._store.transaction():
            return grouped(self._store, draw_sample(self._store)[0])

    def contenders(self, state: State, queries: Vectors, top: int = 2, including: str | None = None) -> Contenders:
        """The labels of each query's nearest examples, each with its nearest example and its newest ones."""
        wanted, nearest = max(top, _CONTENDERS), dict[str, StoredPicture]()
        neighbours = [self._sketches.nearest(query, _NEIGHBOURS_PER_CONTENDER * wanted) for query in queries]
        with self._store.transaction():
            for ids in neighbours:
                own: dict[str, StoredPicture] = {}
                for picture in self._still_stored(ids):
                    own.setdefault(picture.label, picture)
                nearest = dict(list(own.items())[:wanted]) | nearest
            labels = {*nearest, *([including] if including else [])}
            if len(nearest) < wanted:  # a few large labels have filled the neighbourhood
                labels |= set(self._store.first_labels(wanted))
            pictures = sorted({*self._store.newest(list(labels), _EXAMPLES_SCORED), *nearest.values()})
            examples = grouped(self._store, pictures)
        return self._among(state, examples, pictures)

    def all_contenders(self) -> Contenders:
        with self._store.transaction():
            pictures = self._store.newest(list(self._store.label_counts()), _EXAMPLES_SCORED)
            examples = grouped(self._store, pictures)
        return self._among(self.state, examples, pictures)

    def _among(self, state: State, examples: Examples, pictures: list[StoredPicture]) -> Contenders:
        labels = Labels.fit(self.rule, state.metric, examples, self.name_vectors(examples.names))
        return Contenders(replace(state, labels=labels), examples, pictures)

    def _fit(self) -> State:
        fitted = self._fitted or self._cache.get("indexed", SampleFit)
        if fitted is None or not fitted.still_suits(self.stored, self._sketches):
            with self._store.transaction():
                pictures, labels = draw_sample(self._store)
                examples = grouped(self._store, pictures)
            state = fit(self.rule, examples, None, self.given, self.best_matches)
            fitted = SampleFit.of(state, labels, pictures, self.stored, self._sketches)
            self._cache.put({"indexed": fitted})
        self._fitted = fitted
        return fitted.state

    def best_matches(self, state: State, queries: Vectors, without: NDArray[Any] | None) -> Matches:
        labels, odds = np.empty(len(queries), object), np.empty(len(queries))
        for row in (slice(start, start + 1) for start in range(len(queries))):
            near, examples, _ = self.contenders(state, queries[row])
            passed = None if without is None else without[row]
            labels[row], odds[row] = best_matches(self.rule, examples.names, near, queries[row], passed)
        return labels, odds

    def _neighbours(self, vector: Vectors, top: int) -> tuple[Vectors, Sequence[StoredPicture]]:
        ids = self._sketches.nearest(vector, _NEIGHBOURS_PER_MATCH * max(top, 10))
        with self._store.transaction():
            # Scattered reads cost more than the scan, so only the winners' other columns are read.
            if found := self._store.surviving_vectors(ids):
                scores = self.model.head.compare(vector[None], np.array(list(found.values()), np.float32))[0]
                ids = np.array(list(found))[best_first(scores, top)].tolist()
            pictures = self._still_stored(ids)
            return np.array([found[picture.id] for picture in pictures], np.float32), pictures

    def _details(self, labels: list[str]) -> dict[str, dict[str, str]]:
        return self._store.details(labels)

    def _still_stored(self, ids: list[int]) -> list[StoredPicture]:
        found = {picture.id: picture for picture in self._store.with_ids(ids)}
        if not found:
            raise GalleryError(f"Examples were removed from {self._store.name} during this run. Run it again.")
        return [found[id_] for id_ in ids if id_ in found]
