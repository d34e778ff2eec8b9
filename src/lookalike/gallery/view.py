"""A gallery as it stood at one moment, held in memory and ready to answer."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike.collection.stores import Store, StoredPicture
from lookalike.core.arrays import Scores, Vectors, best_first
from lookalike.core.cache import Cache, number_for
from lookalike.core.examples import Examples
from lookalike.core.threads import one_blas_thread
from lookalike.gallery import advice, names
from lookalike.gallery.calibrating import read_calibration_set
from lookalike.models import Model
from lookalike.results import Candidate, Recognition, Threshold, Verification
from lookalike.tasks.recognition import Rule, State, claims, fit, predict
from lookalike.tasks.recognition.ranking import label_scores
from lookalike.tasks.recognition.task import Matches, best_matches

logger = logging.getLogger(__name__)

FEWEST_FORGERIES = 5
_WORTH_CACHING = 200  # pictures. Fewer are quicker to fit again


class Contenders(NamedTuple):
    """The labels that might win for a query."""

    state: State
    examples: Examples
    pictures: Sequence[StoredPicture]
    """What `examples.origins` point to."""


class View(ABC):
    def __init__(self, store: Store, model: Model) -> None:
        """Call it inside a transaction."""
        self._store, self.model, self.rule, self.stored = store, model, Rule.of(model), store.state()
        is_cached = store.identity is not None and not model.manifest.biometric
        self._cache = Cache("galleries", (store.identity, model.fingerprint, self.rule), enabled=is_cached)
        self._fitting = threading.Lock()
        self._state: State | None = None
        self._uses_names = names.uses_names(store, model)
        self.given, self.held = read_calibration_set(store)

    @property
    def state(self) -> State:
        """Fitted on first use, since searching does not need it."""
        with self._fitting:
            if self._state is None:
                self._state = self._fit()
                if count := self._state.calibration.outdated:
                    logger.warning("%s", advice.outdated_note(count))
            return self._state

    @one_blas_thread()
    def recognize(self, state: State, vector: Vectors, path: str | None, top: int, rate: float | None) -> Recognition:
        """One query at a time, so that not even rounding depends on the others."""
        state, examples, pictures = self.contenders(state, vector[None], top)
        decisions = predict(self.rule, state, vector[None], top=top, rate=rate)
        labels = examples.names[decisions.labels[0]].tolist()
        details, candidates = self._details(labels), []
        for number, label, score in zip(decisions.labels[0], labels, decisions.scores[0].tolist(), strict=True):
            rows = examples.rows_of(number)
            closest = examples.origins[rows][self.rule.head.compare(vector[None], examples.vectors[rows]).argmax()]
            candidates.append(Candidate(label, score, pictures[closest].example, dict(details.get(label, {}))))
        label = labels[0] if decisions.accepted[0] else None
        perhaps = labels[0] if decisions.plausible[0] and label is None else None
        is_rough = rate is not None and state.calibration.is_rough(self.rule.profile, rate)
        return Recognition(path, label, round(float(decisions.confidence[0]), 6), tuple(candidates), is_rough, perhaps)

    @one_blas_thread()
    def search(self, vector: Vectors, top: int) -> list[Candidate]:
        vectors, pictures = self._neighbours(vector, top)
        scores = self.rule.head.compare(vector[None], vectors)[0]
        best = [(pictures[row], round(float(scores[row]), 6)) for row in best_first(scores, top)]
        details = self._details([picture.label for picture, _ in best])
        return [Candidate(p.label, score, p.example, dict(details.get(p.label, {}))) for p, score in best]

    def verify_label(self, vector: Vectors, label: str, rate: float) -> Verification:
        state, scores, number = self._scored(vector[None], label)
        score = float(scores[0, number])
        if len(self._forgery_scores) >= FEWEST_FORGERIES:
            margin = claims.forger_margin(self.rule, score, self._forgery_scores, rate)
        else:
            claim_rate = claims.claim_rate(rate, self.label_count)
            margin = claims.label_margin(self.rule, state, vector[None], scores, number, claim_rate)
        return advice.verification(margin, score, advice.claim_note(self._is_rough(rate), self.given, rate))

    def verify_pair(self, pair: Vectors, rate: float) -> Verification:
        margin = claims.pair_margin(self.rule, self.contenders(self.state, pair).state, pair, rate, self.label_count)
        note = advice.ROUGH if self._is_rough(rate) else None
        return advice.verification(margin, claims.pair_score(self.rule, pair), note)

    def threshold(self, rate: float) -> Threshold:
        return advice.threshold(self.rule, self.state, self.given, self.held, rate)

    def name_vectors(self, labels: Iterable[str]) -> Vectors | None:
        if not self._uses_names:
            return None
        with self._store.transaction():
            return names.name_vectors(self._store, self.model, list(labels))

    @property
    @abstractmethod
    def label_count(self) -> int: ...

    @abstractmethod
    def sample(self) -> Examples:
        """The examples that are fitted on."""

    @abstractmethod
    def contenders(self, state: State, queries: Vectors, top: int = 2, including: str | None = None) -> Contenders:
        """At least the `top` best labels for each query, and the label `including`."""

    @abstractmethod
    def all_contenders(self) -> Contenders:
        """Every label, as an export needs them."""

    @abstractmethod
    def best_matches(self, state: State, queries: Vectors, without: NDArray[Any] | None) -> Matches:
        """A `Matcher` against the whole gallery."""

    @abstractmethod
    def _fit(self) -> State: ...

    @abstractmethod
    def _neighbours(self, vector: Vectors, top: int) -> tuple[Vectors, Sequence[StoredPicture]]:
        """Examples among which the `top` most similar are expected."""

    @abstractmethod
    def _details(self, labels: list[str]) -> dict[str, dict[str, str]]:
        """The details of these labels, and perhaps of others."""

    def _is_rough(self, rate: float) -> bool:
        return self.state.calibration.is_rough(self.rule.profile, rate)

    def _scored(self, queries: Vectors, label: str) -> tuple[State, Scores, int]:
        state, examples, _ = self.contenders(self.state, queries[:1], including=label)
        return state, label_scores(self.rule, state.metric, state.labels, queries), examples.names.tolist().index(label)

    @cached_property
    def _forgery_scores(self) -> Scores:
        """Each against the label that it imitates."""
        if (forged := self.given.forged) is None:
            return np.empty(0)
        scored = (self._scored(forged.vectors[forged.rows_of(n)], label) for n, label in enumerate(forged.names))
        return np.hstack([scores[:, number] for _, scores, number in scored])


@dataclass(frozen=True)
class _Saved:
    revision: int
    state: State


class ExactView(View):
    """Holds every vector, and scores every label."""

    def __init__(self, store: Store, model: Model, previous: View | None) -> None:
        super().__init__(store, model)
        # By digest, so that answers depend on what the gallery holds and not on the order of adding.
        pictures = sorted(store.pictures("example"), key=lambda picture: picture.digest)
        examples = Examples.group(store.vectors(pictures), np.array([picture.label for picture in pictures], object))
        self._pictures = [pictures[row] for row in examples.origins]
        self._examples, self._all_details = replace(examples, origins=np.arange(len(pictures))), store.details()

    @property
    def label_count(self) -> int:
        return len(self._examples.counts)

    def sample(self) -> Examples:
        return self._examples

    def contenders(self, state: State, queries: Vectors, top: int = 2, including: str | None = None) -> Contenders:
        return Contenders(state, self._examples, self._pictures)

    def all_contenders(self) -> Contenders:
        return Contenders(self.state, self._examples, self._pictures)

    def best_matches(self, state: State, queries: Vectors, without: NDArray[Any] | None) -> Matches:
        return best_matches(self.rule, self._examples.names, state, queries, without)

    def _fit(self) -> State:
        revision, is_slow = number_for(self.stored.revision), len(self._pictures) >= _WORTH_CACHING
        if is_slow and (saved := self._cache.get("exact", _Saved)) and saved.revision == revision:
            return saved.state
        state = fit(self.rule, self._examples, self.name_vectors(self._examples.names), self.given)
        if is_slow:
            self._cache.put({"exact": _Saved(revision, state)})
        return state

    def _neighbours(self, vector: Vectors, top: int) -> tuple[Vectors, Sequence[StoredPicture]]:
        return self._examples.vectors, self._pictures

    def _details(self, labels: list[str]) -> dict[str, dict[str, str]]:
        return self._all_details
