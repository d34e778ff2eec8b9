"""What `--device cuda` asks of ONNX Runtime. No GPU runs here, so its CPU build stands in for one."""

import numpy as np
import onnx
import onnxruntime
import pytest

from lookalike import Model
from lookalike.errors import ModelError
from lookalike.models import folder_encoder
from lookalike.models.catalogue import PRETRAINED
from lookalike.models.graphs import FUSED, Graph
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.publish import publish_model
from lookalike.models.runtime import open_session

CUDA = "CUDAExecutionProvider"
pytestmark = pytest.mark.skipif(CUDA in onnxruntime.get_available_providers(), reason="this ONNX Runtime has CUDA")


@pytest.fixture
def claimed_cuda(monkeypatch):
    """A runtime that lists CUDA but cannot start it, as onnxruntime-gpu does without a driver."""
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, "CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("preloading"))


def test_a_runtime_without_cuda_is_named():
    with pytest.raises(ModelError, match="onnxruntime-gpu"):
        Model.load(device="cuda")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_libraries_are_preloaded_and_the_cpu_never_takes_over_or_prints_among_results(claimed_cuda, capsys):
    with pytest.raises(ModelError, match="driver and cuDNN"):
        Model.load("handwriting", device="cuda", cache=False).embed([np.zeros((8, 8), np.uint8)])
    assert capsys.readouterr() == ("", "preloading\n")


def test_a_tuned_model_runs_in_float(claimed_cuda, monkeypatch, tmp_path):
    rng, graph, origin = np.random.default_rng(0), Graph(), PRETRAINED["dinov2-small"]
    numbers = graph.op("Flatten", graph.op("Cast", "pixels", to=onnx.TensorProto.FLOAT))
    matrix, steps, bias = rng.integers(-63, 64, (48, 5), np.int8), rng.random(5), rng.normal(0, 1000, 5)
    graph.op("DynamicQuantizeMatMul", numbers, matrix, steps, "", bias, domain=FUSED, outputs=["vector"])
    publish_model(
        tmp_path / "model",
        name="tuned",
        licence="",
        preprocessing=Preprocessing(4),
        encoder=graph.serialise("tuned", ["N", 4, 4, 3], {"vector": ["N", 5]}),
        head="cosine",
        calibration=origin.calibration,
        notes={"tuned_from": origin.reference},
    )
    opened = []
    monkeypatch.setenv("LOOKALIKE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(folder_encoder, "open_session", lambda file, device: opened.append(file) or open_session(file))
    pixels = rng.integers(0, 100, (4, 4, 3), np.uint8)
    (vector,) = Model.load(tmp_path / "model", device="cuda").embed([pixels])
    assert "DynamicQuantizeMatMul" not in {node.op_type for node in onnx.load(opened[0]).graph.node}
    np.testing.assert_allclose(vector, pixels.ravel() @ (matrix * steps) + bias, rtol=1e-4)
