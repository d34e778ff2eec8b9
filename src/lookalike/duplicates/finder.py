"""From folders to groups of copies, each with the file to keep."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from lookalike.cluster import ClusterModel
from lookalike.core.arrays import Indices
from lookalike.core.settings import usable_cores
from lookalike.duplicates.choosing import Listed, Versions, choose
from lookalike.duplicates.comparing import compare
from lookalike.duplicates.files import list_files
from lookalike.duplicates.framing import Match
from lookalike.duplicates.grouping import Grouping, Link, group, group_across
from lookalike.duplicates.records import Duplicates, Group
from lookalike.duplicates.sketches import Candidate, Sketch, sketch, unoriented
from lookalike.errors import InputError, PictureError
from lookalike.models import Model

T = TypeVar("T")
Progress: TypeAlias = Callable[[str, int, int], None]  # the step's name, how many are done, and of how many

_TASKS_AHEAD = 64  # for each thread


def find_duplicates(
    *folders: str | os.PathLike[str],
    against: str | os.PathLike[str] | None = None,
    model: Model | str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Duplicates:
    """Find groups of exact and near copies among the pictures in `folders`. Nothing is changed or deleted.

    Args:
        folders: Folders and files, searched together.
        against: Find only the pictures that have a copy in this folder.
        model: The model that proposes pairs. With a `ClusterModel`, its workers do the work.
        progress: Called with a step's name, how much of it is done, and its total.
    """
    if not folders or not all(isinstance(folder, str | os.PathLike) for folder in folders):
        raise InputError('Give one or more folders, each as an argument: find_duplicates("photos", "backup").')
    ours, theirs = list_files(folders, against)
    search = _Search(model if isinstance(model, Model) else Model.load(model), progress, frozenset(theirs))
    vectors = search.read([*ours, *theirs])
    groups = search.choose(search.group(vectors)) if len(vectors) else []
    return Duplicates(tuple(groups), sum(map(len, search.paths)), tuple(search.errors))


@dataclass
class _Search:
    """Works on rows, each a distinct content: files with the same bytes are copies without further ado."""

    model: Model
    progress: Progress | None
    references: frozenset[str]
    paths: list[list[str]] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def read(self, files: list[str]) -> NDArray[np.float16]:
        """Fill the rows, and return their vectors."""
        vectors = np.empty((len(files), self.model.dimension), np.float16)
        by_digest: dict[str, list[str]] = defaultdict(list)
        outcomes = self._counting("Embedding", self.model.embed_each(files), len(files))
        for file, outcome in zip(files, outcomes, strict=True):
            if isinstance(outcome, PictureError):
                self.errors.append(str(outcome))
                continue
            if outcome.digest not in by_digest:
                vectors[len(by_digest)] = outcome.vector
            by_digest[outcome.digest].append(file)
        firsts = [_absolute(paths[0]) for paths in by_digest.values()]
        sketches = self._map("Finding keypoints", _sketch_or_error, firsts, len(firsts))
        for row, ((digest, paths), made) in enumerate(zip(by_digest.items(), sketches, strict=True)):
            if isinstance(made, str):
                self.errors.append(made)
                continue
            vectors[len(self.paths)] = vectors[row]
            self.paths.append(paths)
            self.candidates.append(Candidate(firsts[row], digest, made))
        return vectors[: len(self.paths)]

    def group(self, vectors: NDArray[np.float16]) -> Grouping:
        layouts = np.array([unoriented(candidate.sketch.layout) for candidate in self.candidates])
        if not self.references:
            return group(vectors, layouts, self._compare)
        ours = np.flatnonzero([not self.references.issuperset(paths) for paths in self.paths])
        theirs = np.flatnonzero([not self.references.isdisjoint(paths) for paths in self.paths])
        return group_across(vectors, layouts, self._compare, ours, theirs)

    def choose(self, grouping: Grouping) -> list[Group]:
        rows, links = defaultdict(list), defaultdict(list)
        for row, label in enumerate(grouping.labels.tolist()):
            rows[label].append(row)
        for link in grouping.links:
            links[grouping.labels[link[0]]].append(link)
        labels = [label for label in rows if label in links or len(self.paths[label]) > 1]
        versions = (self._versions(rows[label], links[label]) for label in labels)
        groups = []
        for chosen, errors in self._map("Choosing", choose, versions, len(labels)):
            groups += chosen
            self.errors += errors
        return sorted(groups, key=lambda group: group.keep)

    def _versions(self, rows: list[int], links: list[Link]) -> Versions:
        files = [
            Listed(path, _absolute(path), row, path in self.references) for row in rows for path in self.paths[row]
        ]
        return Versions(files, {row: self.candidates[row] for row in rows}, links, bool(self.references))

    def _compare(self, pairs: Indices) -> Iterator[Match | None]:
        candidates = ((self.candidates[first], self.candidates[second]) for first, second in pairs)
        return self._map("Comparing", compare, candidates, len(pairs))

    def _map(self, step: str, function: Callable[[Any], T], items: Iterable[Any], total: int) -> Iterator[T]:
        run = self.model.map if isinstance(self.model, ClusterModel) else _map_on_threads
        return self._counting(step, run(function, items), total)

    def _counting(self, step: str, results: Iterable[T], total: int) -> Iterator[T]:
        for done, result in enumerate(results, 1):
            if self.progress:
                self.progress(step, done, total)
            yield result


def _sketch_or_error(path: str) -> Sketch | str:
    try:
        return sketch(path)
    except PictureError as error:
        return str(error)


def _absolute(path: str) -> str:
    """A cluster's workers have their own working folders."""
    return str(Path(path).absolute())


def _map_on_threads(function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    waiting, threads = iter(items), usable_cores()
    with ThreadPoolExecutor(threads, thread_name_prefix="lookalike") as pool, threadpool_limits(1):
        while batch := list(islice(waiting, _TASKS_AHEAD * threads)):
            yield from pool.map(function, batch)
