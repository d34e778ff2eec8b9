"""Trace a `torch.nn.Module`."""

import copy
import io
import math
import warnings

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from lookalike.errors import InputError, ModelError
from lookalike.importing.network import InputFormat, Network

_OUTPUTS = ("features", "feature_map")


def trace_module(module: object, given: InputFormat, trials: list[Image.Image]) -> Network:
    if not isinstance(module, nn.Module):
        raise InputError(
            f"The source is a {type(module).__name__}. Give a transformers name or folder, an ONNX file, or a "
            "torch.nn.Module."
        )
    given.require_whole()
    return trace(copy.deepcopy(module).cpu().float(), given, trials)  # the caller's module keeps its mode and device


def trace(module: nn.Module, form: InputFormat, trials: list[Image.Image], numbers: Tensor | None = None) -> Network:
    """Export a module that gives features, or features and a feature map.

    Args:
        module: It is put in evaluation mode.
        form: The input that it takes.
        trials: The pictures on which the export will be checked.
        numbers: The trials as the module's makers would prepare them, if that is known.
    """
    pixels = np.stack([form.preprocessing.apply(picture) for picture in trials])
    outputs = _outputs(module.eval(), torch.from_numpy(form.numbers(pixels)) if numbers is None else numbers)
    example = torch.from_numpy(form.numbers(np.zeros_like(pixels[:1])))  # unlike the trials, so a branch on it shows
    has_map = outputs[-1].ndim == 4
    try:
        graph = _exported(module, example, len(outputs), any_size=has_map)
    except ModelError:
        if not has_map:
            raise
        graph = _exported(module, example, len(outputs), any_size=False)
    feature_map = _OUTPUTS[1] if len(outputs) > 1 and has_map else None
    return Network(graph, form, _OUTPUTS[0], feature_map, _pooled(outputs[0]).numpy())


@torch.no_grad()
def _outputs(module: nn.Module, pictures: Tensor) -> tuple[Tensor, ...]:
    try:
        result = module(pictures)
    except Exception as error:  # it is anyone's code
        raise ModelError(
            f"The network fails on an input of shape {list(pictures.shape)} ({error}).\n"
            "Check its size and channel order."
        ) from error
    outputs = result if isinstance(result, tuple) else (result,)
    if not 1 <= len(outputs) <= len(_OUTPUTS) or not all(isinstance(output, Tensor) for output in outputs):
        raise ModelError(
            f"The network returns a {type(result).__name__}. Wrap it in a module that returns one tensor: vectors, "
            "tokens or a feature map."
        )
    return outputs


def _pooled(features: Tensor) -> Tensor:
    """What `wrapping` does in ONNX, which is checked against this."""
    if features.ndim == 3:
        return features.mean(1) if math.isqrt(features.shape[1]) ** 2 == features.shape[1] else features[:, 0]
    return features.mean((2, 3)) if features.ndim == 4 else features


@torch.no_grad()
def _exported(module: nn.Module, example: Tensor, outputs: int, any_size: bool) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns of what it might get wrong; the check of agreement finds out
        try:
            torch.onnx.export(
                module,
                (example,),
                buffer,  # type: ignore[arg-type]
                input_names=["pictures"],
                output_names=list(_OUTPUTS[:outputs]),
                dynamic_axes={"pictures": {0: "N", 2: "H", 3: "W"} if any_size else {0: "N"}},
                opset_version=18,
                dynamo=False,
            )
        except Exception as error:  # the exporter's, and the module's own under tracing
            reason = str(error).partition("\n")[0]
            raise ModelError(f"The network cannot be exported to ONNX: {reason}") from error
    return buffer.getvalue()
