import functools
import hashlib

import pytest

from lookalike import Inspector
from lookalike.inspection.synthetic import draw_board
from lookalike.models.patch_encoder import PatchEncoder

_encoded = {}


@pytest.fixture(autouse=True)
def each_picture_is_encoded_once(monkeypatch):
    """The real model's answers, remembered: these tests ask about the same few pictures again and again."""
    encode = PatchEncoder.encode

    def remembering(self, pixels):
        key = self.width, pixels.shape, hashlib.sha256(pixels.tobytes()).digest()
        if key not in _encoded:
            _encoded[key] = encode(self, pixels)
        return _encoded[key]

    monkeypatch.setattr(PatchEncoder, "encode", remembering)


@pytest.fixture(scope="session")
def board():
    return functools.cache(draw_board)


@pytest.fixture
def line(model, board):
    """An inspector of four good boards."""
    inspector = Inspector(model=model)
    inspector.add_good(*(board(seed) for seed in range(1, 5)))
    return inspector
