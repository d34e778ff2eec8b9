"""The sample that a large gallery is fitted on, and when it has to be drawn again."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lookalike.collection import stores
from lookalike.collection.stores import Store, StoredPicture
from lookalike.core.cache import number_for
from lookalike.gallery.indexed.sketches import Sketches
from lookalike.tasks.recognition import State

_DRIFT = 0.05  # the share of examples that may come or go between fits
_SAMPLE_ROWS = 1024
_FEWEST_PER_LABEL = 4


def draw_sample(store: Store) -> tuple[list[StoredPicture], int]:
    """Return examples, in an order that their content decides, and the whole gallery's number of labels."""
    counts = store.label_counts()
    labels = np.random.default_rng(0).permutation(np.array(list(counts), object)).tolist()
    per_label = max(_FEWEST_PER_LABEL, _SAMPLE_ROWS // len(labels))
    taken = int(np.searchsorted(np.cumsum([min(counts[label], per_label) for label in labels]), _SAMPLE_ROWS)) + 1
    return sorted(store.newest(labels[:taken], per_label), key=lambda picture: picture.digest), len(labels)


@dataclass(frozen=True)
class SampleFit:
    """A state, and what the gallery was like when it was fitted."""

    state: State
    labels: int
    revision: int
    settings: int
    count: int
    last_id: int
    sample_ids: NDArray[np.int64]
    sample_stamps: NDArray[np.uint64]

    @classmethod
    def of(cls, state: State, labels: int, sample: list[StoredPicture], stored: stores.State, index: Sketches) -> Self:
        is_sampled = np.isin(index.ids, [picture.id for picture in sample])
        tokens = number_for(stored.revision), _settings(stored)
        return cls(
            state, labels, *tokens, len(index.ids), index.ids[-1], index.ids[is_sampled], index.stamps[is_sampled]
        )

    def still_suits(self, stored: stores.State, index: Sketches) -> bool:
        """Where each label is in the sample, any one may matter, so every change counts. Among more, a few do not."""
        if self.revision == number_for(stored.revision):
            return True
        if self.settings != _settings(stored) or len(self.state.labels.counts) == self.labels:
            return False
        surviving = int(np.searchsorted(index.ids, self.last_id, side="right"))
        changed = len(index.ids) - surviving + abs(self.count - surviving)
        is_sample_there = index.hold(self.sample_ids, self.sample_stamps).mean() >= 1 - _DRIFT
        # By labels too, or thousands of examples of one would let as many new labels pass unnoticed.
        return bool(changed <= _DRIFT * min(self.count, _FEWEST_PER_LABEL * self.labels) and is_sample_there)


def _settings(stored: stores.State) -> int:
    return number_for((stored.references, sorted(stored.settings.items())))
