"""Trace a `torch.nn.Module` into ONNX."""

import copy
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from lookalike.errors import InputError, ModelError
from lookalike.importing.network import Floats, InputFormat, Network
from lookalike.train.tracing import OPSET, traced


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
    black = form.numbers(np.zeros((1, *form.preprocessing.shape), np.uint8))  # so that the check meets other input
    outputs = run(black)
    names = ["features", "feature_map"][: len(outputs)]
    torch.onnx.register_custom_op_symbolic("aten::_upsample_bicubic2d_aa", _antialiased_resize, OPSET)
    export = partial(traced, module, {"pictures": torch.from_numpy(black)}, names)
    try:
        graph = export({"pictures": {0: "N", 2: "H", 3: "W"} if outputs[-1].ndim == 4 else {0: "N"}})
    except ModelError:
        graph = export({"pictures": {0: "N"}})
    return Network(onnx.load_from_string(graph), names, form, run)


def _antialiased_resize(graph: Any, grid: Any, size: Any, *_: Any) -> Any:
    """DINOv2 with registers resizes its position embeddings so. ONNX has the operator, but the exporter lacks it."""
    batch_and_channels = graph.op("Shape", grid, end_i=2)
    sizes = graph.op("Concat", batch_and_channels, size, axis_i=0)
    absent = graph.op("prim::Constant").setType(torch._C.OptionalType.ofTensor())
    options = {"mode_s": "cubic", "antialias_i": 1, "cubic_coeff_a_f": -0.5, "exclude_outside_i": 1}
    return graph.op("Resize", grid, absent, absent, sizes, **options)
