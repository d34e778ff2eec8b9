"""Put a network between normalisation and pooling, so that its graph goes from bytes to a unit vector as ours do."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, compose, helper

from lookalike.errors import ModelError
from lookalike.importing.network import Network
from lookalike.models.graphs import Graph, Shape, ints
from lookalike.models.runtime import Session, open_session

_THEIRS = "source/"  # keeps the network's names apart from ours
_BATCH_SIZE = 8
_TRIAL_SIDE = 128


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
class Wrapped:
    graph: bytes
    batch_size: int
    dimension: int


def wrap(network: Network, pixels: NDArray[np.uint8]) -> Wrapped:
    """Return the whole graph. What the network can do is found out by running it on `pixels`, `[N, H, W, C]`."""
    model = compose.add_prefix(onnx.load_from_string(network.graph), _THEIRS, inplace=True)
    signature, graph = Signature.of(model), Graph()
    _normalise(graph, network, signature)
    graph.nodes += model.graph.node
    weights = _weights_alone(model)
    names = [name for name in (network.output, network.feature_map) if name]
    # The shapes that a graph declares are often missing, so a trial run gives them.
    raw = [graph.op("Cast", _THEIRS + name, to=TensorProto.FLOAT) for name in names]
    _, height, width, channels = pixels.shape
    trial = open_session(weights + _serialised(graph, ["N", "H", "W", channels], dict.fromkeys(raw)))
    alone = _run(trial, pixels[:1])
    if not (np.isfinite(alone[0]).all() and alone[0].any()):
        raise ModelError("The network gives zeros or no finite numbers. Check --mean, --deviation and --output.")
    batch_size = _BATCH_SIZE if _treats_each_alone(trial, pixels, alone[0]) else 1

    shape, last_shape = alone[0].shape, alone[-1].shape
    pooled, dimension = _pooled(graph, raw[0], shape, signature)
    graph.op("LpNormalization", pooled, axis=-1, p=2, outputs=["vector"])
    outputs: dict[str, Shape | None] = {"vector": None}
    takes: Shape = ["N", height, width, channels]
    if len(last_shape) == 4:
        order = [0, 1, 2, 3] if signature.channels_last else [0, 2, 3, 1]
        _, rows, columns, depth = (last_shape[axis] for axis in order)
        if rows * columns > 1:
            graph.op("Transpose", raw[-1], perm=order, outputs=["patches"])
            outputs["patches"] = ["N", "rows", "columns", depth]
            if _takes_any_size(trial, round(height / rows), channels, order):
                takes = ["N", "H", "W", channels]
    del trial
    return Wrapped(weights + _serialised(graph, takes, outputs), batch_size, dimension)


def _normalise(graph: Graph, network: Network, signature: Signature) -> None:
    numbers = graph.op("Cast", "pixels", to=TensorProto.FLOAT)
    if network.input.channel_order == "bgr":
        numbers = graph.op("Gather", numbers, ints(2, 1, 0), axis=3)
    gain, offset = network.input.gain_and_offset
    numbers = graph.op("Add", graph.op("Mul", numbers, gain), offset)
    if not signature.channels_last:
        numbers = graph.op("Transpose", numbers, perm=[0, 3, 1, 2])
    graph.op("Cast", numbers, to=signature.number_type, outputs=[signature.name])


def _pooled(graph: Graph, output: str, shape: tuple[int, ...], signature: Signature) -> tuple[str, int]:
    """Vectors and their length. Its operators are the same in every opset, since the network's own is kept."""
    if len(shape) in (1, 2) and math.prod(shape) == shape[-1] > 1:  # `squeeze()` takes a lone picture's axis too
        return graph.op("Reshape", output, ints(-1, shape[-1])), shape[-1]
    is_last = len(shape) < 4 or (signature.channels_last and shape[3] > 1)
    if len(shape) not in (3, 4) or shape[0] != 1 or (dimension := shape[-1 if is_last else 1]) < 2:
        raise ModelError(
            f"The network gives the shape {list(shape)} for one picture. Choose another output (--output)."
        )
    if len(shape) == 3 and math.isqrt(shape[1]) ** 2 != shape[1]:  # more than a square of patches: a class token leads
        return graph.op("Flatten", graph.op("Gather", output, ints(0), axis=1)), dimension
    if is_last:
        output = graph.op("Transpose", output, perm=[0, len(shape) - 1, *range(1, len(shape) - 1)])
    return graph.op("Flatten", graph.op("GlobalAveragePool", output)), dimension


def _weights_alone(model: onnx.ModelProto) -> bytes:
    """The slow part, serialised once. Protocol buffers merge a message with any that is appended to it."""
    for field in ("node", "input", "output", "value_info"):
        model.graph.ClearField(field)
    model.ir_version = max(4, model.ir_version)  # from 4, constants need not be inputs
    return model.SerializeToString()


def _serialised(graph: Graph, takes: Shape, outputs: dict[str, Shape | None]) -> bytes:
    body = helper.make_graph(
        graph.nodes,
        "imported",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, takes)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in outputs.items()],
        graph.constants,
    )
    return onnx.ModelProto(graph=body).SerializeToString()


def _run(session: Session, pixels: NDArray[np.uint8]) -> list[NDArray[Any]]:
    import onnxruntime

    quiet = onnxruntime.RunOptions()
    quiet.log_severity_level = 4
    try:
        return session.run(None, {"pixels": pixels}, quiet)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(
            f"The network fails on a picture of shape {pixels.shape[1:]} ({error}).\nCheck --size and --channel-order."
        ) from error


def _treats_each_alone(session: Session, pixels: NDArray[np.uint8], first: NDArray[np.float32]) -> bool:
    """Some graphs fix the batch at 1, and quantised ones share a scale across it."""
    try:
        together = _run(session, pixels)[0]
    except ModelError:
        return False
    if len(together) != len(pixels) or together[0].size != first.size:
        return False
    return np.allclose(together[0].ravel(), first.ravel(), rtol=0, atol=1e-4 * np.abs(first).max())


def _takes_any_size(session: Session, stride: int, channels: int, order: list[int]) -> bool:
    rows, columns = _TRIAL_SIDE // stride + 1, _TRIAL_SIDE // stride + 2
    try:
        feature_map = _run(session, np.zeros((1, rows * stride, columns * stride, channels), np.uint8))[-1]
    except ModelError:
        return False
    return feature_map.transpose(order).shape[1:3] == (rows, columns)
