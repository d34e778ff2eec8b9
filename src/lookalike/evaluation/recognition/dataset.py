"""The pictures of an evaluation: listed, bounded in number, and each there only once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from lookalike.core.sampling import grouped
from lookalike.core.text import counted
from lookalike.datasets.labelled import LabelledPicture
from lookalike.evaluation.episodes import EpisodePool, Grouping

_CONFLICTS_NAMED = 5


@dataclass(frozen=True)
class Dataset:
    pictures: list[LabelledPicture]
    is_query: list[bool] | None
    """None where any picture may be an example or a query."""
    grouping: Grouping | None
    notes: tuple[str, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        """By label number."""
        return sorted({picture.label for picture in self.pictures})

    @cached_property
    def pool(self) -> EpisodePool:
        """Where groups are kept apart, a picture without one is a group by itself."""
        is_apart, labels = self.grouping == "apart", [picture.label for picture in self.pictures]
        groups = [str((p.group, row if is_apart and p.group is None else 0)) for row, p in enumerate(self.pictures)]
        return EpisodePool.of(labels, is_query=self.is_query, groups=groups, grouping=self.grouping)

    def thinned(self, most: int, fewest_per_label: int, seed: int) -> Self:
        if len(self.pictures) <= most:
            return self
        rows = self.pool.thinned(most, fewest_per_label, seed).tolist()
        note = (
            f"Of {len(self.pictures):,} pictures with {counted(len(self.names), 'label')}, a random {len(rows):,} "
            f"with {len(set(self.pool.labels[rows])):,} were used. --max-pictures raises the limit."
        )
        return self._only(rows, [note])

    def distinct(self, digests: dict[int, str]) -> tuple[Self, list[int]]:
        """Keep the first of identical pictures, or none if their labels disagree. Also return the rows kept."""
        pictures, kept, copies, conflicts, notes = self.pictures, [], 0, [], []
        for first, *others in grouped((digest, row) for row, digest in digests.items()).values():
            if rivals := [row for row in others if pictures[row].label != pictures[first].label]:
                conflicts.append(f"{pictures[first].path} and {pictures[rivals[0]].path}")
            else:
                kept.append(first)
                copies += len(others)
        if copies:
            notes.append(f"Left out {counted(copies, 'exact duplicate')}, so that no query is also an example.")
        if conflicts:
            named = "; ".join(conflicts[:_CONFLICTS_NAMED])
            notes.append(f"Left out {counted(len(conflicts), 'picture')} found under two labels, such as {named}.")
        return self._only(kept, notes), kept

    def _only(self, rows: list[int], notes: list[str]) -> Self:
        pictures, is_query = [self.pictures[row] for row in rows], self.is_query and [self.is_query[r] for r in rows]
        return replace(self, pictures=pictures, is_query=is_query, notes=(*self.notes, *notes))
