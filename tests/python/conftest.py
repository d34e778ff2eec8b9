import pytest

from lookalike.datasets.synthetic import draw_part


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    """Three files each of three kinds, and their labels."""
    folder, kinds = tmp_path_factory.mktemp("parts"), ["key", "gear", "leaf"] * 3
    for seed, kind in enumerate(kinds):
        draw_part(kind, seed).save(folder / f"{seed}.png")
    return [str(folder / f"{seed}.png") for seed in range(len(kinds))], kinds
