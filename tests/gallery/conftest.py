import shutil

import pytest


@pytest.fixture(scope="session")
def steel(pictures):
    return pictures("steel")


@pytest.fixture
def folder(steel, tmp_path):
    """Three labels of two pictures each, which a test may change."""
    for label in ("crazing", "patches", "scratches"):
        (tmp_path / "examples" / label).mkdir(parents=True)
        for number in (0, 1):
            shutil.copy(steel[label][number], tmp_path / "examples" / label / f"{number}.jpg")
    return tmp_path / "examples"
