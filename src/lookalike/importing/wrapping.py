"""Put a network between normalisation and pooling, so that its graph goes from bytes to a unit vector as ours do."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, compose, helper
from PIL import Image

from lookalike.core.arrays import Vectors
from lookalike.errors import ModelError
from lookalike.importing.network import Floats, Network, Runner, Signature, agreement
from lookalike.models.graphs import Graph, Shape, ints
from lookalike.models.runtime import open_session

LEAST_AGREEMENT = 0.999
_PREFIX = "source/"  # keeps the network's names apart from ours
_BATCH_SIZE = 8
_TRIAL_SIDES = (128, 320)


@dataclass(frozen=True)
class Wrapped:
    graph: bytes
    batch_size: int
    expected: Vectors
    """What the source itself gives for the trial pictures."""


def wrap(network: Network, trials: list[Image.Image]) -> Wrapped:
    """Graphs often declare no shapes, so what the network gives and can do is found by running it on `trials`."""
    model, form, signature = network.graph, network.input, Signature.of(network.graph)
    run = _runner(network, signature)
    numbers = form.numbers(np.stack([form.preprocessing.apply(picture) for picture in trials]))
    outputs = run(numbers[:1])
    features, feature_map = outputs[0], outputs[-1]
    if not (np.isfinite(features).all() and features.any()):
        raise ModelError("The network gives zeros or no finite numbers. Check --mean, --deviation and --output.")
    has_class_token, axes = _pooling(features.shape, signature)
    theirs = [
        (network.source or run)(one[None])[0] for one in (network.prepare(trials) if network.prepare else numbers)
    ]
    expected = np.stack([(one[:, 0] if has_class_token else one.mean(axes)).ravel() for one in theirs])

    graph = Graph()
    _normalise(graph, network, signature)
    graph.nodes += compose.add_prefix(model, _PREFIX, inplace=True).graph.node
    pooled, *_ = floats = [graph.op("Cast", _PREFIX + name, to=TensorProto.FLOAT) for name in network.outputs]
    if has_class_token:
        pooled = graph.op("Gather", pooled, ints(0), axis=1)
    elif axes and any(opset.version >= 18 for opset in model.opset_import if opset.domain in ("", "ai.onnx")):
        pooled = graph.op("ReduceMean", pooled, ints(*axes))
    elif axes:
        pooled = graph.op("ReduceMean", pooled, axes=axes)
    graph.op("LpNormalization", graph.op("Reshape", pooled, ints(-1, expected.shape[1])), axis=1, outputs=["vector"])

    height, width, channels = form.preprocessing.shape
    takes: Shape = ["N", height, width, channels]
    gives: dict[str, Shape | None] = {"vector": None}
    order = [0, 1, 2, 3] if signature.channels_last else [0, 2, 3, 1]
    if feature_map.ndim == 4 and math.prod((grid := feature_map.transpose(order).shape)[1:3]) > 1:
        graph.op("Transpose", floats[-1], perm=order, outputs=["patches"])
        gives["patches"] = ["N", "rows", "columns", grid[3]]
        if _takes_any_size(network, run, round(height / grid[1]), order):
            takes = ["N", "H", "W", channels]

    for field in ("node", "input", "output", "value_info"):
        model.graph.ClearField(field)
    model.graph.node.extend(graph.nodes)
    model.graph.initializer.extend(graph.constants)
    model.graph.input.append(helper.make_tensor_value_info("pixels", TensorProto.UINT8, takes))
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, gives[name]) for name in gives)
    model.ir_version = max(4, model.ir_version)  # from 4, constants need not be inputs
    return Wrapped(model.SerializeToString(), _BATCH_SIZE if _takes_batches(run, numbers, features) else 1, expected)


def _runner(network: Network, signature: Signature) -> Runner:
    session = open_session(network.graph.SerializeToString())
    import onnxruntime

    quiet = onnxruntime.RunOptions()
    quiet.log_severity_level = 4  # some trials are expected to fail

    def run(numbers: Floats) -> list[Floats]:
        arranged = numbers.transpose(0, 2, 3, 1) if signature.channels_last else numbers
        typed = arranged.astype(helper.tensor_dtype_to_np_dtype(signature.number_type))
        try:
            return [np.asarray(one, np.float32) for one in session.run(network.outputs, {signature.name: typed}, quiet)]
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise network.input.failure(error) from error

    return run


def _normalise(graph: Graph, network: Network, signature: Signature) -> None:
    numbers = graph.op("Cast", "pixels", to=TensorProto.FLOAT)
    if network.input.channel_order == "bgr":
        numbers = graph.op("Gather", numbers, ints(2, 1, 0), axis=3)
    gain, offset = network.input.gain_and_offset
    numbers = graph.op("Add", graph.op("Mul", numbers, gain), offset)
    if not signature.channels_last:
        numbers = graph.op("Transpose", numbers, perm=[0, 3, 1, 2])
    graph.op("Cast", numbers, to=signature.number_type, outputs=[_PREFIX + signature.name])


def _pooling(shape: tuple[int, ...], signature: Signature) -> tuple[bool, tuple[int, ...]]:
    """For one picture's features: whether a class token leads them, and otherwise the axes to average over."""
    match shape:
        case (width,) | (1, width) if width > 1:  # `squeeze()` takes a lone picture's axis too
            return False, ()
        case (1, tokens, width) if width > 1:
            return math.isqrt(tokens) ** 2 != tokens, (1,)
        case (1, _, _, width) if width > 1 and signature.channels_last:
            return False, (1, 2)
        case (1, width, _, _) if width > 1:
            return False, (2, 3)
    raise ModelError(f"The network gives the shape {list(shape)} for one picture. Choose another output (--output).")


def _takes_batches(run: Runner, numbers: Floats, first: Floats) -> bool:
    """Some graphs fix the batch at 1, and quantised ones share a scale across it."""
    with contextlib.suppress(ModelError, ValueError):
        together = run(numbers)[0].reshape(len(numbers), first.size)
        return np.allclose(together[0], first.ravel(), rtol=0, atol=1e-4 * np.abs(first).max())
    return False


def _takes_any_size(network: Network, run: Runner, stride: int, order: list[int]) -> bool:
    """A traced graph may run at another size and still hold constants of its own size, so the numbers are compared."""
    for side in _TRIAL_SIDES:
        rows, columns = side // stride + 1, side // stride + 2
        shape = 1, rows * stride, columns * stride, network.input.channels
        numbers = network.input.numbers(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8))
        try:
            ours, theirs = run(numbers)[-1], (network.source or run)(numbers)[-1]
        except ModelError:
            return False
        if ours.transpose(order).shape[1:3] != (rows, columns) or not agreement(ours, theirs) >= LEAST_AGREEMENT:
            return False
    return True
