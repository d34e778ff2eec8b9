"""Preprocessed pictures kept in a scratch file, so that a set larger than memory is decoded once and streamed."""

import hashlib
from collections.abc import Iterable, Sequence
from io import BufferedRandom

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices
from lookalike.datasets.labelled import LabelledPicture
from lookalike.datasets.splits import class_groups
from lookalike.errors import InputError, PictureError
from lookalike.images import load_picture
from lookalike.models.preprocessing import Preprocessing
from lookalike.train.data.sources import Classes


class Dataset:
    """Pictures by index.

    Class `c` has the pictures `members[c]` and the hard negatives `negatives[c]`, whose `labels` are `c` and `~c`.
    Group `g` has the classes `groups[g]`.
    """

    def __init__(self, classes: Classes, preprocessing: Preprocessing, scratch: BufferedRandom) -> None:
        """`scratch` is an empty file, which must stay open."""
        self.shape = preprocessing.shape
        self.names = sorted({picture.label for picture in classes.pictures})
        ids = {name: index for index, name in enumerate(self.names)}
        own, claimed = (
            np.array([ids[p.label] for p in side], np.int64) for side in (classes.pictures, classes.negatives)
        )
        self.labels = np.concatenate([own, ~claimed])
        self.members = _positions(own)
        self.negatives = [len(own) + rows for rows in _positions(claimed, len(self.names))]
        group_of = class_groups(classes.pictures)
        self.groups = _positions(np.unique([group_of[name] for name in self.names], return_inverse=True)[1])
        self._file = scratch
        self.digest = self._fill(classes.pictures + classes.negatives, preprocessing)

    def __len__(self) -> int:
        return len(self.labels)

    def pixels(self, indices: Iterable[int]) -> NDArray[np.uint8]:
        """`[N, height, width, channels]`. Plain reads, where a memory map would let the whole file become resident."""
        indices = list(indices)
        batch = np.empty((len(indices), *self.shape), dtype=np.uint8)
        for row, index in zip(batch, indices, strict=True):
            self._file.seek(int(index) * row.nbytes)
            self._file.readinto(row.data)
        return batch

    def _fill(self, pictures: Sequence[LabelledPicture], preprocessing: Preprocessing) -> str:
        digest = hashlib.sha256(self.labels.tobytes())
        faults = []
        for picture in pictures:
            try:
                pixels = preprocessing.apply(load_picture(picture.image, at_least=preprocessing.decode_side)).tobytes()
            except PictureError as error:
                faults.append(str(error))
                continue
            digest.update(pixels)
            self._file.write(pixels)
        if faults:
            listed = "\n".join(faults[:10])
            raise InputError(f"{len(faults)} of the pictures cannot be read. Repair or remove them:\n{listed}")
        return digest.hexdigest()


def _positions(ids: Indices, count: int = 0) -> list[Indices]:
    """For each id from 0 up, where it occurs."""
    return np.split(np.argsort(ids, kind="stable"), np.cumsum(np.bincount(ids, minlength=count))[:-1])
