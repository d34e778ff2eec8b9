"""Write an ONNX graph as nested calls."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

FUSED = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

Shape = Sequence[int | str]


def ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)


class Graph:
    """Collects nodes. Arrays become constants."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], outputs: Sequence[str] = (), **attributes: Any) -> str:
        outputs = outputs or [f"{kind}{len(self.nodes)}"]
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, outputs, name=outputs[0], **attributes))
        return outputs[0]

    def unit(self, vectors: str) -> str:
        return self.op("LpNormalization", vectors, axis=-1, p=2)

    def tokens(self, sequence: str, start: int, stop: int = 2**31, axis: int = 1) -> str:
        return self.op("Slice", sequence, ints(start), ints(stop), ints(axis))

    def serialise(self, name: str, pixels: Shape, outputs: Mapping[str, Shape]) -> bytes:
        """The whole model, from bytes named "pixels" to float `outputs`."""
        body = helper.make_graph(
            self.nodes,
            name,
            [helper.make_tensor_value_info("pixels", TensorProto.UINT8, pixels)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, shape) for output, shape in outputs.items()],
            self.constants,
        )
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(body, opset_imports=opsets, ir_version=9).SerializeToString()

    def _constant(self, value: NDArray[Any]) -> str:
        value = np.ascontiguousarray(value, np.float32 if value.dtype.kind == "f" else None)
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name
