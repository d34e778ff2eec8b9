"""A gallery as it stood at one moment, held in memory and ready to answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lookalike.arrays import Vectors, best_first
from lookalike.gallery.threads import one_blas_thread
from lookalike.models import Model
from lookalike.recognition import Recognizer, References, Verifier
from lookalike.recognition.heads import Examples, Scorer
from lookalike.results import Candidate, Recognition
from lookalike.stores import State, Store, StoredPicture


class View(ABC):
    model: Model
    state: State

    @property
    @abstractmethod
    def recognizer(self) -> Recognizer: ...

    @abstractmethod
    def contenders(self, vector: Vectors, top: int) -> tuple[Scorer, Sequence[StoredPicture]]:
        """A scorer over the labels that might win, and the pictures that its examples' `origins` point to."""

    @abstractmethod
    def neighbours(self, vector: Vectors, top: int) -> tuple[Vectors, Sequence[StoredPicture]]:
        """Examples among which the `top` most similar are expected."""

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.model.head, self.model.manifest.calibration, self.recognizer.examples)

    @one_blas_thread()
    def recognize(self, vector: Vectors, path: str | None, top: int, rate: float | None) -> Recognition:
        """One query at a time, so that not even rounding depends on the others."""
        scorer, pictures = self.contenders(vector, top)
        examples = scorer.examples
        decisions = self.recognizer.judge(scorer.scores(vector[None]), top, rate)
        candidates = []
        for label, score in zip(decisions.labels[0], decisions.scores[0], strict=True):
            rows = examples.rows_of(label)
            closest = examples.origins[rows][self.model.head.compare(vector[None], examples.vectors[rows]).argmax()]
            candidates.append(Candidate(examples.names[label], round(float(score), 6), pictures[closest].example))
        label = candidates[0].label if decisions.accepted[0] else None
        is_rough = rate is not None and self.recognizer.calibration.wrong.is_rough(rate)
        return Recognition(path, label, round(float(decisions.confidence[0]), 6), tuple(candidates), is_rough)

    @one_blas_thread()
    def search(self, vector: Vectors, top: int) -> list[Candidate]:
        vectors, pictures = self.neighbours(vector, top)
        scores = self.model.head.compare(vector[None], vectors)[0]
        best = [(pictures[row], round(float(scores[row]), 6)) for row in best_first(scores, top)]
        return [Candidate(picture.label, score, picture.example) for picture, score in best]


class ExactView(View):
    """Holds every vector, and scores every label."""

    def __init__(self, store: Store, model: Model) -> None:
        with store.transaction():
            self.model, self.state = model, store.state()
            # By digest, so that answers depend on what the gallery holds and not on the order of adding.
            self._pictures = sorted(store.pictures("example"), key=lambda picture: picture.digest)
            self._vectors = store.vectors(self._pictures)
            self._references = read_references(store)

    @cached_property
    def recognizer(self) -> Recognizer:
        examples = Examples.group(self._vectors, [picture.label for picture in self._pictures])
        return Recognizer(self.model.head, self.model.manifest.calibration, examples, self._references)

    def contenders(self, vector: Vectors, top: int) -> tuple[Scorer, Sequence[StoredPicture]]:
        return self.recognizer.scorer, self._pictures

    def neighbours(self, vector: Vectors, top: int) -> tuple[Vectors, Sequence[StoredPicture]]:
        return self._vectors, self._pictures


def read_references(store: Store) -> References:
    """Calibration pictures as they count today: known only while their label is enrolled, and never once examples."""
    labelled, unknown = store.pictures("known"), store.pictures("unknown")
    taught = store.with_digests([picture.digest for picture in labelled + unknown])
    enrolled = {picture.label for picture in store.newest(list({picture.label for picture in labelled}), 1)}
    known = [picture for picture in labelled if picture.label in enrolled and picture.digest not in taught]
    unknown = [
        picture for picture in unknown + labelled if picture.label not in enrolled and picture.digest not in taught
    ]
    known_labels = np.array([picture.label for picture in known], object)
    return References(
        store.vectors(known), known_labels, store.vectors(unknown), store.vectors(store.pictures("unlabelled"))
    )
