"""Propose pairs of near neighbours, have them compared, and join the copies into groups."""

import functools
import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from lookalike.core.arrays import Indices, Vectors
from lookalike.core.neighbours import condense, nearest
from lookalike.duplicates.alignment import Affine
from lookalike.duplicates.framing import Match

Compare: TypeAlias = Callable[[Indices], Iterable[Match | None]]  # takes [pairs, 2]
Link: TypeAlias = tuple[int, int, Affine]  # two rows, and the map from the first's sketch to the second's

_VECTOR_NEIGHBOURS, _LAYOUT_NEIGHBOURS = 12, 3
_WAVES = (slice(0, 1), slice(1, 3), slice(3, None))  # nearest first, so that later waves skip pairs already joined
_MOST_MISMATCH_AT_ONCE, _LEAST_SHARE_AGREEING, _WITNESSES = 0.25, 0.5, 3


@dataclass(frozen=True)
class Grouping:
    labels: Indices
    """Equal for the rows of one group."""
    links: list[Link]
    """The matches that joined them: a tree for each group."""


def group(vectors: NDArray[Any], layouts: NDArray[Any], compare: Compare) -> Grouping:
    """Group all rows. The model's vectors find crops and tilts; the layouts find turns and heavy compression."""
    joiner = _Joiner(condense(vectors), condense(layouts), compare, is_strict=True)
    queries = leaders = np.arange(len(vectors))
    while len(queries):
        joiner.search(queries, leaders)
        # Many copies crowd each other's neighbours out, so groups that grew ask again, each as its fullest picture.
        labels = joiner.labels()
        has_grown = np.bincount(labels[leaders], minlength=len(labels)) > 1
        fullest_first = np.lexsort((joiner.padding, joiner.are_parts()))
        leaders = fullest_first[np.unique(labels[fullest_first], return_index=True)[1]]
        queries = leaders[has_grown[labels[leaders]]]
    return Grouping(joiner.labels(), joiner.links)


def group_across(
    vectors: NDArray[Any], layouts: NDArray[Any], compare: Compare, queries: Indices, references: Indices
) -> Grouping:
    """Group the rows `queries` with their copies among the rows `references`."""
    joiner = _Joiner(condense(vectors), condense(layouts), compare, is_strict=False)
    joiner.search(queries, references)
    return Grouping(joiner.labels(), joiner.links)


class _Joiner:
    """When strict, a crop joins only one picture that holds it: two that merely overlap must not meet through it."""

    def __init__(self, vectors: Vectors, layouts: Vectors, compare: Compare, *, is_strict: bool) -> None:
        self._channels: Sequence[tuple[Vectors, int]] = ((vectors, _VECTOR_NEIGHBOURS), (layouts, _LAYOUT_NEIGHBOURS))
        self._compare, self._is_strict, self._count = compare, is_strict, len(vectors)
        self._groups, self._views = DisjointSet(range(self._count)), DisjointSet(range(self._count))
        self._parts: set[int] = set()  # the views that have joined a wider one
        self._compared = np.empty(0, np.int64)
        self._matched: set[int] = set()
        self.padding = np.zeros(self._count)  # the share of each picture that is known to be empty corners
        self.links: list[Link] = []

    def labels(self) -> Indices:
        return np.fromiter((self._groups[row] for row in range(self._count)), np.int64)

    def are_parts(self) -> NDArray[np.bool_]:
        return np.fromiter((self._views[row] in self._parts for row in range(self._count)), bool)

    def search(self, queries: Indices, among: Indices) -> None:
        found = [nearest(vectors, queries, among, count) for vectors, count in self._channels]
        weak = []
        for wave in _WAVES:
            labels, ours = self.labels(), queries[:, None]
            theirs = np.hstack([neighbours[:, wave] for neighbours in found])
            is_open = (theirs >= 0) & (labels[ours] != labels[theirs])
            for pair, match in self._ask(self._untried(self._codes(ours, theirs)[is_open])):
                if self._is_strict and match.mismatch > _MOST_MISMATCH_AT_ONCE:
                    weak.append((pair, match))
                else:
                    self._join(pair, match)
        if weak:
            self._settle(sorted(weak, key=lambda link: link[1].mismatch))

    def _settle(self, weak: list[tuple[list[int], Match]]) -> None:
        """A weak match may place a lone picture. To join two groups, enough of their pictures must match too.

        Otherwise one tiny, grey or half-covered copy, which fits two similar pictures, would make them one.
        """
        for pair, match in weak:
            if min(map(self._groups.subset_size, pair)) == 1:
                self._join(pair, match)
        links = [(pair, match) for pair, match in weak if not self._groups.connected(*pair)]
        if not links:
            return
        witnesses = functools.cache(self._witnesses)
        sides = ([witnesses(self._groups[row]) for row in pair] for pair, _ in links)
        checks = [self._codes(ours[:, None], theirs).ravel() for ours, theirs in sides]
        self._ask(self._untried(np.concatenate(checks)))
        for (pair, match), codes in zip(links, checks, strict=True):
            if len(self._matched.intersection(codes.tolist())) >= _LEAST_SHARE_AGREEING * len(codes):
                self._join(pair, match)

    def _witnesses(self, member: int) -> Indices:
        """A few of a group's pictures. Crops are no use, since a true copy need not hold or lie within them."""
        whole = (row for row in self._groups.subset(member) if self._views[row] not in self._parts)
        return np.array(heapq.nsmallest(_WITNESSES, whole, key=lambda row: (self.padding[row], row)) or [member])

    def _ask(self, pairs: Indices) -> list[tuple[list[int], Match]]:
        outcomes = zip(pairs, self._compare(pairs), strict=True)
        matches = [(pair.tolist(), match) for pair, match in outcomes if match]
        self._matched.update(first * self._count + second for (first, second), _ in matches)
        return matches

    def _codes(self, ours: Indices, theirs: Indices) -> Indices:
        """One number for each pair, whichever comes first."""
        return np.minimum(ours, theirs) * self._count + np.maximum(ours, theirs)

    def _untried(self, codes: Indices) -> Indices:
        codes = np.sort(codes)
        codes = np.setdiff1d(codes[np.diff(codes, prepend=-1) > 0], self._compared, assume_unique=True)
        self._compared = np.concatenate([self._compared, codes])
        return np.column_stack(np.divmod(codes, self._count))

    def _join(self, pair: list[int], match: Match) -> None:
        framings = match.framings
        self.padding[pair] = np.maximum(self.padding[pair], [framing.padding for framing in framings])
        views = [self._views[row] for row in pair]
        free = [view for view, f in zip(views, framings, strict=True) if f.is_within and view not in self._parts]
        if (self._is_strict and not free) or not self._groups.merge(*pair):
            return
        self.links.append((pair[0], pair[1], match.affine))
        if len(free) == 2:
            self._views.merge(*pair)
        else:
            self._parts.update(free)
