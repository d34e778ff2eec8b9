"""From a query to a score for each label."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lookalike.core.arrays import Indices, Scores, Vectors
from lookalike.core.examples import Examples
from lookalike.core.whitening import Whitening
from lookalike.tasks.recognition.names import Names
from lookalike.tasks.recognition.rule import Rule

TINY = 1e-9
_MOST_FITTED = 1024  # examples. More change little, and would make each refit slow
_MOST_COMPARED = 8  # of a label's examples, with each other


@dataclass(frozen=True)
class Metric:
    """Shrinkage LDA that also works from one example a label. Only the adaptive head has any axes."""

    whitening: Whitening
    """Applied twice over, so that the product of a vector under it with a plain one is their whitened product."""
    noise: float
    """The squared whitened distance to expect between a new picture and its label's true centre."""

    @classmethod
    def fit(cls, rule: Rule, examples: Examples) -> Self:
        width, profile = examples.vectors.shape[1], rule.profile
        if not rule.is_adaptive or len(examples.counts) == 1:
            plain = Whitening(np.zeros(width, np.float32), np.empty((width, 0), np.float32), np.empty(0, np.float32))
            return cls(plain, examples.within_variance)
        sample, centre = examples.sample(_MOST_FITTED), examples.means.mean(0)
        means, counts = sample.means[sample.labels], sample.counts[sample.labels]
        within, between, has_siblings = sample.vectors - means, (means - centre) * profile.between**0.5, counts > 1
        ridge = profile.shrinkage * (within**2).sum() / max(has_siblings.sum(), 1) + (between**2).sum(1).mean() + TINY
        variation = within + between
        whitening = Whitening.fit(variation, centre, ridge * width / ((variation**2).sum() + TINY), power=1)
        # The fit all but erases the variation that it has seen, so this is the leave-one-out residual, by leverage.
        residuals, counts = within[has_siblings], counts[has_siblings]
        seen = (whitening(residuals + centre) * residuals).sum(1) * counts / (counts - 1)
        return cls(whitening, float(np.mean(seen / (1 - seen / ridge).clip(0.01))) if len(seen) else 0.0)


@dataclass(frozen=True)
class Labels:
    """What is known of each label: of all in a gallery, or of those that a large one shortlists for a query."""

    counts: Indices
    means: Vectors
    examples: Vectors
    """In the order of the labels, for a head that attends to them. Otherwise there are none."""
    shed: Scores
    """The noise that each mean has shed, beside a single example. Less noise lies closer to every query, so it is put
    back: a label must gain no edge from its size."""
    lengths: Scores
    """Of the centred means under the metric, with that noise."""
    cohesion: Scores
    """The mean likeness among each label's examples, or 0 for a single one."""
    names: Names

    @property
    def gains(self) -> Scores:
        """From a label's score to the cosine with its mean as it is, which is the better evidence of a match."""
        return self.lengths / np.sqrt(np.maximum(self.lengths**2 - self.shed, self.lengths**2 / self.counts))

    @classmethod
    def fit(cls, rule: Rule, metric: Metric, examples: Examples, names: Vectors | None) -> Self:
        counts, means, cohesion = examples.counts, examples.means, np.zeros(len(examples.counts))
        for label in np.flatnonzero(counts > 1):
            own = examples.vectors[examples.rows_of(label)][:_MOST_COMPARED]
            cohesion[label] = rule.likeness(own, own)[~np.eye(len(own), dtype=bool)].mean()
        shed = metric.noise * (1 / (1 if rule.is_adaptive else counts.min()) - 1 / counts)
        lengths = np.sqrt((metric.whitening(means) * (means - metric.whitening.centre)).sum(1).clip(0) + shed + TINY)
        attended = examples.vectors if rule.head.pooling == "attention" else examples.vectors[:0]
        return cls(counts, means, attended, shed, lengths, cohesion, Names.fit(means, names))


def label_scores(rule: Rule, metric: Metric, labels: Labels, queries: Vectors) -> Scores:
    """Take `[Q, D]` and return `[Q, L]`. No row depends on another."""
    head = rule.head
    if head.pooling == "attention" and not rule.is_adaptive:
        logits = head.compare_in_context(queries, labels.examples) / head.temperature
        # A mean where Vinyals (2016) has a sum, so that many examples earn a label no more attention than one.
        sums = np.logaddexp.reduceat(logits, np.cumsum(labels.counts) - labels.counts, axis=1)
        return head.temperature * (sums - np.log(labels.counts))
    if head.kind not in ("adaptive", "cosine"):
        return head.compare_in_context(queries, labels.means) - labels.shed * (head.kind == "euclidean")
    whitened, centre = metric.whitening(queries), metric.whitening.centre  # the query, as there may be many labels
    lengths = np.sqrt((whitened * (queries - centre)).sum(1, keepdims=True).clip(TINY))
    cosines = (whitened @ labels.means.T - (whitened @ centre)[:, None]) / lengths / labels.lengths
    if rule.is_adaptive and labels.names:
        return cosines + rule.profile.name_weight / np.sqrt(labels.counts) * labels.names.scores(queries)
    return cosines
