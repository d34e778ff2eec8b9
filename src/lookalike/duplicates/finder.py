"""From folders to groups of copies, each with the file to keep."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from lookalike.cluster import ClusterModel
from lookalike.core.arrays import Indices
from lookalike.core.settings import usable_cores
from lookalike.duplicates.choosing import Version, choose
from lookalike.duplicates.grouping import Grouping
from lookalike.duplicates.listing import Listing
from lookalike.duplicates.matching import Match, match
from lookalike.duplicates.records import Duplicates, Group
from lookalike.duplicates.sketches import Candidate, Sketch, sketch, unoriented
from lookalike.errors import InputError, PictureError
from lookalike.models import Model, catalogue

T = TypeVar("T")
Progress: TypeAlias = Callable[[str, int, int], None]

_TASKS_AHEAD = 64  # for each thread


def find_duplicates(
    *folders: str | os.PathLike[str],
    against: str | os.PathLike[str] | None = None,
    model: Model | str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Duplicates:
    """Find groups of copies and edited versions among the pictures in `folders`. Nothing is changed or deleted.

    Args:
        folders: Folders and files, searched together.
        against: Find only the pictures that have a version in this folder.
        model: The model that proposes pairs; by default dinov2-small. With a `ClusterModel`, its workers do the work.
        progress: Called with a step's name, how much of it is done, and its total.
    """
    if not folders or not all(isinstance(folder, str | os.PathLike) for folder in folders):
        raise InputError('Give one or more folders, each as an argument: find_duplicates("photos", "backup").')
    listing = Listing(list(map(Path, folders)), None if against is None else Path(against))
    search = _Search(listing, model if isinstance(model, Model) else Model.load(model or catalogue.LIGHT), progress)
    vectors = search.read()
    groups = search.choose(search.group(vectors)) if len(vectors) else []
    return Duplicates(tuple(groups), sum(map(len, search.paths)), tuple(search.errors))


class _Search:
    """Works on rows, each a distinct content: files with the same bytes share one."""

    def __init__(self, listing: Listing, model: Model, progress: Progress | None) -> None:
        self._listing, self._model, self._progress = listing, model, progress
        self._candidates: list[Candidate] = []
        self.paths: list[list[str]] = []
        self.errors: list[str] = []

    def read(self) -> NDArray[np.float16]:
        """Fill the rows, and return their vectors."""
        files, by_digest = list(self._listing.roots), defaultdict[str, list[str]](list)
        vectors = np.empty((len(files), self._model.dimension), np.float16)
        outcomes = self._counting("Embedding", self._model.embed_each(files), len(files))
        for file, outcome in zip(files, outcomes, strict=True):
            if isinstance(outcome, PictureError):
                self.errors.append(str(outcome))
            else:
                vectors[len(by_digest)] = outcome.vector  # a twin's is overwritten by the next file's
                by_digest[outcome.digest].append(file)
        firsts = [str(Path(paths[0]).absolute()) for paths in by_digest.values()]  # workers have their own folders
        sketches = self._map("Finding keypoints", _sketch_or_error, firsts, len(firsts))
        for row, ((digest, paths), made) in enumerate(zip(by_digest.items(), sketches, strict=True)):
            if isinstance(made, str):
                self.errors.append(made)
            else:
                vectors[len(self.paths)] = vectors[row]
                self.paths.append(paths)
                self._candidates.append(Candidate(firsts[row], digest, made))
        return vectors[: len(self.paths)]

    def group(self, vectors: NDArray[np.float16]) -> Grouping:
        layouts = np.array([unoriented(candidate.sketch.layout) for candidate in self._candidates])
        grouping = Grouping(vectors, layouts, self._match)
        if references := self._listing.references:
            ours = np.flatnonzero([not references.issuperset(paths) for paths in self.paths])
            return grouping.across(ours, np.flatnonzero([not references.isdisjoint(paths) for paths in self.paths]))
        return grouping.within()

    def choose(self, grouping: Grouping) -> list[Group]:
        files, groups = defaultdict[int, list[tuple[int, str]]](list), []
        for row, label in enumerate(grouping.labels().tolist()):
            files[label] += [(row, path) for path in self.paths[row]]
        sets = [found for found in files.values() if len(found) > 1]
        if references := self._listing.references:
            sets = [found for found in sets if any(path in references for _, path in found)]
        versions = (
            [Version(self._listing.place_of(path), self._candidates[row], grouping.framing(row)) for row, path in found]
            for found in sets
        )
        for chosen, errors in self._map("Choosing", choose, versions, len(sets)):
            groups += chosen
            self.errors += errors
        return sorted(groups, key=lambda group: group.keep)

    def _match(self, pairs: Indices) -> Iterator[Match | None]:
        candidates = ((self._candidates[first], self._candidates[second]) for first, second in pairs)
        return self._map("Comparing", match, candidates, len(pairs))

    def _map(self, step: str, function: Callable[[Any], T], items: Iterable[Any], total: int) -> Iterator[T]:
        run = self._model.map if isinstance(self._model, ClusterModel) else _map_on_threads
        return self._counting(step, run(function, items), total)

    def _counting(self, step: str, results: Iterable[T], total: int) -> Iterator[T]:
        for done, result in enumerate(results, 1):
            if self._progress:
                self._progress(step, done, total)
            yield result


def _sketch_or_error(path: str) -> Sketch | str:
    try:
        return sketch(path)
    except PictureError as error:
        return str(error)


def _map_on_threads(function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    waiting, threads = iter(items), usable_cores()
    with ThreadPoolExecutor(threads, thread_name_prefix="lookalike") as pool, threadpool_limits(1):
        while batch := list(islice(waiting, _TASKS_AHEAD * threads)):
            yield from pool.map(function, batch)
