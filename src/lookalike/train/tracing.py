"""From a PyTorch module to an ONNX graph."""

import io
import warnings
from collections.abc import Mapping, Sequence
from unittest import mock

import torch
from torch import Tensor, nn

from lookalike.errors import ModelError

OPSET = 18


@torch.no_grad()
def traced(
    module: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str], free_axes: Mapping[str, Mapping[int, str]]
) -> bytes:
    """Tracing follows one example, so the caller must compare the graph with the module on others."""
    buffer = io.BytesIO()
    try:
        # The tracer warns of what it might get wrong, and a failure would print the whole graph.
        with warnings.catch_warnings(action="ignore"), mock.patch("torch._C._jit_onnx_log", create=True):
            torch.onnx.export(
                module.eval(),
                tuple(inputs.values()),
                buffer,  # type: ignore[arg-type]
                input_names=list(inputs),
                output_names=outputs,
                dynamic_axes=free_axes,
                opset_version=OPSET,
                dynamo=False,  # only the tracing exporter keeps an LSTM's length free
            )
    except Exception as error:  # the exporter's, and the module's own under tracing
        reason = str(error).partition("\n")[0]
        raise ModelError(f"The network cannot be exported to ONNX: {reason}") from error
    return buffer.getvalue()
