"""Local features: a vector for each small square of a picture, at any size and proportion."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import InputError
from lookalike.models.runtime import Session


@dataclass(frozen=True, eq=False)
class Patches:
    grid: NDArray[np.float32]
    """`[rows, columns, width]`, covering the whole picture. The vectors are not of unit length."""
    class_token: NDArray[np.float32] | None = None
    """`[width]`, if the model has one."""


class PatchEncoder:
    """Get one from `Model.patch_encoder`. Several threads may use it at once."""

    def __init__(self, session: Session, stride: int) -> None:
        self._session = session
        self.graph_file: Path = session.graph
        self.stride = stride
        """A patch's side, in pixels."""
        shapes = {output.name: output.shape for output in session.get_outputs()}
        self.width: int = shapes["patches"][-1]
        self._outputs = [name for name in ("patches", "class_token") if name in shapes]

    def grid_for(self, size: tuple[int, int], patches: int) -> tuple[int, int]:
        """The (rows, columns) that come to about `patches`, in the proportions of `size`, a (width, height)."""
        short = max(1, round(math.sqrt(patches * min(size) / max(size))))
        long = max(1, min(round(short * max(size) / min(size)), round(1.25 * patches / short)))
        return (short, long) if size[0] >= size[1] else (long, short)

    def resize(self, picture: Image.Image, patches: int | tuple[int, int]) -> NDArray[np.uint8]:
        """Return the pixels that `encode` takes.

        Args:
            picture: A loaded picture. All of it is kept.
            patches: About how many, in the picture's own proportions; or exactly (rows, columns).
        """
        rows, columns = patches if isinstance(patches, tuple) else self.grid_for(picture.size, patches)
        resized = picture.resize((columns * self.stride, rows * self.stride), Image.Resampling.BICUBIC)
        return np.asarray(resized.convert("RGB"))

    def encode(self, pixels: NDArray[np.uint8]) -> Patches:
        """Encode `pixels`: RGB bytes `[height, width, 3]`, whose sides are multiples of `stride`."""
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or any(side % self.stride for side in pixels.shape[:2]):
            raise InputError(
                f"The pixels are {pixels.dtype} {pixels.shape}; they must be uint8 (height, width, 3), "
                f"with sides that are multiples of {self.stride}."
            )
        return Patches(*(output[0] for output in self._session.run(self._outputs, {"pixels": pixels[None]})))
