"""Write an ONNX graph as nested calls."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

OPSET = 18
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

    def resized(self, pixels: str, side: int, new_side: int) -> str:
        """Square pictures `[N, side, side, 3]`, resampled bicubically as Pillow does, by two products."""
        if side == new_side:
            return pixels
        taps = np.asarray(Image.fromarray(np.eye(side, dtype=np.float32)).resize((side, new_side)))
        rows = self.op("Reshape", self.op("Cast", pixels, to=TensorProto.FLOAT), ints(0, side, -1))
        return self.op("MatMul", taps, self.op("Reshape", self.op("MatMul", taps, rows), ints(0, new_side, side, 3)))

    def serialise(
        self,
        name: str,
        shape: Shape,
        outputs: Mapping[str, Shape],
        source: tuple[str, int] = ("pixels", TensorProto.UINT8),
    ) -> bytes:
        """The whole model, from one input of this shape to float `outputs`. `source` is the input's name and type."""
        body = helper.make_graph(
            self.nodes,
            name,
            [helper.make_tensor_value_info(*source, shape)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, sides) for output, sides in outputs.items()],
            self.constants,
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(body, opset_imports=opsets, ir_version=9).SerializeToString()

    def _constant(self, value: NDArray[Any]) -> str:
        value = np.ascontiguousarray(value, np.float32 if value.dtype.kind == "f" else None)
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name
