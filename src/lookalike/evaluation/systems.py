"""Recognition's ranking, fitted to any choice of the embedded pictures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lookalike.core.arrays import Indices, Scores, Vectors, joined
from lookalike.core.examples import Examples
from lookalike.evaluation.metrics import tie_fair_credit
from lookalike.gallery.names import texts_of
from lookalike.models import Model
from lookalike.tasks.recognition import Rule, State, fit
from lookalike.tasks.recognition.ranking import Labels, Metric, label_scores

_SCORES_AT_ONCE = 2**22


class Answers(NamedTuple):
    """One entry a query."""

    rows: Indices
    credit: Scores
    """1 if it was named rightly, and a share of that in a tie."""
    own_logits: Scores
    rivals: Indices
    """The best of the wrong labels."""
    rival_logits: Scores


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

    def in_blocks(self, vectors: Vectors, rows: Indices) -> Iterator[tuple[Indices, Scores]]:
        """Yield some of the rows at a time, with their scores, so that memory does not grow with both sides."""
        step = max(1, _SCORES_AT_ONCE // len(self.examples.vectors))
        for block in np.split(rows, range(step, len(rows), step)):
            yield block, self.scores(vectors[block])

    def answers(self, vectors: Vectors, labels: Indices, rows: Indices) -> Answers:
        """Ask about these rows of `vectors`, whose `labels` must be enrolled."""
        names, parts = self.examples.names, []
        for block, scores in self.in_blocks(vectors, rows):
            is_own = labels[block, None] == names
            others, credit = np.where(is_own, -np.inf, scores), tie_fair_credit(scores, is_own.argmax(1))
            own, rival = self.rule.logits(scores[is_own]), self.rule.logits(others.max(1))
            parts.append(Answers(block, credit, own, names[others.argmax(1)], rival))
        return joined(parts)


@dataclass(frozen=True)
class System:
    """A model's vectors under a head."""

    model: str
    head: str
    rule: Rule
    vectors: Vectors
    labels: Indices
    """Both have one row a picture."""
    names: Vectors | None = None
    """One row a label."""

    def examples(self, rows: Indices) -> Examples:
        return Examples.group(self.vectors[rows], self.labels[rows])

    def scorer(self, rows: Indices) -> Scorer:
        return Scorer.fit(self.rule, self.examples(rows), self.names)

    def fit(self, examples: Examples) -> State:
        return fit(self.rule, examples, None if self.names is None else self.names[examples.names])


def names_of(model: Model, labels: Sequence[str], details: Mapping[str, Mapping[str, str]]) -> Vectors | None:
    return model.embed_names(texts_of(labels, details)) if model.profile.reads_names else None
