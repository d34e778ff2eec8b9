"""What the judge sees of a match: how close it is, and how close the label's neighbours and a pile's pictures come.

Likeness is in the model's standard units, in which a usual pair of different things is 0, give or take 1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Scores, Vectors, best_first, unit
from lookalike.tasks.recognition.defaults import Defaults
from lookalike.tasks.recognition.heads import Examples, Head

# Each feature, with the sign that its weights must have. An unrelated label counts as no label, and the fitted head
# is heard only beside a related one, or among many. So an unrelated label does not talk a small gallery into a match.
FEATURES = {
    "constant": 0,
    "likeness to the label's mean": 1,
    "gain of its closest example": 1,
    "gain from allowing for how its examples vary": 1,
    "it has several examples": 0,
    "1 - 1 / examples": 0,
    "likeness among its examples": 0,
    "likeness to the best other label": -1,
    "to the next two": -1,
    "to the next five": -1,
    "the label's likeness to its nearest label": -1,
    "the label's to the next two": -1,
    "the label's to the next five": -1,
    "log of 1 + its related labels": 0,
    "it has a related label": 0,
    "it has a related label × the head's score": 1,
    "many labels": 0,
    "many labels × (1 - 1 / examples)": 0,
    "many labels × the head's score": 1,
    "many labels × the head's lead over the best other": 1,
    "many labels × its lead over the next two": 1,
    "many labels × its lead over the next five": 1,
}
PILE_FEATURES = {
    "the label's median likeness to the pile": 0,
    "its 85th percentile": 0,
    "the label's best two": 0,
    "the query's median likeness to the pile": 0,
    "the query's 85th percentile": 0,
    "the query's best two": 0,
    "the label's likeness to the query's best two": 1,
    "the query's likeness to the label's best two": 1,
    "cosine about the pile's mean": 1,
    "correlation of their likenesses to the pile": 1,
    "log of the pile's size / 40": 0,
    "gap between the examples' camera and the pile's": 0,
}
NEIGHBOURS = 16  # only the labels that score best for a query count, so a large gallery can show just those

_UNRELATED, _IDENTICAL = -1.5, 8.0  # likeness beyond these tells nothing more
_MOST_COMPARED = 16  # of a label's examples, with each other
_FEW_LABELS, _MANY_LABELS = 3, 12
_LARGEST_PILE = 200  # that the judge was fitted on


@dataclass(frozen=True)
class Neighbourhood:
    head: Head
    defaults: Defaults
    pile: Vectors | None = None
    """Unlabelled pictures from the queries' source."""
    camera_gap: float = 0.0

    def features(self, queries: Vectors, examples: Examples, labels: Indices, scores: Scores) -> Scores:
        """Describe the match of each query with one label.

        Args:
            queries: `[Q, D]`.
            examples: What is enrolled.
            labels: `[Q]`, label numbers.
            scores: `[Q, L]` from the head. Where one is `-inf`, that label counts as not enrolled.
        """
        near = np.hstack([labels[:, None], best_first(scores, NEIGHBOURS)])
        near_scores = np.take_along_axis(scores, near, 1)
        is_other = np.isfinite(near_scores) & (near != labels[:, None])
        shown, columns = np.unique(near, return_inverse=True)
        matched, places = np.unique(labels, return_inverse=True)
        means, columns = examples.means[matched], columns.reshape(near.shape)
        of_query = np.take_along_axis(self.likeness(queries, examples.means[shown]), columns, 1)
        of_label = np.take_along_axis(self.likeness(means, examples.means[shown])[places], columns, 1)
        extra, related = 1 - 1 / examples.counts[labels], ((of_label - _UNRELATED).clip(0, 1) * is_other).sum(1)
        parts = [np.ones(len(queries)), of_query[:, 0], *self._from_examples(queries, examples, labels, of_query[:, 0])]
        parts += [*_ranked(of_query, is_other), *_ranked(of_label, is_other), np.log1p(related)]
        parts += self._from_head(near_scores, is_other, np.minimum(related, 1), extra)
        if self.pile is not None:
            parts += self._from_pile(self.pile, queries, means, places)
        return np.stack(parts, axis=1)

    def likeness(self, queries: Vectors, others: Vectors) -> Scores:
        levels = self.head.unbounded(self.head.compare(queries, others))
        return ((levels - self.defaults.pair_mean) / self.defaults.pair_spread).clip(-_IDENTICAL, _IDENTICAL)

    def _from_examples(self, queries: Vectors, examples: Examples, labels: Indices, match: Scores) -> list[Scores]:
        closest, allowed, within = np.zeros((3, len(queries)))
        counts = examples.counts[labels]
        for label in np.unique(labels[counts > 1]):
            rows, own = labels == label, examples.vectors[examples.rows_of(label)]
            closest[rows] = self.likeness(queries[rows], own).max(1) - match[rows]
            own = own[:_MOST_COMPARED]
            allowed[rows] = _allowance(queries[rows], own)
            within[rows] = self.likeness(own, own)[np.triu_indices(len(own), 1)].mean()
        return [closest, allowed, (counts > 1).astype(float), 1 - 1 / counts, within]

    def _from_head(self, scores: Scores, is_other: NDArray[np.bool_], related: Scores, extra: Scores) -> list[Scores]:
        """A fixed head's scores say no more than likeness does."""
        if not self.head.is_fitted:
            return [np.zeros(len(scores))] * 8
        many = ((is_other.sum(1) + 1 - _FEW_LABELS) / (_MANY_LABELS - _FEW_LABELS)).clip(0, 1)
        levels = 5 * self.head.unbounded(scores).clip(-2, 2)
        own, lowest = levels[:, 0], np.where(is_other, levels, levels[:, :1]).min(1, keepdims=True)
        leads = [own - rival for rival in _ranked(levels, is_other, lowest)]
        return [related, related * own, many, *(many * part for part in (extra, own, *leads))]

    def _from_pile(self, pile: Vectors, queries: Vectors, means: Vectors, places: Indices) -> list[Scores]:
        of_query, of_label = self.likeness(queries, pile), self.likeness(means, pile)[places]
        # A query may be in the pile itself, and must not be its own witness.
        is_itself = of_query >= _IDENTICAL
        of_query, of_label = (np.where(is_itself, np.median(p, axis=1)[:, None], p) for p in (of_query, of_label))
        by_query, by_label = best_first(of_query, 2), best_first(of_label, 2)
        parts = [*np.quantile(of_label, [0.5, 0.85], axis=1), _mean_at(of_label, by_label)]
        parts += [*np.quantile(of_query, [0.5, 0.85], axis=1), _mean_at(of_query, by_query)]
        parts += [_mean_at(of_label, by_query), _mean_at(of_query, by_label)]
        parts.append(_agreement(unit(queries) - self._centre, (unit(means) - self._centre)[places]))
        parts.append(_agreement(*(each - each.mean(1, keepdims=True) for each in (of_query, of_label))))
        size = np.log(min(len(pile), _LARGEST_PILE) / 40)
        return [*parts, np.full(len(queries), size), np.full(len(queries), 5 * self.camera_gap)]

    @cached_property
    def _centre(self) -> Vectors:
        assert self.pile is not None
        return unit(self.pile).mean(0)


def _ranked(likeness: Scores, is_other: NDArray[np.bool_], floor: Scores | float = _UNRELATED) -> list[Scores]:
    """The highest, the mean of the next two, and the mean of the next five. Missing ones count as `floor`."""
    padded = np.hstack([np.where(is_other, likeness, -np.inf), np.full((len(likeness), 8), -np.inf)])
    top = np.maximum(-np.sort(-padded, axis=1), floor)
    return [top[:, 0], top[:, 1:3].mean(1), top[:, 3:8].mean(1)]


def _mean_at(likeness: Scores, columns: Indices) -> Scores:
    return np.take_along_axis(likeness, columns, 1).mean(1)


def _agreement(first: Scores, second: Scores) -> Scores:
    """The cosine of each pair of rows, stretched to about the range of a likeness."""
    return 3 * np.arctanh(0.99 * (unit(first) * unit(second)).sum(1))


def _allowance(queries: Vectors, own: Vectors) -> Scores:
    """How much nearer the queries come once differences along the examples' own variation are forgiven."""
    variation, offsets = own - own.mean(0), queries - own.mean(0)
    gram = (variation @ variation.T).astype(float)
    gram[np.diag_indices_from(gram)] += 0.2 * gram.trace() / len(own) + 1e-9
    along = offsets @ variation.T
    explained = (np.linalg.solve(gram, along.T).T * along).sum(1) / ((offsets**2).sum(1) + 1e-9)
    return -3 * np.log(1 - explained.clip(0, 0.9))
