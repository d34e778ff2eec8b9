"""One ONNX file in the making: the picture and the rate that it takes, the model's network, and the steps round it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, inliner, numpy_helper, version_converter

from lookalike.errors import InputError
from lookalike.export.tensors import Array, Trace
from lookalike.models.graphs import OPSET

_LARGEST = 2**31 - 2**24  # bytes: the limit of a protocol buffer, less room for the nodes


class ExportError(InputError):
    """A gallery or an inspector that one ONNX file cannot stand for."""

    code = "not_exportable"


class Document:
    """`rate_name` is an input that may be left out, since a constant of the same name holds `rate`."""

    def __init__(self, rate_name: str, rate: float) -> None:
        self._trace, self._opsets, self._ir_version = Trace(), {"": OPSET}, 9
        self._shapes: list[onnx.ValueInfoProto] = []
        self._inputs: list[Array] = []
        self.image = self.input("image", np.uint8, ["height", "width", 3])
        self.rate = self.input(rate_name, np.float32, [])
        self._trace.constants.append(numpy_helper.from_array(np.array(rate, np.float32), rate_name))

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | str | None]) -> Array:
        self._inputs.append(self._trace.declared(name, dtype, shape))
        return self._inputs[-1]

    def run(self, file: Path, pixels: Array, output: str, shape: Sequence[int | None]) -> Array:
        """Copy in a model's network, and return one of its outputs for one picture `[H, W, channels]`."""
        network = _read(file)
        # The runtime is told only what the network's own file tells it. If it could see that the batch is 1, it would
        # fuse other nodes, which round differently, and int8 would amplify that.
        names = {"": "", "pixels": pixels[None][: self.image.shape[0]].name}
        _anonymise(network.graph, lambda name: names.setdefault(name, f"network{len(names)}"))
        self._shapes += [*network.graph.input, *network.graph.value_info]
        self._trace.nodes += network.graph.node
        self._trace.constants += network.graph.initializer
        self._opsets |= {_domain(opset): opset.version for opset in network.opset_import}
        self._ir_version = max(self._ir_version, network.ir_version)
        return self._trace.declared(names[output], np.float32, shape)

    def serialise(self, outputs: Mapping[str, Array], metadata: dict[str, str]) -> bytes:
        trace = self._trace
        for name, tensor in outputs.items():
            trace.op("Identity", tensor.name, outputs=[name])
        # A network's constants may be read only inside its subgraphs, so they all stay.
        used = {self.rate.name, *(name for node in trace.nodes for name in node.input)}
        constants = [each for each in trace.constants if each.name in used or each.name.startswith("network")]
        check_size(sum(each.ByteSize() for each in constants))
        takes = [helper.make_value_info(tensor.name, tensor.type) for tensor in self._inputs]
        gives = [helper.make_value_info(name, tensor.type) for name, tensor in outputs.items()]
        model = helper.make_model(
            helper.make_graph(trace.nodes, "lookalike", takes, gives, constants, value_info=self._shapes),
            opset_imports=[helper.make_opsetid(*opset) for opset in self._opsets.items()],
            ir_version=self._ir_version,
            producer_name="lookalike",
        )
        helper.set_model_props(model, metadata)
        return model.SerializeToString()


def check_size(size: int) -> None:
    if size > _LARGEST:
        raise ExportError(
            f"The file would have {size / 1e9:.1f} GB, and ONNX allows 2. Split the labels into galleries."
        )


def _domain(opset: onnx.OperatorSetIdProto) -> str:
    return "" if opset.domain == "ai.onnx" else opset.domain


def _read(file: Path) -> onnx.ModelProto:
    """An imported network may be written with functions, or in an older ONNX than our steps."""
    network = onnx.load(file)
    network = inliner.inline_local_functions(network) if network.functions else network
    if all(_domain(opset) or opset.version >= OPSET for opset in network.opset_import):
        return network
    try:
        return version_converter.convert_version(network, OPSET)
    except (RuntimeError, version_converter.ConvertError) as error:
        raise ExportError(
            f"The model's network is in an old form of ONNX. Save it with opset {OPSET}, and import it again."
        ) from error


def _anonymise(graph: onnx.GraphProto, rename: Callable[[str], str]) -> None:
    """Drop every name and note. PyTorch's exporter leaves the paths of source files in them."""
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [attribute.t for attribute in attributes if attribute.HasField("t")]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer, *tensors):
        part.name = rename(part.name)
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
    for node in graph.node:
        node.name, node.input[:], node.output[:] = "", map(rename, list(node.input)), map(rename, list(node.output))
    for attribute in attributes:
        if attribute.HasField("g"):
            _anonymise(attribute.g, rename)
