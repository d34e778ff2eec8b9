"""Among versions of one picture, choose the file to keep, and list as its copies only those that hold nothing more."""

import functools
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lookalike.duplicates.alignment import Affine
from lookalike.duplicates.extras import Contents, contents_of
from lookalike.duplicates.files import surroundings
from lookalike.duplicates.grouping import Link
from lookalike.duplicates.overlay import refine
from lookalike.duplicates.records import HOLDS_MORE, WATERMARKED, Group, Member
from lookalike.duplicates.sketches import Candidate, load_grey
from lookalike.duplicates.surplus import Surplus, surpluses
from lookalike.errors import PictureError

_MOST_KEPT = 12  # among versions that differ. Each costs a comparison with all the rest


class Listed(NamedTuple):
    path: str
    """As the user gave it."""
    absolute: str
    row: int
    """Equal for files with the same bytes."""
    is_reference: bool


class Versions(NamedTuple):
    files: Sequence[Listed]
    candidates: dict[int, Candidate]
    links: Sequence[Link]
    is_across: bool
    """Only references may be kept, and every other file is listed."""


@dataclass(frozen=True, eq=False)
class _File:
    listed: Listed
    contents: Contents
    status: os.stat_result
    extras: frozenset[str]

    @property
    def rank(self) -> tuple[float | str, ...]:
        """Among files that hold the same: the one with more metadata, then the oldest."""
        path, is_link = self.listed.path, Path(self.listed.absolute).is_symlink()
        return is_link, -self.contents.tags, self.status.st_mtime_ns, -self.status.st_size, len(path), path

    @property
    def pixels(self) -> int:
        return self.contents.size[0] * self.contents.size[1]


def choose(versions: Versions) -> tuple[list[Group], list[str]]:
    """The groups, and a message for each file that can no longer be read."""
    files, errors, contents = [], [], {}
    for listed in versions.files:
        try:
            if listed.row not in contents:
                contents[listed.row] = contents_of(listed.absolute, versions.candidates[listed.row].digest)
            extras = contents[listed.row].extras | surroundings(Path(listed.absolute))
            files.append(_File(listed, contents[listed.row], Path(listed.absolute).stat(), extras))
        except (PictureError, OSError) as error:
            errors.append(str(error))
    files.sort(key=lambda file: (-file.pixels, file.rank))
    return _Judge(versions, contents).groups(files), errors


class _Judge:
    def __init__(self, versions: Versions, contents: dict[int, Contents]) -> None:
        self._candidates, self._contents, self._is_across = versions.candidates, contents, versions.is_across
        self._links = {(first, second) for first, second, _ in versions.links}
        self._poses = _poses(versions.links)
        self._known: dict[tuple[int, int], tuple[Surplus, Surplus] | None] = {}

    def groups(self, files: list[_File]) -> list[Group]:
        groups: list[Group | None] = []
        while len(files) > 1 and len(groups) < _MOST_KEPT:
            group, files = self._take_best(files)
            groups.append(group)
        by_row = defaultdict(list)
        for file in files:
            by_row[file.listed.row].append(file)
        groups += [self._take_best(twins)[0] for twins in by_row.values()]
        return [group for group in groups if group]

    def _take_best(self, files: list[_File]) -> tuple[Group | None, list[_File]]:
        """The best file's group, if it has copies, and the files that are left."""
        choices = [file for file in files if file.listed.is_reference or not self._is_across]
        if not choices or all(file.listed.is_reference for file in files):
            return None, []
        keep = functools.reduce(self._better, choices)
        # A picture that both sides hold is a leak whichever is the better, so that one is listed too, with a note.
        is_copy = self._surpluses if self._is_across else self._holds
        copies = dict.fromkeys(f for f in files if f is not keep and not f.listed.is_reference and is_copy(keep, f))
        references = [file for file in files if file is not keep and file.listed.is_reference]
        rest = [file for file in files if file is not keep and file not in copies]
        return self._group(keep, list(copies), references) if copies else None, rest

    def _better(self, ours: _File, theirs: _File) -> _File:
        """The one that holds the other. If neither does, the one that is likelier to hold further versions."""
        if (found := self._surpluses(ours, theirs)) is None:
            return ours

        def rank(file: _File, surplus: Surplus, other: _File) -> tuple[object, ...]:
            merits = (self._holds(file, other), not surplus.watermark, surplus.view, surplus.detail, surplus.colour)
            return [not merit for merit in merits], surplus.padding, -file.pixels, file.rank

        return ours if rank(ours, found[0], theirs) <= rank(theirs, found[1], ours) else theirs

    def _holds(self, keep: _File, copy: _File) -> bool:
        found = self._surpluses(keep, copy) if keep.extras >= copy.extras else None
        return found is not None and not found[1].matters

    def _surpluses(self, ours: _File, theirs: _File) -> tuple[Surplus, Surplus] | None:
        first, second = ours.listed.row, theirs.listed.row
        if first == second:
            return Surplus(), Surplus()
        if first > second:
            found = self._surpluses(theirs, ours)
            return found and (found[1], found[0])
        if (first, second) not in self._known:
            try:
                pair = self._candidates[first], self._candidates[second]
                found = surpluses(pair, (self._contents[first], self._contents[second]), self._map(first, second))
            except PictureError:  # it is being changed or removed
                found = None
            self._known[first, second] = found
        return self._known[first, second]

    def _map(self, first: int, second: int) -> Affine:
        affine = self._poses[second] @ np.linalg.inv(self._poses[first])
        if (first, second) in self._links:
            return affine
        order = -1 if abs(np.linalg.det(affine)) > 1 else 1  # errors add up along a chain of links
        greys = [load_grey(self._candidates[row].path) for row in (first, second)[::order]]
        refined = refine(greys[0], greys[1], np.linalg.matrix_power(affine, order))
        return affine if refined is None else np.linalg.matrix_power(refined, order)

    def _group(self, keep: _File, copies: list[_File], references: list[_File]) -> Group:
        def member(file: _File, note: str | None = None) -> Member:
            row = file.listed.row
            facts = (*file.contents.size, file.status.st_size, row == keep.listed.row)
            return Member(file.listed.path, *facts, note, self._candidates[row].digest)

        def note(copy: _File) -> str | None:
            found = self._surpluses(keep, copy)
            return (
                HOLDS_MORE if not (found and self._holds(keep, copy)) else WATERMARKED if found[1].watermark else None
            )

        members = (member(keep), *map(member, references), *(member(copy, note(copy)) for copy in copies))
        return Group(keep.listed.path, tuple(copy.listed.path for copy in copies), members)


def _poses(links: Sequence[Link]) -> dict[int, Affine]:
    """The map from one row's sketch to that of each row of the tree."""
    neighbours: dict[int, list[tuple[int, Affine]]] = defaultdict(list)
    for first, second, affine in links:
        neighbours[first].append((second, affine))
        neighbours[second].append((first, np.linalg.inv(affine).astype(float)))
    poses = {links[0][0]: np.eye(3)} if links else {}
    for row in (reached := list(poses)):
        for neighbour, affine in neighbours[row]:
            if neighbour not in poses:
                poses[neighbour] = affine @ poses[row]
                reached.append(neighbour)
    return poses
