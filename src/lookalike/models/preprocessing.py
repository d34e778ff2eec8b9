"""The one step from a loaded picture to an encoder's input, shared by training and use."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image


@dataclass(frozen=True)
class Preprocessing:
    """How a picture becomes `[size, size, channels]` bytes. Any arithmetic on them lives in the encoder."""

    size: int
    channels: Literal[1, 3] = 3
    resample: Literal["bicubic", "bilinear", "box", "lanczos"] = "bicubic"

    @property
    def decode_side(self) -> int:
        """How small a large picture may be decoded: with room for a clean resize, and for a gallery's copy."""
        return max(336, self.size * 3 // 2)

    def apply(self, picture: Image.Image) -> NDArray[np.uint8]:
        """Stretch the whole picture to a square: a crop would cut off a defect at the edge."""
        picture = picture.convert("L" if self.channels == 1 else "RGB")
        square = picture.resize((self.size, self.size), Image.Resampling[self.resample.upper()])
        return np.asarray(square).reshape(self.size, self.size, self.channels)
