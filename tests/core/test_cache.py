import shutil
from dataclasses import dataclass

import numpy as np
import pytest

from lookalike import Model
from lookalike.core.cache import Cache
from lookalike.models.graph_cache import cached_graph


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_CACHE", str(tmp_path))
    monkeypatch.setenv("LOOKALIKE_CACHE_MB", "1")
    (tmp_path / "arrays").mkdir()
    return tmp_path / "arrays"


@dataclass
class Inner:
    rows: np.ndarray


@dataclass
class Outer:
    inner: Inner
    count: int


def test_a_state_comes_back_whole_and_is_computed_once(folder):
    state = Outer(Inner(np.arange(6, dtype=np.uint64).reshape(2, 3).T), 7)
    assert Cache("some").remember("key", Outer, lambda: state) is state
    again = Cache("some").remember("key", Outer, lambda: None)
    assert again.count == 7 and type(again.count) is int and (again.inner.rows == state.inner.rows).all()
    assert Cache("some", "other scope").get("key", Outer) is None
    assert Cache("some").get("key", Inner) is None


def test_a_second_run_needs_no_encoder(model, pictures):
    files = pictures("steel")["crazing"][:3]
    first, again = model.embed(files), Model.load()
    assert (again.embed(files) == first).all()
    assert again._session is None


def test_an_overwritten_file_gets_no_stale_vector(model, pictures, tmp_path):
    for source in pictures("steel")["patches"][:2]:
        shutil.copy2(source, tmp_path / "same name.jpg")
        assert (model.embed([tmp_path / "same name.jpg"]) == Model.load(cache=False).embed([source])).all()


def test_models_do_not_share_vectors(model, pictures):
    file = pictures("steel")["patches"][0]
    assert not np.allclose(model.embed([file]), Model.load("dinov2-small-fast").embed([file]), atol=1e-3)


def test_the_cap_holds_and_the_oldest_go_first(folder):
    cache = Cache("some")
    for number in range(400):
        cache.put({number: np.full(1152, number, np.float32)})
    assert (folder / "some.db").stat().st_size < 1.05 * 2**20
    assert cache.get(0, np.ndarray) is None
    assert cache.get(399, np.ndarray)[0] == 399


def test_a_damaged_cache_warns_once_and_is_passed_over(folder, caplog):
    (folder / "some.db").write_bytes(b"not a database" * 100)
    cache = Cache("some")
    cache.put({"a": np.ones(4, np.float32)})
    assert cache.get("a", np.ndarray) is None
    assert caplog.text.count("safe to delete") == 1


def test_zeroed_pages_never_give_a_wrong_vector(folder):
    vectors = dict(enumerate(np.random.default_rng(0).random((8, 1152), np.float32)))
    Cache("whole").put(vectors)
    whole, misses = (folder / "whole.db").read_bytes(), 0
    for start in range(0, len(whole), 2048):
        (folder / f"{start}.db").write_bytes(whole[:start] + bytes(2048) + whole[start + 2048 :])
        cache = Cache(str(start))
        for key, vector in vectors.items():
            found = cache.get(key, np.ndarray)
            assert found is None or (found == vector).all()
            misses += found is None
    assert misses


def test_a_picture_whose_cached_vector_is_damaged_is_embedded_and_cached_again(pictures, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_CACHE", str(tmp_path))
    files = pictures("steel")["crazing"][:2]
    vectors = Model.load("handwriting").embed(files)
    cache = tmp_path / "arrays" / "vectors.db"
    cache.write_bytes(cache.read_bytes().replace(vectors[0, -200:].tobytes(), bytes(800)))
    healing, healed = Model.load("handwriting"), Model.load("handwriting")
    for model in (healing, healed):
        np.testing.assert_allclose(model.embed(files), vectors, atol=1e-5)
    assert healing._session is not None and healed._session is None


def test_a_damaged_graph_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_CACHE", str(tmp_path))
    file = cached_graph("some", lambda: b"weights")
    whole = file.read_bytes()
    assert cached_graph("some", lambda: b"other").read_bytes() == whole
    for damaged in (bytes(3) + whole[3:], whole[:-9], whole[:4] + bytes(len(whole) - 4)):
        file.write_bytes(damaged)
        assert cached_graph("some", lambda: b"weights").read_bytes() == whole
