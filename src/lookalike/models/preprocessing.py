"""The one step from a loaded picture to an encoder's input, shared by training and use."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Resample: TypeAlias = Literal["bicubic", "bilinear", "box", "lanczos"]

LARGEST_SIZE = 4096
_FORMAT_1 = ("size", "channels", "resample")
LONGEST_RESIZE = 16  # times the crop's side


@dataclass(frozen=True)
class Preprocessing:
    """How a picture becomes bytes of one `shape`. Any arithmetic on them lives in the encoder.

    By default the whole picture is stretched to fit, since a crop would cut off a defect at the edge.
    """

    size: int
    """The height."""
    channels: Literal[1, 3] = 3
    resample: Resample = "bicubic"
    width: int | None = None
    """None for a square."""
    ink: bool = False
    """Even out the paper and frame the ink in its own proportions, for handwriting."""
    crop_from: int | tuple[int, int] | None = None
    """Resize to this shorter side, or to this (height, width), and keep the centre: imported models may expect it."""

    def __post_init__(self) -> None:
        if isinstance(self.crop_from, list):  # as JSON gives it
            object.__setattr__(self, "crop_from", tuple(self.crop_from))
        if not all(0 < side <= LARGEST_SIZE for side in np.hstack([self.shape, self.crop_from or 1])):
            raise ValueError("a size is out of range")
        if self.channels not in (1, 3) or self.resample not in get_args(Resample):
            raise ValueError(f'unknown channels {self.channels} or resampling "{self.resample}"')

    @property
    def shape(self) -> tuple[int, int, int]:
        """(height, width, channels)."""
        return self.size, self.width or self.size, self.channels

    @property
    def decode_side(self) -> int:
        """How small a large picture may be decoded: with room for a clean resize, and for a gallery's copy."""
        return max(512 if self.ink else 336, int(np.max(self.crop_from or self.size)) * 3 // 2)

    @property
    def format_version(self) -> int:
        """The oldest model format that can say this."""
        return 1 if tuple(self.stored()) == _FORMAT_1 else 2

    def stored(self) -> dict[str, Any]:
        """The fields that a manifest holds. Later ones are left out unless set, which keeps old fingerprints."""
        return {name: value for name, value in asdict(self).items() if value}

    def apply(self, picture: Image.Image) -> NDArray[np.uint8]:
        height, width, _ = self.shape
        if self.ink:
            from lookalike.models.ink import framed_ink

            return framed_ink(picture, height, width).reshape(self.shape)
        picture = picture.convert("L" if self.channels == 1 else "RGB")
        if isinstance(self.crop_from, int):
            picture = _trimmed(picture)
        resized = picture.resize(self._resized_size(picture.size), Image.Resampling[self.resample.upper()])
        left, top = (resized.width - width) // 2, (resized.height - height) // 2
        return np.asarray(resized.crop((left, top, left + width, top + height))).reshape(self.shape)

    def _resized_size(self, size: tuple[int, int]) -> tuple[int, int]:
        if isinstance(self.crop_from, int):
            return self.crop_from * size[0] // min(size), self.crop_from * size[1] // min(size)
        height, width = self.crop_from or self.shape[:2]
        return width, height


def _trimmed(picture: Image.Image) -> Image.Image:
    """Cut the ends off a thin strip, which would be enlarged to gigabytes only for the crop to discard them."""
    x, y = (max(0, side - LONGEST_RESIZE * min(picture.size)) // 2 for side in picture.size)
    return picture.crop((x, y, picture.width - x, picture.height - y))
