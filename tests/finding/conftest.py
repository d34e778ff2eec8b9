"""Drawn trays, whose every box is known, and a gallery with one boxed example of each part."""

import pytest

from lookalike import Gallery, Region
from lookalike.datasets.synthetic import DEMO_TRAYS, ENROLLED, draw_tray, write_demo_trays


@pytest.fixture(scope="session")
def trays(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trays")
    write_demo_trays(folder)
    return folder


@pytest.fixture(scope="session")
def examples(trays):
    return {label: Region(trays / "boxed.jpg", box) for label, box in draw_tray(dict.fromkeys(ENROLLED, 1), 0)[1]}


@pytest.fixture(scope="session")
def tray(trays):
    """A photo, and its labels and boxes."""
    return trays / "trays/1.jpg", draw_tray(DEMO_TRAYS["trays/1.jpg"], 1)[1]


@pytest.fixture(scope="session")
def parts_file(model, examples, tmp_path_factory):
    """Tests must not change it."""
    file = tmp_path_factory.mktemp("parts") / "parts.db"
    with Gallery(file, model=model) as gallery:
        gallery.add_labelled(examples.items())
    return file


@pytest.fixture(scope="session")
def parts(model, parts_file):
    return Gallery(parts_file, model=model)
