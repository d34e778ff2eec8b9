"""Read a network from an ONNX file."""

from pathlib import Path

import onnx
from onnx import external_data_helper, helper, utils

from lookalike.errors import InputError, ModelError
from lookalike.importing.network import InputFormat, Network, Signature

_LAST_NAMED = 6


def read_onnx(file: Path, given: InputFormat, output: str | None) -> Network:
    try:
        model = _load(file)
        output = output or model.graph.output[0].name
    except Exception as error:  # protobuf's, onnx's and the system's
        raise ModelError(
            f"{file} cannot be read as ONNX of at most 2 GB ({error}).\n"
            "For PyTorch weights, load the module in Python and give it to lookalike.importing.import_model."
        ) from error
    signature = Signature.of(model)
    if output not in (value.name for value in model.graph.output):  # a classifier's features lie before its last layer
        if not any(output in node.output for node in model.graph.node):
            last = ", ".join(f"{node.output[0]} ({node.op_type})" for node in model.graph.node[-_LAST_NAMED:])
            raise InputError(f'The network has no tensor "{output}". Its last ones are: {last}.')
        model.graph.value_info.append(helper.make_empty_tensor_value_info(output))
        model = utils.Extractor(model).extract_model([signature.name], [output])
    form = given.over(InputFormat(signature.size, channel_order="grey" if signature.channels == 1 else "rgb"))
    height, width, channels = form.preprocessing.shape
    if signature.size not in (None, (height, width)) or signature.channels != channels:
        raise InputError(
            f"{file} takes {signature.channels} channels at (height, width) {signature.size or 'of any size'}, "
            f"not {channels} at {height, width}. Leave out --size, or check --channel-order."
        )
    return Network(model, [output], form)


def _load(file: Path) -> onnx.ModelProto:
    """As `onnx.load`, which refuses a file of weights that is a link. Hugging Face's cache holds nothing else."""
    model = onnx.load(file, format="protobuf", load_external_data=False)
    for tensor in filter(external_data_helper.uses_external_data, model.graph.initializer):
        place = external_data_helper.ExternalDataInfo(tensor)
        if Path(place.location).anchor or ".." in Path(place.location).parts:
            raise ValueError(f"its weights, {place.location}, lie outside its folder")
        with (file.parent / place.location).open("rb") as weights:
            weights.seek(place.offset or 0)
            tensor.raw_data = weights.read(place.length or -1)
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")
    onnx.load_external_data_for_model(model, str(file.parent))  # those of nodes' attributes
    model.SerializeToString()  # fails from 2 GB
    return model
