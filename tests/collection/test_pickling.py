import copy
import pickle
from urllib.parse import quote

import pytest
from database_servers import PASSWORD

from lookalike import Gallery, Inspector, Region
from lookalike.errors import GalleryError


def test_one_in_memory_is_copied_whole_but_for_what_was_removed(tiny, noise):
    gallery = Gallery(model=tiny)
    gallery.add_labelled([("nut", noise[0]), ("bolt", Region(noise[1], (0, 0, 20, 20))), ("Removed", noise[2])])
    gallery.set_details("nut", {"sku": "1"})
    gallery.remove("Removed")
    gallery.calibrate(unknown=list(noise[10:20]), false_accept_rate=0.2)
    pickled = pickle.dumps(gallery)
    assert b"Removed" not in pickled
    for twin in (pickle.loads(pickled), copy.deepcopy(gallery)):
        assert twin.recognize(noise[0]) == gallery.recognize(noise[0]) and twin.threshold() == gallery.threshold()
        assert twin.add("key", noise[5]).added[0].id > 13 and "key" not in gallery.labels()
    assert pickle.loads(pickle.dumps(Gallery(model=tiny))).model.fingerprint == tiny.fingerprint


def test_an_inspector_that_has_answered_holds_no_weights(model, noise):
    inspector = Inspector(model=model)
    inspector.add_good(*noise[:2])
    score = inspector.inspect(noise[3]).score
    pickled = pickle.dumps(inspector)
    assert len(pickled) < 500_000
    assert pickle.loads(pickled).inspect(noise[3]).score == pytest.approx(score)


def test_a_file_is_pickled_by_its_path(tiny, noise, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gallery = Gallery("parts.db", model=tiny)
    gallery.add("nut", noise[0])
    pickled = pickle.dumps(gallery)
    monkeypatch.chdir(tmp_path.parent)
    pickle.loads(pickled).add("bolt", noise[1])
    assert len(pickled) < 1000 and gallery.labels() == {"bolt": 1, "nut": 1}
    (tmp_path / "parts.db").unlink()
    with pytest.raises(GalleryError, match="does not exist"):
        pickle.loads(pickled)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://tester:{word}@{place}",
        "postgres://tester:{encoded}@{place}?application_name=a%20b%26c",
        "postgresql://{place}?user=tester&password={word}",
        "postgresql://tester@{place}?pass%77ord={encoded}",
        "postgresql://tester:hunter2@{place}?password={word}&sslpassword=hunter2",
    ],
)
def test_a_database_is_pickled_by_its_url_without_any_password(postgres, tiny, noise, monkeypatch, url):
    place, encoded = postgres.new_database().partition("@")[2], "".join(f"%{ord(c):02x}" for c in PASSWORD)
    gallery = Gallery(url.format(word=PASSWORD, encoded=encoded, place=place), model=tiny)
    gallery.add("nut", noise[0])
    pickled = pickle.dumps(gallery)
    assert not any(secret.encode() in pickled for secret in (PASSWORD, encoded, quote(encoded), "hunter2"))
    with pytest.raises(GalleryError, match="password"):
        pickle.loads(pickled)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert pickle.loads(pickled).labels() == {"nut": 1}
