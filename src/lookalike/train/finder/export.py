"""Write the proposer as the ONNX graph that `lookalike.tasks.finding` runs."""

from pathlib import Path

import torch

from lookalike.train.export import check_parity
from lookalike.train.finder.network import Network
from lookalike.train.tracing import traced


@torch.no_grad()
def export(network: Network, file: Path) -> None:
    def inputs(rows: int, columns: int) -> dict[str, torch.Tensor]:
        pixels = torch.randint(256, (1, 8 * rows, 8 * columns, 3), dtype=torch.uint8)
        return {"patches": torch.randn(1, rows, columns, network.project.in_features), "pixels": pixels}

    network.eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    axes = {name: {1: f"{name}_rows", 2: f"{name}_columns"} for name in ("patches", "pixels")}
    graph = traced(network, inputs(12, 16), ["proposals"], axes | {"proposals": {2: "rows", 3: "columns"}})
    other = inputs(21, 9)
    check_parity(graph, [(other, network(*other.values()))])
    file.write_bytes(graph)
