"""Whatever `train` is given, as classes and their hard negatives."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lookalike.datasets.forgeries import as_writers
from lookalike.datasets.given import LabelledPictures, as_labelled
from lookalike.datasets.labelled import LabelledPicture
from lookalike.datasets.pairs import Pair, is_pair_list, read_pairs
from lookalike.errors import InputError


@dataclass(frozen=True)
class Classes:
    pictures: list[LabelledPicture]
    negatives: list[LabelledPicture] = field(default_factory=list)
    """Each is labelled with the class that it must not be taken for."""
    has_forgeries: bool = False

    def only(self, pictures: list[LabelledPicture]) -> "Classes":
        """One side of a split. It takes no negative that is a picture of another side."""
        labels = {picture.label for picture in pictures}
        elsewhere = {picture.image for picture in self.pictures if picture.label not in labels}
        negatives = [p for p in self.negatives if p.label in labels and p.image not in elsewhere]
        return replace(self, pictures=pictures, negatives=negatives)


def read_classes(data: LabelledPictures) -> Classes:
    if isinstance(data, str | os.PathLike) and is_pair_list(data):
        return classes_of_pairs(read_pairs(data, answered=True))
    pictures = as_labelled(data)
    writers = as_writers(pictures)
    return Classes(writers.genuine, writers.forged, bool(writers.forged)) if writers else Classes(pictures)


def classes_of_pairs(pairs: Sequence[Pair]) -> Classes:
    """Pictures that same pairs join are a class, and each different pair gives its pictures' classes a negative."""
    same = [(pair.first, pair.second) for pair in pairs if pair.same]
    different = [(pair.first, pair.second) for pair in pairs if not pair.same]
    if not same:
        raise InputError("The list has no pair that is the same, so it shows no class. Add some.")
    labels = _joined(same)
    if all(a.parent == b.parent for a, b in same) and all(a.parent != b.parent for a, b in different) and different:
        # A folder a person, as in LFW, whose list seldom links all the pictures of one.
        folders = {path.parent for path in labels}
        labels = {path: str(path.parent) for pair in same + different for path in pair if path.parent in folders}
    for first, second in different:
        if first in labels and labels[first] == labels.get(second):
            raise InputError(
                f"{first} and {second} are listed as different, but pairs that are the same link them. "
                "Correct the list."
            )
    negatives = ((other, labels[own]) for pair in different for own, other in (pair, pair[::-1]) if own in labels)
    return Classes(_labelled(labels.items()), _labelled(negatives))


def _joined(pairs: list[tuple[Path, Path]]) -> dict[Path, str]:
    """Label each picture with the first one that it is linked to."""
    paths = sorted({path for pair in pairs for path in pair})
    rows = {path: row for row, path in enumerate(paths)}
    ends = np.array([[rows[path] for path in pair] for pair in pairs]).T
    _, parts = connected_components(coo_array((np.ones(len(pairs)), ends), (len(paths),) * 2), directed=False)
    firsts = np.unique(parts, return_index=True)[1]
    return {path: str(paths[firsts[part]]) for path, part in zip(paths, parts, strict=True)}


def _labelled(rows: Iterable[tuple[Path, str]]) -> list[LabelledPicture]:
    return [LabelledPicture(path, label) for path, label in dict.fromkeys(rows)]
