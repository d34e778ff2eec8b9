"""Write the proposer as the ONNX graph that `lookalike.tasks.finding` runs."""

import warnings
from pathlib import Path

import torch

from lookalike.train.export import check_parity
from lookalike.train.finder.network import Network


@torch.no_grad()
def export(network: Network, file: Path) -> None:
    def inputs(rows: int, columns: int) -> dict[str, torch.Tensor]:
        pixels = torch.randint(256, (1, 8 * rows, 8 * columns, 3), dtype=torch.uint8)
        return {"patches": torch.randn(1, rows, columns, network.project.in_features), "pixels": pixels}

    network.eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    axes = {name: {1: f"{name}_rows", 2: f"{name}_columns"} for name in ("patches", "pixels")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a size that tracing might fix; the parity check tries another
        torch.onnx.export(
            network,
            tuple(inputs(12, 16).values()),
            file,
            input_names=list(axes),
            output_names=["proposals"],
            dynamic_axes=axes | {"proposals": {2: "rows", 3: "columns"}},
            opset_version=18,
            dynamo=False,
        )
    other = inputs(21, 9)
    check_parity(file.read_bytes(), [(other, network(*other.values()))])
