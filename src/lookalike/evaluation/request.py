"""What `evaluate` needs for any job, and embedding the pictures with each model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Vectors
from lookalike.core.progress import Progress, tracked
from lookalike.errors import InputError, PictureError
from lookalike.images import ImageSource, digest_of, load_picture
from lookalike.models import Model
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.workers import ordered_map

RAW_PIXELS = Preprocessing(24, resample="box")


class Embeddings(NamedTuple):
    vectors: list[Vectors]
    """For each model, a row a picture."""
    pixels: NDArray[np.uint8]
    digests: dict[int, str]
    """By row, for the pictures that every model could read. The other rows hold nothing."""
    errors: tuple[str, ...]


@dataclass(frozen=True)
class Request:
    """The fields are the arguments of `evaluate`."""

    models: Sequence[Model]
    shots: Sequence[Any]
    episodes: int | None
    rates: Sequence[float]
    seed: int
    max_pictures: int
    report: str | os.PathLike[str] | None
    skip_errors: bool
    progress: Progress | None

    @property
    def model_names(self) -> list[str]:
        names = [model.name for model in self.models]
        return [model.reference if names.count(model.name) > 1 else model.name for model in self.models]

    def embed(self, images: Sequence[ImageSource]) -> Embeddings:
        vectors = [np.zeros((len(images), model.dimension), np.float32) for model in self.models]
        pixels, digests, errors = np.zeros((len(images), *RAW_PIXELS.shape), np.uint8), {}, []
        streams = ordered_map(_raw, images, self.models[0].threads), *(m.embed_each(images) for m in self.models)
        for row, outcomes in enumerate(tracked(zip(*streams, strict=True), len(images), self.progress)):
            if error := next((outcome for outcome in outcomes if isinstance(outcome, PictureError)), None):
                errors.append(str(error))
                continue
            (digests[row], pixels[row]), *embedded = outcomes
            for matrix, each in zip(vectors, embedded, strict=True):
                matrix[row] = each.vector
        if errors and not self.skip_errors:
            raise PictureError("\n".join(errors))
        return Embeddings(vectors, pixels.reshape(len(images), -1), digests, tuple(errors))


def check_count(name: str, value: Any, least: int, most: int | None = None) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= (most or int(value))):
        bounds = f"from {least} to {most:,}" if most else f"at least {least}"
        raise InputError(f"{name} is {value!r}; it must be a whole number, {bounds}.")


def _raw(image: ImageSource) -> tuple[str, NDArray[np.uint8]] | PictureError:
    """The digest is of the pixels, so that a copy with other metadata or in another lossless format is still a copy."""
    try:
        picture = load_picture(image, at_least=RAW_PIXELS.decode_side)
    except PictureError as error:
        return error
    return digest_of(picture), RAW_PIXELS.apply(picture)
