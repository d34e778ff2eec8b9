import shutil

import numpy as np

from lookalike import Model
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
