"""An encoder that is added in this one file serves all three tasks."""

import numpy as np
import pytest
from onnx import TensorProto
from PIL import Image, ImageDraw

from lookalike import Gallery, Inspector, Region
from lookalike.models import catalogue
from lookalike.models.graphs import Graph, ints
from lookalike.models.heads import ScoreScale
from lookalike.models.manifest import Manifest
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.profile import Profile
from lookalike.models.runtime import open_session

STRIDE, WIDTH = 8, 64
COLOURS = {"red": (200, 30, 30), "green": (30, 160, 40), "blue": (40, 60, 210)}


class Colours:
    """Random Fourier features of each patch's mean colour."""

    reference = fingerprint = "colours"
    profile = Profile()
    manifest = Manifest("colours", "MIT", WIDTH, Preprocessing(32), "adaptive", "prototype", ScoreScale(0.5, 0.3))

    def batch_size(self, device):
        return 8

    def open_vectors(self, device):
        graph, rng = Graph(), np.random.default_rng(0)
        planes = graph.op("Transpose", graph.op("Cast", "pixels", to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
        means = graph.op("AveragePool", planes, kernel_shape=[STRIDE] * 2, strides=[STRIDE] * 2)
        waves = graph.op("MatMul", graph.op("Transpose", means, perm=[0, 2, 3, 1]), rng.normal(0, 0.015, (3, WIDTH)))
        patches = graph.op("Cos", graph.op("Add", waves, rng.uniform(0, 6.3, WIDTH)), outputs=["patches"])
        graph.op("ReduceMean", patches, ints(1, 2), keepdims=0, outputs=["vector"])
        outputs = {"vector": ["N", WIDTH], "patches": ["N", "rows", "columns", WIDTH]}
        return open_session(graph.serialise("colours", ["N", "H", "W", 3], outputs))

    def open_patches(self, blocks, device):
        return PatchEncoder(self.open_vectors(device), STRIDE)

    def open_texts(self):
        return None

    def open_head(self):
        return None


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(catalogue.CATALOGUE, "colours", Colours)


def tray(discs, seed=0):
    picture = Image.new("RGB", (400, 300), (190, 190, 180))
    for (x, y), colour in discs.items():
        ImageDraw.Draw(picture).ellipse((x, y, x + 60, y + 60), COLOURS[colour])
    return (np.asarray(picture) + np.random.default_rng(seed).normal(0, 3, (300, 400, 3))).clip(0, 255).astype(np.uint8)


@pytest.fixture
def gallery():
    gallery, places = Gallery(model="colours"), {(40 + 120 * n, 100): colour for n, colour in enumerate(COLOURS)}
    gallery.add_labelled((colour, Region(tray(places), (x, y, x + 60, y + 60))) for (x, y), colour in places.items())
    return gallery


def test_it_recognises(gallery):
    assert gallery.recognize(Region(tray({(200, 30): "green"}, seed=1), (198, 29, 262, 92))).label == "green"


def test_it_finds(gallery):
    scene = gallery.find(tray({(30, 30): "blue", (250, 60): "red", (120, 200): "blue"}, seed=1))
    assert scene.counts == {"blue": 2, "red": 1}


def test_it_inspects():
    inspector, sound = Inspector(model="colours"), {(100, 100): "red"}
    inspector.add("good", *(tray(sound, seed) for seed in range(4)))
    assert inspector.inspect(tray(sound, 9)).passed
    assert not inspector.inspect(tray(sound | {(250, 150): "blue"}, 9)).passed
