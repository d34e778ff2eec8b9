import shutil

import numpy as np

from lookalike import Model
from lookalike.models.graph_cache import cached_graph
from lookalike.models.vector_cache import VectorCache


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


def test_the_cap_holds_and_the_oldest_go_first(tmp_path):
    cache = VectorCache(tmp_path / "vectors.db", "model", 500_000)
    for number in range(400):
        cache.put({str(number): np.full(1152, number, np.float32)})
    assert (tmp_path / "vectors.db").stat().st_size < 520_000
    assert cache.get("0") is None
    assert cache.get("399")[0] == 399


def test_a_damaged_cache_warns_once_and_is_passed_over(tmp_path, caplog):
    (tmp_path / "vectors.db").write_bytes(b"not a database" * 100)
    cache = VectorCache(tmp_path / "vectors.db", "model", 500_000)
    cache.put({"a": np.ones(4, np.float32)})
    assert cache.get("a") is None
    assert caplog.text.count("safe to delete") == 1


def test_zeroed_pages_never_give_a_wrong_vector(tmp_path):
    vectors = {str(n): vector for n, vector in enumerate(np.random.default_rng(0).random((8, 1152), np.float32))}
    VectorCache(tmp_path / "whole.db", "model", 500_000).put(vectors)
    whole, misses = (tmp_path / "whole.db").read_bytes(), 0
    for start in range(0, len(whole), 2048):
        (file := tmp_path / f"{start}.db").write_bytes(whole[:start] + bytes(2048) + whole[start + 2048 :])
        cache = VectorCache(file, "model", 500_000)
        for digest, vector in vectors.items():
            found = cache.get(digest)
            assert found is None or (found == vector).all()
            misses += found is None
    assert misses


def test_a_picture_whose_cached_vector_is_damaged_is_embedded_and_cached_again(pictures, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_CACHE", str(tmp_path))
    files = pictures("steel")["crazing"][:2]
    vectors = Model.load("handwriting").embed(files)
    cache = tmp_path / "vectors.db"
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
