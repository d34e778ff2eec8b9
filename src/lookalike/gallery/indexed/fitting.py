"""The sample that a large gallery's head and threshold are fitted on, and when it has to be drawn again."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lookalike.collection.stores import State, Store, StoredPicture
from lookalike.gallery.calibrating import LABELS_ARE
from lookalike.gallery.indexed.sketches import Sketches

_DRIFT = 0.05  # the share of examples that may come or go between fits
_SAMPLE_ROWS = 1024
_FEWEST_PER_LABEL = 8
_PROBES = 600


@dataclass(frozen=True)
class Sample:
    pictures: list[StoredPicture]
    """In an order that their content decides."""
    outsiders: list[str]
    """Labels to probe the threshold with. There are none if `pictures` has every label."""
    labels: int

    @classmethod
    def draw(cls, store: Store) -> "Sample":
        counts = store.label_counts()
        labels = np.random.default_rng(0).permutation(np.array(list(counts), object)).tolist()
        per_label = max(_FEWEST_PER_LABEL, _SAMPLE_ROWS // len(labels))
        taken = int(np.searchsorted(np.cumsum([min(counts[label], per_label) for label in labels]), _SAMPLE_ROWS)) + 1
        if len(labels) - taken < _PROBES // 10:  # too few to probe with
            taken = len(labels)
        pictures = sorted(store.newest(labels[:taken], per_label), key=lambda picture: picture.digest)
        return cls(pictures, labels[taken : taken + _PROBES], len(labels))

    @classmethod
    def of(cls, basis: dict[str, Any], store: Store) -> "Sample":
        """What is left of the sample that a fit was made on."""
        pictures = sorted(store.with_ids(basis["sample_ids"]), key=lambda picture: picture.digest)
        return cls(pictures, basis["outsiders"].tolist(), int(basis["labels"]))

    def basis(self, state: State, sketches: Sketches) -> dict[str, Any]:
        """What `still_suits` and `of` need to know of it later."""
        is_sampled = np.isin(sketches.ids, [picture.id for picture in self.pictures])
        return {
            "revision": state.revision,
            "given": _given(state),
            "count": len(sketches.ids),
            "last_id": sketches.ids[-1],
            "labels": self.labels,
            "outsiders": np.array(self.outsiders, str),
            "sample_ids": sketches.ids[is_sampled],
            "sample_stamps": sketches.stamps[is_sampled],
        }


def still_suits(basis: dict[str, Any], state: State, sketches: Sketches) -> bool:
    """Where each label is in the sample, any one may matter, so every change counts. Among more, a few do not."""
    if basis["revision"] == state.revision:
        return True
    if basis["given"] != _given(state) or not len(basis["outsiders"]):
        return False
    surviving = int(np.searchsorted(sketches.ids, basis["last_id"], side="right"))
    changed = len(sketches.ids) - surviving + abs(basis["count"] - surviving)
    is_sample_there = sketches.hold(basis["sample_ids"], basis["sample_stamps"]).mean() >= 1 - _DRIFT
    # By labels too, or thousands of examples of one would let as many new labels pass unnoticed.
    return bool(changed <= _DRIFT * min(basis["count"], _FEWEST_PER_LABEL * basis["labels"]) and is_sample_there)


def _given(state: State) -> str:
    return f"{state.references} {state.settings.get(LABELS_ARE)}"
