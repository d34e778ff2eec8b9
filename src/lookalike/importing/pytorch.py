"""Trace a `torch.nn.Module` into ONNX."""

import copy
import io
import warnings
from typing import Any
from unittest import mock

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from lookalike.errors import InputError, ModelError
from lookalike.importing.network import Floats, InputFormat, Network

_OPSET = 18


def trace_module(module: object, given: InputFormat) -> Network:
    if not isinstance(module, nn.Module):
        raise InputError(
            f"The source is a {type(module).__name__}. Give a transformers name or folder, an ONNX file, or a "
            "torch.nn.Module."
        )
    return trace(copy.deepcopy(module).cpu().float(), given.over(InputFormat()))  # the caller's own is left as it is


def trace(module: nn.Module, form: InputFormat) -> Network:
    """Export a module that gives features, or features and a feature map."""

    @torch.no_grad()
    def run(numbers: Floats) -> list[Floats]:
        try:
            result = module.eval()(torch.from_numpy(numbers))
        except Exception as error:  # it is anyone's code
            raise form.failure(error) from error
        outputs = result if isinstance(result, tuple) else (result,)
        if len(outputs) not in (1, 2) or not all(isinstance(output, Tensor) for output in outputs):
            raise ModelError(
                f"The network returns a {type(result).__name__}. Wrap it in a module that returns one tensor: vectors, "
                "tokens or a feature map."
            )
        return [output.numpy() for output in outputs]

    for layer in module.modules():
        if isinstance(layer, nn.MultiheadAttention):  # given one tensor twice, it exports with a fixed number of tokens
            layer.register_forward_pre_hook(
                lambda _, inputs: tuple(torch.clone(one) for one in inputs[:3]) + inputs[3:]
            )
    black = form.numbers(np.zeros((1, *form.preprocessing.shape), np.uint8))  # unlike the trials, so a branch shows
    outputs = run(black)
    names = ["features", "feature_map"][: len(outputs)]
    try:
        graph = _exported(module, black, names, {0: "N", 2: "H", 3: "W"} if outputs[-1].ndim == 4 else {0: "N"})
    except ModelError:
        graph = _exported(module, black, names, {0: "N"})
    return Network(graph, names, form, run)


@torch.no_grad()
def _exported(module: nn.Module, example: Floats, outputs: list[str], free_axes: dict[int, str]) -> onnx.ModelProto:
    torch.onnx.register_custom_op_symbolic("aten::_upsample_bicubic2d_aa", _antialiased_resize, _OPSET)
    buffer = io.BytesIO()
    try:
        # The tracer warns of what it might get wrong, which the check finds out. A failure would print the whole graph.
        with warnings.catch_warnings(action="ignore"), mock.patch("torch._C._jit_onnx_log", create=True):
            torch.onnx.export(
                module,
                (torch.from_numpy(example),),
                buffer,  # type: ignore[arg-type]
                input_names=["pictures"],
                output_names=outputs,
                dynamic_axes={"pictures": free_axes},
                opset_version=_OPSET,
                dynamo=False,
            )
    except Exception as error:  # the exporter's, and the module's own under tracing
        reason = str(error).partition("\n")[0]
        raise ModelError(f"The network cannot be exported to ONNX: {reason}") from error
    return onnx.load_from_string(buffer.getvalue())


def _antialiased_resize(graph: Any, grid: Any, size: Any, *_: Any) -> Any:
    """DINOv2 with registers resizes its position embeddings so. ONNX has the operator, but the exporter lacks it."""
    batch_and_channels = graph.op("Shape", grid, end_i=2)
    sizes = graph.op("Concat", batch_and_channels, size, axis_i=0)
    absent = graph.op("prim::Constant").setType(torch._C.OptionalType.ofTensor())
    options = {"mode_s": "cubic", "antialias_i": 1, "cubic_coeff_a_f": -0.5, "exclude_outside_i": 1}
    return graph.op("Resize", grid, absent, absent, sizes, **options)
