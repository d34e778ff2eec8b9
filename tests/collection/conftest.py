"""Tiny models and pictures of noise: what is tested here is keeping, not recognising."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from lookalike import Gallery, Model

TINY = Path(__file__).parents[1] / "formats" / "model-1"


def variant(folder, change):
    shutil.copytree(TINY, folder, dirs_exist_ok=True)
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return Model.load(folder, cache=False)


@pytest.fixture(scope="session")
def tiny():
    return Model.load(TINY, cache=False)


@pytest.fixture(scope="session")
def other_model(tmp_path_factory):
    return variant(tmp_path_factory.mktemp("other"), lambda manifest: manifest["preprocessing"].update(resample="box"))


@pytest.fixture(scope="session")
def biometric(tmp_path_factory):
    def change(manifest):
        manifest["biometric"], manifest["preprocessing"]["resample"] = True, "bilinear"

    return variant(tmp_path_factory.mktemp("people"), change)


@pytest.fixture(scope="session")
def noise():
    return np.random.default_rng(0).integers(0, 256, (64, 32, 32, 3), np.uint8)


@pytest.fixture
def gallery(location, tiny, noise):
    """Examples 1 and 2 of "nut", 3 of "bolt", and details for both."""
    with Gallery(location, model=tiny) as opened:
        opened.add_labelled(zip(["nut", "nut", "bolt"], noise, strict=False))
        opened.set_details("nut", {"sku": "1", "size": "M8"})
        opened.set_details("bolt", {"sku": "2", "price": "3"})
        yield opened
