"""Seeded tasks: which pictures are the examples, and which are asked about. It sees row numbers, never pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices
from lookalike.core.sampling import at_most, ranks_within
from lookalike.core.text import counted
from lookalike.errors import InputError

Grouping: TypeAlias = Literal["within", "apart"]
Shots: TypeAlias = int | Literal["all"]

QUERIES_PER_WAY = 15
MOST_QUERIES = 2000  # in one episode; the next asks about others
_EXAMPLES_IN_ALL = 20_000  # across the episodes, unless their number is given
_DRAWS_PER_EPISODE = 50


@dataclass(frozen=True)
class Episode:
    """Row numbers. No row is on both sides."""

    examples: Indices
    queries: Indices


@dataclass(frozen=True)
class EpisodePool:
    """One row a picture. Labels and groups are numbered from 0."""

    labels: Indices
    groups: Indices
    may_teach: NDArray[np.bool_]
    may_ask: NDArray[np.bool_]
    grouping: Grouping | None = None
    """Whether each episode stays within one group, or each group stays on one side of an episode."""

    @classmethod
    def of(
        cls,
        labels: Sequence[Any],
        *,
        is_query: Sequence[bool] | None = None,
        groups: Sequence[Any] | None = None,
        grouping: Grouping | None = None,
    ) -> "EpisodePool":
        """Without `is_query`, any picture may fall on either side."""
        either = np.ones(len(labels), bool)
        sides = (either, either) if is_query is None else (~np.array(is_query, bool), np.array(is_query, bool))
        return cls(_numbered(labels), np.arange(len(labels)) if groups is None else _numbered(groups), *sides, grouping)

    @cached_property
    def sources(self) -> Indices:
        """Rows with one source are not independent evidence."""
        return self.groups if self.grouping == "apart" else np.arange(len(self.labels))

    @cached_property
    def is_split(self) -> bool:
        return not (self.may_teach & self.may_ask).any()

    @cached_property
    def strangers(self) -> Indices:
        """The rows of labels that have no examples."""
        return np.flatnonzero(~np.isin(self.labels, self.labels[self.may_teach]))

    @cached_property
    def families(self) -> list[list[Indices]]:
        """The sets of labels that an episode can be drawn from, as each label's rows."""
        rows = np.arange(len(self.labels))
        families = _split_by(rows, self.groups) if self.grouping == "within" else [rows]
        return [_split_by(family, self.labels[family]) for family in families]

    def thinned(self, most: int, fewest_per_label: int, seed: int) -> Indices:
        """At most `most` rows, at random. The largest labels give way first, then whole labels."""
        rng = np.random.default_rng(seed)
        rows = rng.permutation(len(self.labels))
        ranks = ranks_within(2 * self.labels[rows] + self.may_ask[rows])  # examples and queries are counted apart
        turns = rng.permutation(self.labels.max() + 1)[self.labels[rows]]
        return np.sort(rows[np.lexsort((turns, np.maximum(ranks, fewest_per_label - 1)))[:most]])

    def usable(self, ways: int | None, shots: Shots) -> list[list[Indices]]:
        """The families that can fill an episode. An all-labels task also enrols labels that it cannot ask about."""
        needed, usable = _needed(shots), []
        for family in self.families:
            taught = [rows for rows in family if self.may_teach[rows].sum() >= needed]
            asked = [rows for rows in taught if self._most_shots(rows) >= needed]
            if len(members := asked if ways else taught) >= (ways or 2) and asked:
                usable.append(members)
        return usable

    def askable(self, ways: int | None, shots: Shots) -> set[int]:
        """The labels that such episodes can ask about."""
        members = (rows for family in self.usable(ways, shots) for rows in family)
        return {int(self.labels[rows[0]]) for rows in members if self._most_shots(rows) >= _needed(shots)}

    def episodes(
        self, *, ways: int | None = None, shots: Shots = 1, count: int | None = None, seed: int = 0
    ) -> list[Episode]:
        """Draw `ways` labels (by default all of them) with `shots` examples each. Larger tasks get fewer episodes."""
        if shots == "all" and not self.is_split:
            raise InputError("With all pictures as examples, none is left to ask about. Give --queries too.")
        if not (families := self.usable(ways, shots)):
            raise InputError(self._shortage(ways, shots))
        rng = np.random.default_rng(seed)
        draws = self._draws(families, ways, shots, rng)
        episodes = [next(draws)]
        size = len(episodes[0].examples)
        if ways is None and self.is_split and size == sum(self.may_teach[r].sum() for f in families for r in f):
            return episodes  # there is only one choice of examples
        count = count or int(np.clip(_EXAMPLES_IN_ALL // size, 5, 600 if ways else max(40, len(families))))
        episodes += [next(draws) for _ in range(count - 1)]
        return [Episode(e.examples, at_most(MOST_QUERIES, e.queries, rng)) for e in episodes]

    def _draws(
        self, families: list[list[Indices]], ways: int | None, shots: Shots, rng: np.random.Generator
    ) -> Iterator[Episode]:
        while True:
            for family in (families[index] for index in rng.permutation(len(families))):
                for _ in range(_DRAWS_PER_EPISODE):
                    chosen = [family[i] for i in rng.choice(len(family), ways, replace=False)] if ways else family
                    episode = self._draw(np.concatenate(chosen), shots, QUERIES_PER_WAY if ways else None, rng)
                    if len(episode.queries):
                        break
                else:
                    raise InputError(
                        "The examples use up every group, so nothing is left to ask about. "
                        "Use fewer shots, or add pictures from other groups."
                    )
                yield episode

    def _draw(self, rows: Indices, shots: Shots, queries_per_label: int | None, rng: np.random.Generator) -> Episode:
        rows = rng.permutation(rows)
        examples = rows[self.may_teach[rows]]
        if shots != "all":
            if self.grouping == "apart":
                examples = self._sparing_groups(examples, rng)
            examples = examples[ranks_within(self.labels[examples]) < shots]
        queries = rows[self.may_ask[rows] & ~np.isin(self.sources[rows], self.sources[examples])]
        if queries_per_label:
            queries = queries[ranks_within(self.labels[queries]) < queries_per_label]
        return Episode(np.sort(examples), np.sort(queries))

    def _sparing_groups(self, rows: Indices, rng: np.random.Generator) -> Indices:
        """Put first the rows of a random half of the groups, and last each label's last group, to be asked about."""
        places = rng.random(self.groups.max() + 1)[self.groups[rows]]
        last = np.zeros(self.labels.max() + 1)
        np.maximum.at(last, self.labels[rows], places)
        return rows[np.argsort(np.maximum(places, 0.5) + (places == last[self.labels[rows]]), kind="stable")]

    def _most_shots(self, rows: Indices) -> int:
        """The most examples that one label can give and still be asked about."""
        taught, asked = rows[self.may_teach[rows]], rows[self.may_ask[rows]]
        if not len(asked):
            return 0
        if self.grouping != "apart":
            return len(taught) - (not self.is_split)
        groups, sizes = np.unique(self.groups[taught], return_counts=True)
        if not np.isin(self.groups[asked], groups).all():
            return len(taught)
        return len(taught) - int(sizes[np.isin(groups, self.groups[asked])].min())

    def _shortage(self, ways: int | None, shots: Shots) -> str:
        needed = _needed(shots)
        most = max(sum(self._most_shots(rows) >= needed for rows in family) for family in self.families)
        return (
            f"Too few labels: the task needs {ways or 2} that each have {counted(needed, 'example')} and a picture "
            f"{'from another group ' if self.grouping == 'apart' else ''}to ask about. "
            f"Of {counted(self.labels.max() + 1, 'label')} ({counted(len(self.labels), 'picture')}), {most} can give "
            f"that{' within one group' if self.grouping == 'within' else ''}.\n"
            "Use fewer --ways or --shots, add pictures, or give --queries. --check-up works with one picture a label."
        )


def _needed(shots: Shots) -> int:
    return 1 if shots == "all" else shots


def _numbered(keys: Sequence[Any]) -> Indices:
    return np.unique(np.array(keys, object), return_inverse=True)[1]


def _split_by(rows: Indices, keys: Indices) -> list[Indices]:
    order = np.argsort(keys, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(keys[order])) + 1)
