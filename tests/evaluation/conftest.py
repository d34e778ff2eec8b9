import itertools
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
from PIL import Image

from lookalike import Model
from lookalike.models.preprocessing import Preprocessing

GRAPH = """
<ir_version: 9, opset_import: ["": 18]>
encoder (uint8[N, 4, 4, 3] pixels) => (float[N, 48] vector) <float gain = {%f}, float one = {1.0}> {
    numbers = Cast <to = 1> (pixels)
    flat = Flatten (numbers)
    scaled = Mul (flat, gain)
    vector = Add (scaled, one)
}
"""
LEARNED_HEAD = """
<ir_version: 9, opset_import: ["": 18]>
head (float[Q, 48] queries, float[R, 48] references) => (float[Q, R] scores) <int64[1] at = {1}, int64[1] last = {2}> {
    each = Unsqueeze (queries, at)
    gaps = Sub (each, references)
    distances = ReduceL1 <keepdims = 0> (gaps, last)
    scores = Neg (distances)
}
"""


@pytest.fixture(scope="session")
def tiny_model(model, tmp_path_factory):
    """A real model folder whose vector is 4 × 4 pixels times a gain. With 0, all pictures get one vector."""

    def build(gain=0.01, head="adaptive"):
        folder = tmp_path_factory.mktemp("model")
        onnx.save(onnx.parser.parse_model(GRAPH % gain), folder / "encoder.onnx")
        onnx.save(onnx.parser.parse_model(LEARNED_HEAD), folder / "head.onnx")
        changes = {"dimension": 48, "preprocessing": Preprocessing(4), "batch_size": 32, "notes": {}}
        replace(model.manifest, name="tiny", head=head, **changes).write(folder)
        return Model.load(folder, cache=False)

    return build


@pytest.fixture(scope="session")
def tiny(tiny_model):
    return tiny_model()


@pytest.fixture
def paint(tmp_path):
    """`paint("data/a/{}.png", 3, look=7)` writes three pictures that resemble every other with that look."""
    numbers = itertools.count()

    def write(pattern, count, look):
        files = []
        for number in itertools.islice(numbers, count):
            noise = np.random.default_rng([number, 1]).integers(0, 20, (4, 4, 3))
            files.append(tmp_path / pattern.format(number))
            files[-1].parent.mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng([look, 2]).integers(0, 235, (4, 4, 3)) + noise
            Image.fromarray(pixels.astype(np.uint8)).save(files[-1])
        return files

    return write


@pytest.fixture(scope="session")
def steel(pictures, tmp_path_factory):
    """Eight pictures of each of the six defects."""
    root = tmp_path_factory.mktemp("few")
    for label, files in pictures("steel").items():
        (root / label).mkdir()
        for file in files[::13]:
            shutil.copy(file, root / label)
    return root
