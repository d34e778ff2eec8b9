"""Read a network from an ONNX file."""

from pathlib import Path

import onnx
from onnx import helper, utils

from lookalike.errors import InputError, ModelError
from lookalike.importing.network import InputFormat, Network
from lookalike.importing.wrapping import Signature

_LAST_NAMED = 6


def read_onnx(file: Path, given: InputFormat, output: str | None) -> Network:
    try:
        model = onnx.load(file, format="protobuf")
        graph, output = model.SerializeToString(), output or model.graph.output[0].name
    except Exception as error:  # protobuf's, onnx's and the system's
        raise ModelError(
            f"{file} cannot be read as ONNX of at most 2 GB ({error}).\n"
            "For PyTorch weights, load the module in Python and give it to lookalike.importing.import_model."
        ) from error
    signature = Signature.of(model)
    if output not in (value.name for value in model.graph.output):
        graph = _ending_at(model, signature, output).SerializeToString()
    complete = given.over(InputFormat(signature.size, channel_order="grey" if signature.channels == 1 else "rgb"))
    complete.require_whole()
    height, width, channels = complete.preprocessing.shape
    if signature.size not in (None, (height, width)) or signature.channels != channels:
        raise InputError(
            f"{file} takes {signature.channels} channels at (height, width) {signature.size or 'of any size'}, "
            f"not {channels} at {height, width}. Leave out --size, or check --channel-order."
        )
    return Network(graph, complete, output)


def _ending_at(model: onnx.ModelProto, signature: Signature, output: str) -> onnx.ModelProto:
    """The part of a graph up to an inner tensor: a classifier's features lie before its last layer."""
    names = [name for node in model.graph.node for name in node.output]
    if output not in names:
        last = ", ".join(f"{node.output[0]} ({node.op_type})" for node in model.graph.node[-_LAST_NAMED:])
        raise InputError(f'The network has no tensor "{output}". Its last ones are: {last}.')
    model.graph.value_info.append(helper.make_empty_tensor_value_info(output))
    return utils.Extractor(model).extract_model([signature.name], [output])
