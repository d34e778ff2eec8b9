import hashlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lookalike import Model
from lookalike.duplicates import find_duplicates


class NoModel(Model):
    """A small folder's pictures are all each other's neighbours, whatever their vectors. So spare embedding them."""

    dimension, reference = 4, "none"

    def __init__(self):
        pass

    def embed_each(self, images):
        for image in images:
            yield SimpleNamespace(digest=hashlib.sha256(Path(image).read_bytes()).hexdigest(), vector=np.ones(4))


@pytest.fixture(scope="session")
def photos(pictures):
    return [files[0] for files in pictures("objects").values()]


@pytest.fixture(scope="session")
def no_model():
    return NoModel()


@pytest.fixture
def search(tmp_path):
    """`search()` finds the copies in `tmp_path`."""
    return lambda *folders, **options: find_duplicates(*folders or [tmp_path], model=NoModel(), **options)


@pytest.fixture
def listed(search, tmp_path):
    """`listed()` maps the name of each file to keep to the sorted names of its copies."""

    def name(path):
        return Path(path).relative_to(tmp_path).as_posix()

    return lambda *folders: {name(g.keep): sorted(map(name, g.copies)) for g in search(*folders).groups if g.copies}
