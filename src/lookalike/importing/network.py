"""A network as its makers left it, and the numbers that it expects for a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Vectors
from lookalike.errors import InputError
from lookalike.models.preprocessing import LARGEST_SIZE, Preprocessing

ChannelOrder: TypeAlias = Literal["rgb", "bgr", "grey"]
Size: TypeAlias = int | tuple[int, int]
ByChannel: TypeAlias = float | Sequence[float]


@dataclass(frozen=True)
class InputFormat:
    """A network's input is `(pixels - mean) / deviation`, with pixels from 0 to `pixel_range`. None is unknown."""

    size: Size | None = None
    mean: ByChannel | None = None
    deviation: ByChannel | None = None
    channel_order: ChannelOrder | None = None
    pixel_range: float | None = None
    resample: Literal["bicubic", "bilinear", "box", "lanczos"] = "bilinear"
    crop_from: Size | None = None

    def __post_init__(self) -> None:
        sides = np.atleast_1d(1 if self.size is None else self.size)
        if (
            sides.dtype.kind != "i"
            or sides.shape not in ((1,), (2,))
            or not 0 < min(sides) <= max(sides) <= LARGEST_SIZE
        ):
            raise InputError(f"The size is {self.size}. Give a side, or height and width, from 1 to {LARGEST_SIZE}.")
        if self.channel_order not in (None, *get_args(ChannelOrder)):
            raise InputError(f'The channel order is "{self.channel_order}"; it must be rgb, bgr or grey.')
        if self.pixel_range not in (None, 1, 255):
            raise InputError(f"The pixel range is {self.pixel_range}; it must be 1 or 255.")
        if (self.mean is None) != (self.deviation is None):
            raise InputError("The mean and the deviation go together. Give both (--mean, --deviation).")
        for name, given in (("mean", self.mean), ("deviation", self.deviation)):
            values = np.atleast_1d(1 if given is None else given)
            if values.dtype.kind not in "if" or values.shape not in ((1,), (self.channels,)):
                raise InputError(f"The {name} is {given}. Give one number, or one for each channel.")
            if not np.isfinite(values).all() or (name == "deviation" and values.min() <= 0):
                raise InputError(f"The {name} is {given}. It must be finite, and a deviation above 0.")

    def over(self, usual: "InputFormat") -> "InputFormat":
        """These values where they are given, and `usual` for the rest."""
        if self.size is not None:
            usual = replace(usual, size=self.size, crop_from=None)
        if self.mean is not None:
            usual = replace(usual, mean=self.mean, deviation=self.deviation, pixel_range=None)
        order, pixel_range = self.channel_order or usual.channel_order, self.pixel_range or usual.pixel_range
        return replace(usual, channel_order=order, pixel_range=pixel_range)

    def require_whole(self) -> None:
        """Nothing is guessed, since a wrong value gives poorer vectors and no error."""
        if self.size is None:
            raise InputError("The network does not say what size of picture it takes. Give it, such as --size 224.")
        if self.mean is None:
            raise InputError(
                "The network does not say how its pixels are normalised. Give --mean and --deviation from its "
                "documentation.\nFor ImageNet they are 0.485,0.456,0.406 and 0.229,0.224,0.225; for pixels from -1 to "
                "1, 0.5 and 0.5."
            )
        if self.pixel_range is None and not np.any(self.mean) and np.all(np.asarray(self.deviation) == 1):
            raise InputError("A mean of 0 and a deviation of 1 leave the scale open. Give --pixel-range 1 or 255.")

    @property
    def channels(self) -> Literal[1, 3]:
        return 1 if self.channel_order == "grey" else 3

    @property
    def preprocessing(self) -> Preprocessing:
        height, width = map(int, np.broadcast_to(self.size or 0, 2))
        return Preprocessing(
            height, self.channels, self.resample, None if width == height else width, crop_from=self.crop_from
        )

    @property
    def gain_and_offset(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """For each channel, what a byte is multiplied by, and what is then added."""
        mean, deviation = (np.full(self.channels, values, np.float32) for values in (self.mean, self.deviation))
        pixel_range = self.pixel_range or (255 if max(mean.max(), deviation.max()) > 1 else 1)
        return pixel_range / 255 / deviation, -mean / deviation

    def numbers(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """From RGB bytes `[N, H, W, C]` to the network's input `[N, C, H, W]`."""
        gain, offset = self.gain_and_offset
        ordered = pixels[..., ::-1] if self.channel_order == "bgr" else pixels
        return np.ascontiguousarray((ordered * gain + offset).transpose(0, 3, 1, 2), np.float32)


@dataclass(frozen=True)
class Network:
    graph: bytes
    """ONNX, with one input."""
    input: InputFormat
    output: str
    """Vectors `[N, D]`, tokens `[N, T, D]` or a feature map `[N, D, H, W]`."""
    feature_map: str | None = None
    """Another output, `[N, D, H, W]`, to take patches from."""
    expected: Vectors | None = None
    """The vectors that it gave for the trial pictures before it became ONNX."""
