"""A large gallery's head and threshold. They are fitted on a sample, and again only after it has drifted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike.arrays import Scores, Vectors, best_first
from lookalike.gallery.indexed.cache import ArrayCache
from lookalike.gallery.indexed.sketches import Sketches
from lookalike.gallery.view import read_references
from lookalike.models import Model
from lookalike.recognition import Recognizer
from lookalike.recognition.calibration import Calibration, WrongLevels
from lookalike.recognition.heads import Examples
from lookalike.recognition.rehearsal import evidence_in
from lookalike.stores import Store, StoredPicture

Shortlist = Callable[[Vectors], Examples]

_DRIFT = 0.05  # the share of examples that may come or go between fits
_SAMPLE_ROWS = 1024
_PROBES = 600


@dataclass(frozen=True)
class Fit:
    recognizer: Recognizer
    basis: dict[str, Any]
    """What it was fitted on."""

    def suits(self, sketches: Sketches, references: str) -> bool:
        return _is_current(self.basis, sketches, references)


class _ShortlistRecognizer(Recognizer):
    """Its own examples are only the sample. It calibrates against the whole gallery, as queries meet it."""

    shortlist: Shortlist
    probes: Examples | None
    """Examples of labels outside the sample; None if the sample has every label."""

    def _leaders(self, queries: Vectors) -> tuple[NDArray[Any], Scores]:
        ranked = [self._ranked(query) for query in queries]
        return np.array([names[0] for names, _ in ranked], object), np.array([scores for _, scores in ranked])

    def _best_of_others(self, probes: Examples) -> Scores:
        ranked = map(self._ranked, probes.vectors)
        own_names = probes.names[probes.labels]
        return np.array([scores[names != own][0] for (names, scores), own in zip(ranked, own_names, strict=True)])

    def _rehearse(self) -> tuple[Scores, float]:
        if self.probes is None:
            return super()._rehearse()
        return self._best_of_others(self.probes), evidence_in(self.probes.counts)

    def _ranked(self, query: Vectors) -> tuple[NDArray[Any], Scores]:
        contenders = self.shortlist(query)
        scores = self.scorer.for_examples(contenders).scores(query[None])[0]
        order = best_first(scores, 2)
        return contenders.names[order], scores[order]


def fit(store: Store, model: Model, sketches: Sketches, cache: ArrayCache, shortlist: Shortlist) -> Fit:
    """The slow part, the calibration, is taken from the cache while that still suits the gallery."""
    with store.transaction():
        token, references, saved = store.state().references, read_references(store), cache.load("fit")
        if saved and not _is_current(saved, sketches, token):
            saved = None
        sample, probes = (store.with_ids(saved["sample_ids"]), []) if saved else _choose_sample(store)
        recognizer = _ShortlistRecognizer(model.head, model.manifest.calibration, grouped(store, sample), references)
        recognizer.shortlist, recognizer.probes = shortlist, grouped(store, probes) if probes else None
    if saved:
        wrong = WrongLevels(
            saved["observed"], *(saved[name].item() for name in ("evidence", "mean", "spread", "source"))
        )
        recognizer.calibration = Calibration(wrong, saved["weights"].tolist())
    else:
        is_sampled = np.isin(sketches.ids, [picture.id for picture in sample])
        saved = {"references": token, "count": len(sketches.ids), "last_id": sketches.ids[-1]}
        saved |= {"sample_ids": sketches.ids[is_sampled], "sample_stamps": sketches.stamps[is_sampled]}
        cache.save("fit", **saved, **vars(recognizer.calibration.wrong), weights=recognizer.calibration.weights)
    del recognizer.shortlist  # it would keep an old index alive
    return Fit(recognizer, saved)


def grouped(store: Store, pictures: list[StoredPicture]) -> Examples:
    return Examples.group(store.vectors(pictures), [picture.label for picture in pictures])


def _choose_sample(store: Store) -> tuple[list[StoredPicture], list[StoredPicture]]:
    """Return examples to fit on and, where labels are left over, examples of those to probe with."""
    counts = store.label_counts()
    labels = np.random.default_rng(0).permutation(np.array(list(counts), object)).tolist()
    per_label = max(8, _SAMPLE_ROWS // len(labels))
    taken = int(np.searchsorted(np.cumsum([min(counts[label], per_label) for label in labels]), _SAMPLE_ROWS)) + 1
    if len(labels) - taken < _PROBES // 10:  # too few to probe with
        return store.newest(labels, per_label), []
    return store.newest(labels[:taken], per_label), store.newest(labels[taken : taken + _PROBES], 1)


def _is_current(basis: dict[str, Any], sketches: Sketches, references: str) -> bool:
    surviving = int(np.searchsorted(sketches.ids, basis["last_id"], side="right"))
    changed = len(sketches.ids) - surviving + abs(basis["count"] - surviving)
    is_sample_there = sketches.hold(basis["sample_ids"], basis["sample_stamps"]).mean() >= 1 - _DRIFT
    return bool(basis["references"] == references and changed <= _DRIFT * basis["count"] and is_sample_there)
