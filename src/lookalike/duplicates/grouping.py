"""Propose pairs of near neighbours, have them matched, and join the versions of each picture into a group."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from lookalike.core.arrays import Indices, unit
from lookalike.core.neighbours import condense, nearest
from lookalike.duplicates.matching import Match

_NEIGHBOURS = (12, 3)  # by vector, and by layout
_WAVES = (slice(0, 1), slice(1, 3), slice(3, None))  # nearest first, so that later waves skip pairs already joined
_WEAK_MISMATCH = 0.25


class Grouping:
    """Groups of rows.

    Args:
        vectors: The model's, which find crops and tilts.
        layouts: Which find quarter turns, mirrors and heavy compression.
        match: Takes `[pairs, 2]` rows.
    """

    def __init__(
        self, vectors: NDArray[Any], layouts: NDArray[Any], match: Callable[[Indices], Iterable[Match | None]]
    ) -> None:
        self._spaces = [unit(condense(features, whitening=0.25)) for features in (vectors, layouts)]
        self._match, self._count = match, len(vectors)
        self._groups = DisjointSet(range(self._count))
        self._views = DisjointSet(range(self._count))  # the rows of one view show just as much as each other
        self._crops: set[int] = set()  # the views that have joined a wider one
        self._padding = np.zeros(self._count)
        self._tried = np.empty(0, np.int64)

    def within(self) -> Self:
        """Group all rows."""
        queries = leaders = np.arange(self._count)
        while len(queries):
            weak = []
            for pair, match in self._search(queries, leaders):
                if match.mismatch > _WEAK_MISMATCH:
                    weak.append((pair, match))
                else:
                    self._join(pair, match)
            # A tiny or half-covered copy may fit two similar pictures, so a weak match only places a lone one.
            for pair, match in sorted(weak, key=lambda found: found[1].mismatch):
                if min(map(self._groups.subset_size, pair)) == 1:
                    self._join(pair, match)
            # Many copies crowd each other's neighbours out, so groups that grew ask again, each as its fullest picture.
            labels = self.labels()
            has_grown = np.bincount(labels[leaders], minlength=self._count) > 1
            fullest_first = np.array(sorted(range(self._count), key=self.framing))
            leaders = fullest_first[np.unique(labels[fullest_first], return_index=True)[1]]
            queries = leaders[has_grown[labels[leaders]]]
        return self

    def across(self, queries: Indices, references: Indices) -> Self:
        """Group the rows `queries` with their versions among the rows `references`."""
        for pair, _ in self._search(queries, references):
            self._groups.merge(*pair)
        return self

    def labels(self) -> Indices:
        """Equal for the rows of one group."""
        return np.fromiter((self._groups[row] for row in range(self._count)), np.int64)

    def framing(self, row: int) -> tuple[bool, float]:
        """Whether a row is a crop of another, and the share of it that is known to be empty corners."""
        return self._views[row] in self._crops, float(self._padding[row])

    def _search(self, queries: Indices, among: Indices) -> Iterable[tuple[list[int], Match]]:
        found = [nearest(space, queries, among, count) for space, count in zip(self._spaces, _NEIGHBOURS, strict=True)]
        for wave in _WAVES:
            labels, ours = self.labels(), queries[:, None]
            theirs = np.hstack([neighbours[:, wave] for neighbours in found])
            codes = np.minimum(ours, theirs) * self._count + np.maximum(ours, theirs)  # one number for each pair
            codes = np.sort(codes[(theirs >= 0) & (labels[ours] != labels[theirs])])
            codes = np.setdiff1d(codes[np.diff(codes, prepend=-1) > 0], self._tried, assume_unique=True)
            self._tried = np.concatenate([self._tried, codes])
            pairs = np.column_stack(np.divmod(codes, self._count))
            yield from ((pair.tolist(), match) for pair, match in zip(pairs, self._match(pairs), strict=True) if match)

    def _join(self, pair: list[int], match: Match) -> None:
        """A crop joins only one picture that holds it, since two that merely overlap must not meet through it."""
        self._padding[pair] = np.maximum(self._padding[pair], [framing.padding for framing in match.framings])
        views = [self._views[row] for row in pair]
        free = [view for view, f in zip(views, match.framings, strict=True) if f.is_within and view not in self._crops]
        if free and self._groups.merge(*pair):
            if len(free) == 2:
                self._views.merge(*pair)
            else:
                self._crops.update(free)
