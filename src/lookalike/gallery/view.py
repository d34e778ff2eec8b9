"""A gallery as it stood at one moment, held in memory and ready to answer."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lookalike.collection.cache import ArrayCache
from lookalike.collection.stores import Store, StoredPicture
from lookalike.core.arrays import Vectors, best_first
from lookalike.core.threads import one_blas_thread
from lookalike.gallery.augmentation import Augmenter
from lookalike.gallery.calibrating import read_calibration_set
from lookalike.models import Model
from lookalike.results import Candidate, Recognition
from lookalike.tasks.recognition import Recognizer, Verifier
from lookalike.tasks.recognition.heads import Examples, Scorer


class View(ABC):
    def __init__(self, store: Store, model: Model) -> None:
        """Call it inside a transaction."""
        self._store, self.model, self.state = store, model, store.state()
        self._cache = ArrayCache(store.identity, model)
        self._fitting = threading.Lock()
        self._recognizer: Recognizer | None = None
        self.given, self.held = read_calibration_set(store)

    @property
    def recognizer(self) -> Recognizer:
        """Fitted on first use, since searching does not need it."""
        with self._fitting:
            if self._recognizer is None:
                self._recognizer = self._fit()
            return self._recognizer

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.recognizer)

    @one_blas_thread()
    def recognize(
        self, recognizer: Recognizer, vector: Vectors, path: str | None, top: int, rate: float | None
    ) -> Recognition:
        """One query at a time, so that not even rounding depends on the others."""
        scorer, pictures = self._contenders(recognizer, vector, top)
        examples = scorer.examples
        decisions = recognizer.decide(vector[None], top=top, false_accept_rate=rate, scorer=scorer)
        names = examples.names[decisions.labels[0]].tolist()
        details, candidates = self._details(names), []
        for label, name, score in zip(decisions.labels[0], names, decisions.scores[0].tolist(), strict=True):
            rows = examples.rows_of(label)
            closest = examples.origins[rows][self.model.head.compare(vector[None], examples.vectors[rows]).argmax()]
            candidates.append(Candidate(name, score, pictures[closest].example, dict(details.get(name, {}))))
        label = names[0] if decisions.accepted[0] else None
        perhaps = names[0] if decisions.plausible[0] and label is None else None
        is_rough = rate is not None and recognizer.calibration.is_rough(rate)
        return Recognition(path, label, round(float(decisions.confidence[0]), 6), tuple(candidates), is_rough, perhaps)

    @one_blas_thread()
    def search(self, vector: Vectors, top: int) -> list[Candidate]:
        vectors, pictures = self._neighbours(vector, top)
        scores = self.model.head.compare(vector[None], vectors)[0]
        best = [(pictures[row], round(float(scores[row]), 6)) for row in best_first(scores, top)]
        details = self._details([picture.label for picture, _ in best])
        return [Candidate(p.label, score, p.example, dict(details.get(p.label, {}))) for p, score in best]

    @abstractmethod
    def _fit(self) -> Recognizer: ...

    @abstractmethod
    def _contenders(self, recognizer: Recognizer, vector: Vectors, top: int) -> tuple[Scorer, Sequence[StoredPicture]]:
        """A scorer over the labels that might win, and the pictures that its examples' `origins` point to."""

    @abstractmethod
    def _neighbours(self, vector: Vectors, top: int) -> tuple[Vectors, Sequence[StoredPicture]]:
        """Examples among which the `top` most similar are expected."""

    @abstractmethod
    def _details(self, labels: list[str]) -> dict[str, dict[str, str]]:
        """The details of these labels, and perhaps of others."""


class ExactView(View):
    """Holds every vector, and scores every label."""

    def __init__(self, store: Store, model: Model, previous: View | None) -> None:
        super().__init__(store, model)
        # By digest, so that answers depend on what the gallery holds and not on the order of adding.
        self._pictures = sorted(store.pictures("example"), key=lambda picture: picture.digest)
        self._vectors, self._all_details = store.vectors(self._pictures), store.details()
        old = previous if isinstance(previous, ExactView) and previous.model is model else None
        self._augmenter: Augmenter = old._augmenter if old else Augmenter(store, model)

    def _fit(self) -> Recognizer:
        model, pictures, augmenter = self.model, self._pictures, self._augmenter
        examples = Examples.group(self._vectors, np.array([picture.label for picture in pictures], object))
        recognizer = Recognizer(
            model.head, model.manifest.calibration, examples, self.given, lambda: augmenter.augmented(pictures)
        )
        if (saved := self._cache.load("exact-fit")) and saved["revision"] == self.state.revision:
            recognizer.restore(saved)
        else:
            self._cache.save("exact-fit", revision=self.state.revision, **recognizer.arrays())
        return recognizer

    def _contenders(self, recognizer: Recognizer, vector: Vectors, top: int) -> tuple[Scorer, Sequence[StoredPicture]]:
        return recognizer.scorer, self._pictures

    def _neighbours(self, vector: Vectors, top: int) -> tuple[Vectors, Sequence[StoredPicture]]:
        return self._vectors, self._pictures

    def _details(self, labels: list[str]) -> dict[str, dict[str, str]]:
        return self._all_details
