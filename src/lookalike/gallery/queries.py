"""Turn what a gallery is asked about, pictures or ready vectors, into vectors."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lookalike.core.arrays import Vectors
from lookalike.errors import InputError, PictureError
from lookalike.images import ImageSource, as_many, path_of
from lookalike.models import Model


class Query(NamedTuple):
    vector: Vectors
    path: str | None


def queries_of(model: Model, images: Iterable[ImageSource]) -> Iterator[Query | PictureError]:
    """Yield a query or an error for each, in order. A one-dimensional array is a vector, and so is a matrix's row."""
    is_matrix = isinstance(images, np.ndarray) and images.dtype.kind == "f" and images.shape[1:] == (model.dimension,)
    for are_vectors, run in itertools.groupby(iter(images) if is_matrix else as_many(images), is_bare_vector):
        if are_vectors:
            yield from (Query(checked_vector(vector, model), None) for vector in run)
            continue
        embedded, named = itertools.tee(run)
        for outcome, image in zip(model.embed_each(embedded), named, strict=True):
            yield outcome if isinstance(outcome, PictureError) else Query(outcome.vector, path_of(image))


def vectors_of(model: Model, *images: ImageSource) -> Vectors:
    """Raises `PictureError` at the first unreadable picture."""
    vectors = []
    for query in queries_of(model, images):
        if isinstance(query, PictureError):
            raise query
        vectors.append(query.vector)
    return np.array(vectors)


def is_bare_vector(image: object) -> bool:
    return isinstance(image, np.ndarray) and image.ndim == 1 and image.dtype.kind == "f"


def checked_vector(vector: Any, model: Model) -> Vectors:
    if len(vector) != model.dimension or not np.isfinite(vector).all():
        raise InputError(
            f'A vector must hold {model.dimension} finite numbers for the model "{model.name}"; this one has '
            f"{np.isfinite(vector).sum():,} of {len(vector):,}. Give what Model.embed returns."
        )
    return vector.astype(np.float32)
