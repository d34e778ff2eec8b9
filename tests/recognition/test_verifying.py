"""Checking claims: two pictures, or a picture and a label."""

import itertools

import numpy as np
import pytest

from lookalike import Gallery
from lookalike.errors import NotFoundError


@pytest.fixture(scope="module")
def faces(pictures):
    return dict(list(pictures("faces").items())[:15])


@pytest.mark.parametrize("labels", [0, 1, 10])
@pytest.mark.parametrize("rate", [0.001, 0.05, 0.5])
def test_the_verdict_and_the_chance_agree_in_either_order(shop, faces, labels, rate):
    gallery = shop.gallery(shop.TEN[:labels])
    photos = [faces["s1"][0], faces["s10"][0], shop.photo("Garlic", 1), shop.photo("Garlic", 5), shop.photo("Lime", 1)]
    for first, second in itertools.combinations_with_replacement(photos, 2):
        result = gallery.verify(first, second, false_accept_rate=rate)
        assert result.same == (result.confidence > 0.5) and (result.same or first != second)
        assert gallery.verify(second, first, false_accept_rate=rate).confidence == pytest.approx(
            result.confidence, abs=1e-4
        )


def test_the_gallerys_labels_count(shop):
    gallery = shop.gallery(shop.DOZEN, 4)
    gallery.calibrate(unknown=shop.strangers(shop.DOZEN))
    lemons = [photo for _, photo in shop.queries(["Lemon"]) if gallery.recognize(photo).candidates[0].label == "Lemon"]
    verdicts = [gallery.verify(orange, lemon).same for _, orange in shop.queries(["Orange"]) for lemon in lemons]
    assert len(verdicts) >= 6 and not any(verdicts)
    assert gallery.verify(shop.photo("Banana", 1), shop.photo("Banana", 9)).same


def test_strangers_faces_cannot_be_told_without_a_gallery_but_can_with_one(model, faces):
    people, gallery = [files[0] for files in faces.values()], Gallery(model=model)
    results = [gallery.verify(*pair) for pair in itertools.combinations(people, 2)]
    assert not any(result.same for result in results)
    assert all("cannot tell" in result.note for result in results if result.undecided)
    gallery.add_labelled((label, files[0]) for label, files in list(faces.items())[:8])
    assert np.mean([gallery.verify(*pair).same for pair in itertools.combinations(people[8:], 2)]) < 0.15


def test_a_claim_is_checked_against_its_own_label(shop):
    gallery, queries = shop.gallery(shop.TEN), shop.queries(shop.TEN)
    passed = {(label, claim): [] for label in shop.TEN for claim in shop.TEN}
    for (label, photo), claim in itertools.product(queries, shop.TEN):
        result = gallery.verify_label(claim, photo)
        assert result.same == (result.confidence > 0.5)
        passed[label, claim].append(result.same)
    true, false = (np.hstack([v for (a, b), v in passed.items() if (a == b) == side]).mean() for side in (True, False))
    assert true > 0.8 and false < 0.05
    assert all(np.sum([passed[label, claim] for claim in shop.TEN], axis=0).max() <= 1 for label in shop.TEN)
    with pytest.raises(NotFoundError, match="no label"):
        gallery.verify_label("Kiwi", queries[0][1])


def test_forgeries_set_the_threshold_for_claims(data):
    gallery, writers = Gallery(model="handwriting"), sorted(data("signatures").iterdir())[:24]
    gallery.add_labelled((w.name, file) for w in writers for file in sorted((w / "genuine").iterdir())[:3])
    forged = {writer.name: sorted((writer / "forged").iterdir()) for writer in writers}

    def let_in():
        claims = [(label, file) for label, files in forged.items() for file in files[1::2]]
        return np.mean([gallery.verify_label(*claim, false_accept_rate=0.1).same for claim in claims])

    assert let_in() > 0.2
    gallery.calibrate(forged={label: files[::2] for label, files in forged.items()})
    assert let_in() == pytest.approx(0.1, abs=0.05)


def test_the_command_takes_a_label_or_a_list(shop, run, tmp_path):
    shop.gallery(shop.TEN, location=tmp_path / "shop.db")
    banana, other, leek = shop.photo("Banana", 3), shop.photo("Banana", 9), shop.photo("Leek", 1)
    assert run("verify", banana, "--label", "Banana", "--gallery", "shop.db", "--json", "--check").rows[0]["same"]
    assert not run("verify", leek, "-l", "Banana", "--gallery", "shop.db", "--json", "--check", status=3).rows[0][
        "same"
    ]
    boxed = run("verify", banana, "-l", "Banana", "--gallery", "shop.db", "--box", "0,0,3%,3%", "--json")
    assert not boxed.rows[0]["same"]
    (tmp_path / "pairs.csv").write_text(f"first,second,same\n{banana},{other},1\n{banana},{leek},0\n{leek},no.jpg,0\n")
    listed = run("verify", "--pairs", "pairs.csv", "--gallery", "shop.db", "--json", status=1)
    assert [row.get("same") for row in listed.rows] == [True, False, None] and "2 of 2 agree" in listed.stderr
    for wrong in ([banana], [banana, "--label", "Banana"], [banana, leek, "--pairs", "pairs.csv"]):
        run("verify", *wrong, status=2)
