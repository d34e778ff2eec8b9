"""The two networks of OpenCV's model zoo, as graphs for ONNX Runtime."""

import numpy as np

from lookalike.models.graph_cache import cached_graph
from lookalike.models.runtime import Device, Session, open_session
from lookalike.models.weights import Pinned, fetch

YUNET = Pinned(
    "opencv/face_detection_yunet",
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    122_489,
)
SFACE = Pinned(
    "opencv/face_recognition_sface",
    "3d7082438a6e4551e840c9b2bb60b71e8da4b524",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    10_667_852,
)
STRIDES = (8, 16, 32)
SIDE, DIMENSION = 112, 128
# PRelu is slow in ONNX Runtime. With every activation negated, z = -x, it is z + (slope - 1) relu(z), which is fast.
# Negating these inputs of SFace's nodes does that.
_NEGATED = {"Mul": slice(1, 2), "BatchNormalization": slice(2, 4), "Gemm": slice(2, 3)}


def open_network(weights: Pinned, device: Device = "cpu") -> Session:
    """Both take RGB "pixels" `[N, H, W, 3]`. SFace gives a unit "vector". YuNet gives "cells" `[1, C, 16]`, row by row
    for each of `STRIDES`: two scores, a box, and five landmarks."""
    return open_session(cached_graph(f"faces-4-{weights.sha256[:12]}", lambda: _build(weights)), device)


def _build(weights: Pinned) -> bytes:
    import onnx
    from onnx import numpy_helper

    from lookalike.models.graphs import Graph, ints

    network = onnx.load(fetch([YUNET, SFACE])[weights == SFACE]).graph
    arrays = {constant.name: numpy_helper.to_array(constant) for constant in network.initializer}
    graph = Graph()
    planes = graph.op("Transpose", "pixels", perm=[0, 3, 1, 2])
    planes = graph.op("Gather", planes, ints(2, 1, 0), axis=1) if weights == YUNET else planes  # it takes BGR
    graph.op("Cast", planes, to=onnx.TensorProto.FLOAT, outputs=[network.input[0].name])
    for node in network.node:
        if node.op_type == "DequantizeLinear":  # done once here, or ONNX Runtime could not fuse the layers
            values, steps, zeros = (arrays.pop(name) for name in node.input)
            block = next(attribute.i for attribute in node.attribute if attribute.name == "block_size")
            columns = np.arange(values.shape[-1]) // block
            arrays[node.output[0]] = (values.astype(np.float32) - zeros[..., columns]) * steps[..., columns]
        elif node.op_type == "PRelu":
            source, slopes = node.input[0], arrays.pop(node.input[1]).reshape(-1, 1, 1, 1)
            bend = graph.op("Conv", graph.op("Relu", source), slopes - 1, group=len(slopes))
            graph.op("Add", bend, source, outputs=list(node.output))
        else:
            graph.nodes.append(node)
            for name in node.input[_NEGATED.get(node.op_type, slice(0))] if weights == SFACE else ():
                arrays[name] = -arrays[name]
    graph.constants += [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    if weights == SFACE:
        graph.op("Neg", graph.unit("fc1"), outputs=["vector"])
        return graph.serialise("sface", ["N", SIDE, SIDE, 3], {"vector": ["N", DIMENSION]})
    levels = [graph.op("Concat", *(f"{part}_{s}" for part in ("cls", "obj", "bbox", "kps")), axis=2) for s in STRIDES]
    graph.op("Concat", *levels, axis=1, outputs=["cells"])
    return graph.serialise("yunet", [1, "H", "W", 3], {"cells": [1, "C", 16]})
