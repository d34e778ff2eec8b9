"""What is compared: a model's vectors under a head, and raw pixels as the floor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.collection.enrolment import Progress
from lookalike.core.arrays import Indices, Scores, Vectors
from lookalike.errors import PictureError
from lookalike.evaluation.dataset import Dataset
from lookalike.models import Model
from lookalike.tasks.recognition import Defaults, Recognizer, measure_defaults
from lookalike.tasks.recognition.heads import Examples, Head, Scorer, make_head

OWN_HEAD, FLOOR = "own", "raw pixels"
_SHARP = 1e-4  # attention at this temperature sees only the nearest example
HEADS = {
    "adaptive": make_head("adaptive"),
    "cosine": make_head("cosine"),
    "euclidean": make_head("euclidean"),
    "nearest": make_head("cosine", "attention", _SHARP),
}
_SCORES_AT_ONCE = 2**22
_ROWS_FOR_DEFAULTS = 2000


@dataclass(frozen=True)
class System:
    model: str
    head_name: str
    head: Head
    defaults: Defaults
    vectors: Vectors
    labels: Indices
    """Both have one row a picture."""

    def examples(self, rows: Indices) -> Examples:
        return Examples.group(self.vectors[rows], self.labels[rows])

    def recognizer(self, rows: Indices) -> Recognizer:
        return Recognizer(self.head, self.defaults, self.examples(rows))


def build_systems(dataset: Dataset, models: Sequence[Model], heads: Sequence[str], progress: Progress) -> list[System]:
    labels, systems = dataset.pool.labels, []
    for number, model in enumerate(models):
        vectors = np.empty((len(labels), model.dimension), np.float32)
        for row, outcome in enumerate(model.embed_each(picture.image for picture in dataset.pictures)):
            if isinstance(outcome, PictureError):
                raise outcome
            vectors[row] = outcome.vector
            progress(number * len(labels) + row + 1, len(models) * len(labels))
        name = model.reference if [other.name for other in models].count(model.name) > 1 else model.name
        for head in dict.fromkeys(OWN_HEAD if HEADS.get(head) == model.head else head for head in heads):
            if head == OWN_HEAD:
                systems.append(System(name, model.head.kind, model.head, model.manifest.calibration, vectors, labels))
            else:
                systems.append(_calibrated_here(name, head, HEADS[head], vectors, labels))
    pixels = np.divide(dataset.pixels, 255, dtype=np.float32)
    return [*systems, _calibrated_here(FLOOR, "nearest", make_head("euclidean", "attention", _SHARP), pixels, labels)]


def _calibrated_here(model: str, head_name: str, head: Head, vectors: Vectors, labels: Indices) -> System:
    """Only a model's own head comes with a default calibration. Its rivals get one from the very pictures."""
    sample = Examples.group(vectors, labels).sample(_ROWS_FOR_DEFAULTS)
    return System(model, head_name, head, measure_defaults(head, [sample]), vectors, labels)


def scores_in_blocks(scorer: Scorer, vectors: Vectors, rows: Indices) -> Iterator[tuple[Indices, Scores]]:
    """Yield some of the rows at a time, with their label scores, so that memory does not grow with both sides."""
    step = max(1, _SCORES_AT_ONCE // len(scorer.examples.vectors))
    for block in np.split(rows, range(step, len(rows), step)):
        yield block, scorer.scores(vectors[block])
