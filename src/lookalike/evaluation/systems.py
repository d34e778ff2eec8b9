"""What is compared: a model's vectors under a head, and raw pixels as the floor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lookalike.collection.enrolment import Progress
from lookalike.core.arrays import Indices, Scores, Vectors
from lookalike.core.examples import Examples
from lookalike.datasets.labelled import details_of
from lookalike.errors import PictureError
from lookalike.evaluation.dataset import Dataset
from lookalike.gallery.names import texts_of
from lookalike.models import Model
from lookalike.models.decisions import GENERAL, SPECIALISED
from lookalike.models.heads import Head, ScoreScale
from lookalike.tasks.recognition import Rule, State, fit
from lookalike.tasks.recognition.ranking import Labels, Metric, label_scores

OWN_HEAD, FLOOR = "own", "raw pixels"
_SHARP = 1e-4  # attention at this temperature sees only the nearest example
HEADS = {name: Head(name) for name in ("adaptive", "cosine", "euclidean")} | {
    "nearest": Head("cosine", "attention", _SHARP)
}
_SCORES_AT_ONCE = 2**22
_ROWS_FOR_SCALE = 2000


@dataclass(frozen=True)
class Scorer:
    """The ranking that `recognize` fits, without its calibration."""

    rule: Rule
    examples: Examples
    metric: Metric
    labels: Labels

    @classmethod
    def fit(cls, rule: Rule, examples: Examples, names: Vectors | None = None, metric: Metric | None = None) -> Self:
        """`names` has a row for each label that `examples.names` may number."""
        metric, names = metric or Metric.fit(rule, examples), None if names is None else names[examples.names]
        return cls(rule, examples, metric, Labels.fit(rule, metric, examples, names))

    def scores(self, queries: Vectors) -> Scores:
        return label_scores(self.rule, self.metric, self.labels, queries)


@dataclass(frozen=True)
class System:
    model: str
    head_name: str
    rule: Rule
    vectors: Vectors
    labels: Indices
    """Both have one row a picture."""
    names: Vectors | None = None
    """One row a label."""

    @property
    def head(self) -> Head:
        return self.rule.head

    def examples(self, rows: Indices) -> Examples:
        return Examples.group(self.vectors[rows], self.labels[rows])

    def scorer(self, rows: Indices) -> Scorer:
        return Scorer.fit(self.rule, self.examples(rows), self.names)

    def fit(self, examples: Examples) -> State:
        return fit(self.rule, examples, None if self.names is None else self.names[examples.names])


def names_of(model: Model, labels: Sequence[str], details: Mapping[str, Mapping[str, str]]) -> Vectors | None:
    return model.embed_names(texts_of(labels, details)) if model.profile.reads_names else None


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
                names = names_of(model, dataset.names, details_of(dataset.pictures))
                systems.append(System(name, model.head.kind, Rule.of(model), vectors, labels, names))
            else:
                systems.append(_calibrated_here(name, head, HEADS[head], vectors, labels))
    pixels = np.divide(dataset.pixels, 255, dtype=np.float32)
    return [*systems, _calibrated_here(FLOOR, "nearest", Head("euclidean", "attention", _SHARP), pixels, labels)]


def _calibrated_here(model: str, head_name: str, head: Head, vectors: Vectors, labels: Indices) -> System:
    """Only a model's own head comes with a default calibration. Its rivals get one from the very pictures."""
    sample = Examples.group(vectors, labels).sample(_ROWS_FOR_SCALE)
    rule = Rule(head, ScoreScale.measure(head, [sample]), GENERAL if head.kind == "adaptive" else SPECIALISED)
    return System(model, head_name, rule, vectors, labels)


def scores_in_blocks(scorer: Scorer, vectors: Vectors, rows: Indices) -> Iterator[tuple[Indices, Scores]]:
    """Yield some of the rows at a time, with their label scores, so that memory does not grow with both sides."""
    step = max(1, _SCORES_AT_ONCE // len(scorer.examples.vectors))
    for block in np.split(rows, range(step, len(rows), step)):
        yield block, scorer.scores(vectors[block])
