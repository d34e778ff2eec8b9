import pytest

from lookalike.images import load_picture


@pytest.fixture(scope="module")
def photo(data):
    return load_picture(data("formats") / "png/hopper.png").crop((0, 0, 128, 96))
