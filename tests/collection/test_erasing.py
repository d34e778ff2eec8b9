"""After erasing, the bytes of the store's files hold nothing of the label."""

from pathlib import Path

import numpy as np
import psycopg
import pytest
from PIL import Image

from lookalike import Gallery, Region
from lookalike.collection.stores import read_photos
from lookalike.errors import NotFoundError
from lookalike.images import digest_of


@pytest.fixture
def stored_bytes(request):
    """Every file beside a gallery file, or the files of a database's own tables and indexes."""

    def read(location):
        if "://" not in location:
            return b"".join(file.read_bytes() for file in Path(location).parent.glob("*.db*"))
        with psycopg.connect(location, autocommit=True) as connection:
            connection.execute("CHECKPOINT")
            query = """SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class
                WHERE relnamespace::regnamespace::text IN ('lookalike', 'pg_toast') AND oid >= 16384"""
            return b"".join(content for (content,) in connection.execute(query))

    return read


def traces(gallery, example, picture):
    copy = gallery.picture(example.id)
    return [gallery.vectors([example]).tobytes()[:64], copy[200:264], digest_of(picture).encode()]


def test_nothing_is_left_of_a_label_whatever_happened_to_it(gallery, location, noise, tmp_path, stored_bytes):
    Image.fromarray(noise[5]).save(file := tmp_path / "Zeugnis.png")
    first, second, _ = gallery.add("Annika", file, noise[6], noise[7]).added
    secrets = [b"Annika", b"Anastasia", b"Zeugnis", b"Lindenweg", b"Birkenweg", digest_of(noise[8]).encode()]
    secrets += traces(gallery, first, file) + traces(gallery, second, noise[6])
    gallery.set_details("Annika", {"street": "Lindenweg"})
    gallery.calibrate(known={"Annika": [noise[8]]}, unlabelled=[file, *noise[20:30]])
    gallery._store.add_text_vectors("model", {"a photo of Annika": np.ones(4, np.float32)})
    gallery.remove_example(second.id)
    gallery.relabel_example(second.id + 1, "nut")
    gallery.rename("Annika", "bolt", merge=True)
    gallery.undo()
    gallery.rename("Annika", "Anastasia")
    gallery.set_details("Anastasia", {"street": "Birkenweg"})
    gallery.remove("Anastasia")
    gallery.remove_example(1)
    content = stored_bytes(location)
    assert all(secret in content for secret in secrets)
    assert gallery.erase("Anastasia") == 2
    content = stored_bytes(location)
    assert [secret for secret in secrets if secret in content] == []
    assert gallery.undo().restored[0].id == 1 and gallery.labels() == {"bolt": 1, "nut": 3}
    assert gallery.details("bolt") == {"sku": "2", "price": "3"}
    with pytest.raises(NotFoundError):
        gallery.erase("Anastasia")


def test_no_stale_copy_of_a_row_stays_in_a_busy_file(tiny, tmp_path, stored_bytes):
    """With `secure_delete` alone, a few names in a hundred stay in pages that their rows were moved out of."""
    random, file = np.random.default_rng(0), str(tmp_path / "people.db")
    names = [f"name {number:03} " + "x" * random.integers(60) for number in range(150)]
    gallery = Gallery(file, model=tiny)
    gallery.add_vectors(random.choice(names, 1500).tolist(), random.normal(size=(1500, 48)))
    for name in names[:60]:
        gallery.erase(name)
        assert name.encode() not in stored_bytes(file)


def test_with_a_biometric_model_every_removal_erases(location, biometric, noise, tmp_path, stored_bytes):
    people = Gallery(location, model=biometric)
    (tmp_path / "staff").mkdir()
    for name, picture in zip(["Synced", "Stays"], noise[10:], strict=False):
        Image.fromarray(picture).save(tmp_path / f"staff/{name}.png")
    people.sync(tmp_path / "staff")
    people.add_labelled([("Removed", noise[0]), ("Single", Region(noise[1], (0, 0, 16, 16))), ("Half", noise[2])])
    people.calibrate(known={"Single": [noise[3]]})
    people.add("Undone", noise[4])
    assert not any(picture.photo for picture in people._store.pictures("example"))
    people.undo()
    people.remove("Removed")
    Gallery(location).remove_example(people.examples("Single")[0].id)
    (tmp_path / "staff/Synced.png").unlink()
    people.sync(tmp_path / "staff")
    with pytest.raises(NotFoundError), people.editing() as edit:
        people.remove("Half")
        people.remove("Nobody")
    content = stored_bytes(location)
    assert [name for name in (b"Synced", b"Removed", b"Single", b"Undone", b"Half", b"Stays") if name in content] == [
        b"Stays"
    ]
    assert edit.id is None and [entry.summary for entry in people.history()] == ['Added 1 example of "Stays".']


def test_switching_to_a_biometric_model_erases_what_was_removed(gallery, location, biometric, stored_bytes):
    gallery.remove("bolt")
    gallery.reembed(biometric)
    assert b"bolt" not in stored_bytes(location)


def test_a_backup_and_an_erased_history_hold_nothing_removed(gallery, location, noise, tmp_path, stored_bytes):
    secrets = [b"bolt", *traces(gallery, gallery.examples("bolt")[0], noise[2])]
    gallery.remove("bolt")
    (tmp_path / "copies").mkdir()
    gallery.backup(copy := str(tmp_path / "copies/copy.db"))
    assert Gallery(copy).history() == [] and Gallery(copy).examples() == gallery.examples() and gallery.history()
    gallery.erase_history()
    assert not any(secret in stored_bytes(place) for secret in secrets for place in (copy, location))
    assert gallery.details("nut") and gallery.add("key", noise[9]) and gallery.history()[0].id == 5


def test_an_erased_box_is_painted_out_of_a_photo_that_others_share(gallery):
    photo = Image.new("RGB", (200, 100), "red")
    gallery.add_labelled([("Ana", Region(photo, (0, 0, 120, 100))), ("Bob", Region(photo, (100, 0, 200, 100)))])

    def redness():
        (kept,) = read_photos(gallery._store, gallery._store.pictures("example", label="Bob"))
        return [kept.image.getpixel((x, 50))[0] > 200 for x in (50, 110, 150)]

    gallery.erase("Ana")
    assert redness() == [False, True, True]
    gallery.add("Cy", Region(photo, (0, 0, 90, 100)))
    assert redness() == [True, True, True]


def test_a_database_that_cannot_be_rewritten_now_says_what_to_run(postgres, tiny, noise, caplog):
    gallery = Gallery(url := postgres.new_database(), model=tiny)
    gallery.add_labelled(zip(["Ana", "Bob"], noise, strict=False))
    gallery.erase("Ana")
    assert not caplog.text
    with psycopg.connect(url) as reader:
        reader.execute("SELECT * FROM lookalike.pictures")
        gallery.erase("Bob")
    assert "VACUUM" in caplog.text and gallery.labels() == {}
