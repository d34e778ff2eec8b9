"""Turn what a gallery is asked about, pictures or ready vectors, into vectors."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from lookalike.core.arrays import Vectors
from lookalike.errors import InputError, PictureError
from lookalike.images import ImageSource, Region, as_many, snapshot
from lookalike.models import Model
from lookalike.models.boxes import shared_pictures
from lookalike.models.catalogue import LIGHT, PRETRAINED, advice_on_vectors
from lookalike.reports.kept import KeptPicture
from lookalike.results import Recognition, Threshold

_LIGHT_DIMENSION = PRETRAINED[LIGHT].manifest.dimension  # such vectors are refused, and not taken for a grey picture


class Recognizer(Protocol):
    """What the parts of a gallery ask of the whole."""

    @property
    def model(self) -> Model: ...

    def threshold(self, false_accept_rate: float | None = None) -> Threshold: ...

    def recognize_many(
        self, images: Vectors, *, top: int, false_accept_rate: float | None = None, closed_set: bool = False
    ) -> list[Recognition]: ...


class Query(NamedTuple):
    vector: Vectors
    picture: KeptPicture | None

    @property
    def path(self) -> str | None:
        return self.picture.path if self.picture else None


def queries_of(model: Model, images: Iterable[ImageSource]) -> Iterator[Query | PictureError]:
    """Yield a query or an error for each, in order. A one-dimensional array is a vector, and so is a matrix's row."""
    is_matrix = (
        isinstance(images, np.ndarray)
        and images.dtype.kind == "f"
        and images.ndim == 2
        and images.shape[1] in (model.dimension, _LIGHT_DIMENSION)
    )
    for are_vectors, run in itertools.groupby(iter(images) if is_matrix else as_many(images), is_bare_vector):
        if are_vectors:
            yield from (Query(checked_vector(vector, model), None) for vector in run)
            continue
        yield from _embedded(model, run)


def _embedded(model: Model, images: Iterable[ImageSource]) -> Iterator[Query | PictureError]:
    waiting = deque[ImageSource]()

    def snapshots() -> Iterator[ImageSource]:
        for shared, index in shared_pictures(images, live=False):
            waiting.append(Region(shared.picture, box) if (box := shared.boxes[index]) else shared.picture)
            yield waiting[-1]

    for outcome in model.embed_each(snapshots()):
        image = waiting.popleft()
        yield outcome if isinstance(outcome, PictureError) else Query(outcome.vector, KeptPicture(image))


def vectors_of(model: Model, *images: ImageSource) -> Vectors:
    """Raises `PictureError` at the first unreadable picture."""
    vectors = []
    for query in queries_of(model, images):
        if isinstance(query, PictureError):
            raise query
        vectors.append(query.vector)
    return np.array(vectors)


def kept_pictures(*images: ImageSource) -> list[KeptPicture]:
    return [KeptPicture(snapshot(image)) for image in images if not is_bare_vector(image)]


def is_bare_vector(image: object) -> bool:
    return isinstance(image, np.ndarray) and image.ndim == 1 and image.dtype.kind == "f"


def checked_vector(vector: Any, model: Model) -> Vectors:
    if len(vector) != model.dimension or not np.isfinite(vector).all():
        raise InputError(
            f'A vector must hold {model.dimension} finite numbers for the model "{model.name}"; this one has '
            f"{np.isfinite(vector).sum():,} of {len(vector):,}. {advice_on_vectors(len(vector), model.dimension)}"
        )
    return vector.astype(np.float32)
