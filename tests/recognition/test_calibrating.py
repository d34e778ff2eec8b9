"""What a gallery does with real pictures that are not examples."""

import pytest

from lookalike.errors import InputError


def test_unknown_pictures_that_look_enrolled_are_warned_of(shop, caplog):
    gallery = shop.gallery(shop.TEN)
    threshold = gallery.calibrate(unknown=[photo for _, photo in shop.queries(shop.TEN)], false_accept_rate=0.1)
    assert (threshold.advice, threshold.rough) == ("check_unknown", True) and "look enrolled" in caplog.text
    threshold = gallery.calibrate(unknown=shop.strangers(shop.TEN))
    assert (threshold.advice, threshold.rough) == (None, False)


def test_evidence_can_be_added_to_and_is_never_dropped_unsaid(shop, location, caplog):
    gallery, strangers = shop.gallery(shop.TEN[:3], location=location), shop.strangers(shop.TEN)
    usual = gallery.threshold().score
    one = gallery.calibrate(unknown=strangers[:1])
    assert one.score != usual and (one.advice, one.needed) == ("unknown", 39) and "--add" in one.note
    assert not gallery.calibrate(unknown=strangers[:40]).rough
    assert gallery.calibrate(unknown=strangers[39:41], add=True).held["unknown"] == 41
    assert "Forgetting" not in caplog.text
    assert gallery.calibrate(unknown=strangers[:1]).held["unknown"] == 1
    assert "Forgetting 40 earlier unknown pictures" in caplog.text
    assert gallery.calibrate(labels_are="kinds").labels_are == "kinds"
    after = gallery.calibrate(reset=True)
    assert (after.score, after.labels_are, sum(after.held.values())) == (usual, None, 0)


def test_bad_arguments_store_nothing(shop):
    gallery, photo = shop.gallery(shop.TEN[:3]), shop.photo("Lime", 1)
    for options in ({"labels_are": "people"}, {"forged": {"nobody": [photo]}}, {"known": [photo]}):
        with pytest.raises(InputError):
            gallery.calibrate(unknown=[photo], **options)
    assert not any(gallery.threshold().held.values())


def test_the_commands_adapt_calibrate_and_show_details(shop, run, tmp_path):
    gallery, photos = shop.gallery(shop.TEN, location=tmp_path / "shop.db"), [p for _, p in shop.queries(shop.TEN)]
    gallery.set_details("Banana", {"price": "2"})
    adapted = run("recognize", "shop.db", *photos, "--adapt", "--json")
    assert [row["confidence"] for row in adapted.rows] == [
        r.confidence for r in gallery.recognize_many(photos, adapt=True)
    ]
    assert "rough" not in adapted.stderr
    assert "--watch" in run("recognize", "shop.db", "--watch", ".", "--adapt", status=2).stderr
    heading, row = run("recognize", "shop.db", shop.photo("Banana", 1, "train"), "--csv").stdout.splitlines()
    assert heading.endswith(",price") and row.endswith(",2")
    assert "(unknown; perhaps " in run("recognize", "shop.db", *shop.strangers(shop.TEN)).stdout
    assert run("calibrate", "shop.db", "--labels-are", "individuals", "--json").rows[0]["labels_are"] == "individuals"


def test_unknown_pictures_of_a_label_that_is_taught_later_stop_counting(shop, caplog):
    labels, queries = shop.TEN[1:], shop.queries(shop.TEN[1:])
    gallery, milks = shop.gallery(labels), [photo for _, photo in shop.queries(shop.TEN[:1], range(1, 13))]
    never_unknown, strangers = shop.gallery(shop.TEN), shop.strangers(shop.TEN)[1::2]
    never_unknown.calibrate(unknown=strangers)
    gallery.calibrate(unknown=strangers + milks)
    gallery.add(shop.TEN[0], shop.photo(shop.TEN[0], 1, "train"))
    assert shop.found(gallery, queries) >= shop.found(never_unknown, queries) > 0.3
    assert "no longer count as unknown" in gallery.threshold().note and "no longer count as unknown" in caplog.text
