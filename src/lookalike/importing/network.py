"""A network as its makers left it, and the numbers that it expects for a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias, get_args

import numpy as np
import onnx
from numpy.typing import NDArray
from PIL import Image

from lookalike.core.arrays import unit
from lookalike.errors import InputError, ModelError
from lookalike.models.preprocessing import LARGEST_SIZE, Preprocessing, Resample

ChannelOrder: TypeAlias = Literal["rgb", "bgr", "grey"]
Size: TypeAlias = int | tuple[int, int]
ByChannel: TypeAlias = float | Sequence[float]
Floats: TypeAlias = NDArray[np.float32]
Runner: TypeAlias = Callable[[Floats], list[Floats]]
"""From a network's input `[N, C, H, W]` to its outputs."""


@dataclass(frozen=True)
class InputFormat:
    """A network's input is `(pixels - mean) / deviation`, with pixels from 0 to `pixel_range`. None is unknown."""

    size: Size | None = None
    mean: ByChannel | None = None
    deviation: ByChannel | None = None
    channel_order: ChannelOrder | None = None
    pixel_range: float | None = None
    resample: Resample = "bilinear"
    crop_from: Size | None = None

    def __post_init__(self) -> None:
        sides = np.atleast_1d(1 if self.size is None else self.size)
        is_whole = sides.dtype.kind == "i" and sides.shape in ((1,), (2,))
        if not (is_whole and 0 < min(sides) <= max(sides) <= LARGEST_SIZE):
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
        """These values where they are given, and `usual` for the rest. None is guessed: it would fail silently."""
        if self.size is not None:
            usual = replace(usual, size=self.size, crop_from=None)
        if self.mean is not None:
            usual = replace(usual, mean=self.mean, deviation=self.deviation, pixel_range=None)
        order, pixel_range = self.channel_order or usual.channel_order, self.pixel_range or usual.pixel_range
        if usual.size is None:
            raise InputError("The network does not say what size of picture it takes. Give it, such as --size 224.")
        if usual.mean is None:
            raise InputError(
                "The network does not say how its pixels are normalised. Give --mean and --deviation from its "
                "documentation.\nFor ImageNet they are 0.485,0.456,0.406 and 0.229,0.224,0.225; for pixels from -1 to "
                "1, 0.5 and 0.5."
            )
        if pixel_range is None and not np.any(usual.mean) and np.all(np.asarray(usual.deviation) == 1):
            raise InputError("A mean of 0 and a deviation of 1 leave the scale open. Give --pixel-range 1 or 255.")
        return replace(usual, channel_order=order, pixel_range=pixel_range)

    def failure(self, error: Exception) -> ModelError:
        shape = self.preprocessing.shape
        return ModelError(f"The network fails on a picture of shape {shape} ({error}).\nCheck its size and channels.")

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
    def gain_and_offset(self) -> tuple[Floats, Floats]:
        """For each channel, what a byte is multiplied by, and what is then added."""
        mean, deviation = (np.full(self.channels, values, np.float32) for values in (self.mean, self.deviation))
        pixel_range = self.pixel_range or (255 if max(mean.max(), deviation.max()) > 1 else 1)
        return pixel_range / 255 / deviation, -mean / deviation

    def numbers(self, pixels: NDArray[np.uint8]) -> Floats:
        """From RGB bytes `[N, H, W, C]` to the network's input `[N, C, H, W]`."""
        gain, offset = self.gain_and_offset
        ordered = pixels[..., ::-1] if self.channel_order == "bgr" else pixels
        return np.ascontiguousarray((ordered * gain + offset).transpose(0, 3, 1, 2), np.float32)


@dataclass(frozen=True)
class Signature:
    """A graph's one input."""

    name: str
    number_type: int
    channels: int
    channels_last: bool
    size: tuple[int, int] | None

    @classmethod
    def of(cls, model: onnx.ModelProto) -> Self:
        constants = {constant.name for constant in model.graph.initializer}  # old exporters list these as inputs
        inputs = [value for value in model.graph.input if value.name not in constants]
        shapes = [
            [side.dim_value if side.dim_value > 0 else None for side in v.type.tensor_type.shape.dim] for v in inputs
        ]
        if len(inputs) != 1 or len(shapes[0]) != 4 or shapes[0][0] not in (None, 1):
            raise ModelError(
                f"The network's inputs have the shapes {shapes}. It must take only pictures, as [N, channels, height, "
                "width] or [N, height, width, channels], with N free or 1. Export it again."
            )
        channels_last = shapes[0][1] not in (1, 3) and shapes[0][3] in (1, 3)
        channels, height, width = (shapes[0][axis] for axis in ((3, 1, 2) if channels_last else (1, 2, 3)))
        size = (height, width) if height and width else None
        return cls(inputs[0].name, inputs[0].type.tensor_type.elem_type, channels or 3, channels_last, size)


@dataclass(frozen=True)
class Network:
    graph: onnx.ModelProto
    outputs: list[str]
    """The features (vectors `[N, D]`, tokens `[N, T, D]` or a feature map), and perhaps a feature map for patches."""
    input: InputFormat
    source: Runner | None = None
    """The network that the graph was exported from, if any."""
    prepare: Callable[[list[Image.Image]], Floats] | None = None
    """Its makers' own way from pictures to its input, if that is known."""


def agreement(ours: Floats, theirs: Floats) -> float:
    """The lowest cosine between two networks' outputs for the same pictures."""
    if ours.shape != theirs.shape:
        return 0.0
    return float((unit(ours.reshape(len(ours), -1)) * unit(theirs.reshape(len(ours), -1))).sum(1).min())
