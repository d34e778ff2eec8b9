"""From a trained network to ONNX graphs, which are checked against it before anything is written."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from lookalike.errors import ModelError
from lookalike.models.heads import NETWORK_HEADS
from lookalike.models.runtime import open_session
from lookalike.train.network import Network
from lookalike.train.networks.koch import Koch
from lookalike.train.tracing import traced

PARITY_BATCHES = (1, 3, 50)
PARITY_TOLERANCE = 2e-3
"""Of the largest value: far above rounding, and far below anything that a mistraced graph gives."""


class _Graph(nn.Module):
    def __init__(self, network: Network, function: Callable[..., Tensor], views: int) -> None:
        super().__init__()
        self.network, self.function, self.views = network, function, views

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs, self.views)


@torch.no_grad()
def export_graphs(network: Network, views: int, pixels: Tensor) -> tuple[bytes, bytes | None]:
    """The encoder's graph, and the head's where it is learned. `pixels` are real pictures for the parity check."""
    network.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    network.eval().half_type = None
    pixels = pixels[torch.arange(max(PARITY_BATCHES)) % len(pixels)]
    vectors = network.embed(pixels, views)
    for branch in network.branches:
        if isinstance(branch, Koch):
            branch.fold_batch_norm()
    encoder = _trace(_Graph(network, network.embed, views), {"pixels": pixels[:2]}, "vector")
    check_parity(encoder, [({"pixels": pixels[:count]}, vectors[:count]) for count in PARITY_BATCHES])
    if network.method.head not in NETWORK_HEADS:
        return encoder, None
    head = _trace(_Graph(network, network.scores, views), {"queries": vectors[:2], "references": vectors[:4]}, "scores")
    sizes = zip(PARITY_BATCHES, (7, 1, 3), strict=True)
    inputs = [{"queries": vectors[:queries], "references": vectors[-references:]} for queries, references in sizes]
    check_parity(head, [(given, network.scores(given["queries"], given["references"], views)) for given in inputs])
    return encoder, head


def check_parity(graph: bytes, cases: list[tuple[dict[str, Tensor], Tensor]]) -> None:
    session = open_session(graph)
    tolerance = PARITY_TOLERANCE * max(1.0, *(expected.abs().max().item() for _, expected in cases))
    for inputs, expected in cases:
        try:
            (actual,) = session.run(None, {name: tensor.numpy() for name, tensor in inputs.items()})
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise _disagreement(len(expected), str(error)) from error
        if actual.shape != expected.shape or not np.allclose(actual, expected.numpy(), rtol=0, atol=tolerance):
            raise _disagreement(len(expected), "the numbers differ")


def _disagreement(count: int, how: str) -> ModelError:
    return ModelError(
        f"The exported model disagrees with the trained one on a batch of {count} ({how}). An encoder must treat "
        "each picture alone, and must not branch on its input or fix the batch size."
    )


def _trace(graph: _Graph, inputs: dict[str, Tensor], output: str) -> bytes:
    return traced(graph, inputs, [output], {name: {0: name} for name in inputs} | {output: dict(enumerate(inputs))})
