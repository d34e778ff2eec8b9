"""The galleries that users start with: teaching must help, and "unknown" must hold."""

import numpy as np
import pytest

from lookalike import Gallery
from lookalike.evaluation import check_up


def test_four_examples_find_more_than_one_and_the_check_up_foretells_it(shop):
    queries, gallery = shop.queries(shop.DOZEN), shop.gallery(shop.DOZEN, 4)
    found, foretold = shop.found(gallery, queries), check_up(gallery)
    assert found >= max(shop.found(shop.gallery(shop.DOZEN), queries), 0.55)
    let_in = np.mean([result.label is not None for result in gallery.recognize_many(shop.strangers(shop.DOZEN))])
    assert foretold.found == pytest.approx(found, abs=0.2) and foretold.false_accepts == pytest.approx(let_in, abs=0.2)
    assert "known pictures to be found" in foretold.verdict


def test_a_look_alike_makes_only_its_neighbours_stricter(shop):
    others = shop.queries([label for label in shop.TEN if label not in ("Lemon", "Arla-Standard-Milk")])
    before = shop.found(shop.gallery(shop.TEN), others)
    after = shop.found(shop.gallery([*shop.TEN, "Lime", "Arla-Medium-Fat-Milk"]), others)
    assert before >= 0.7 and after >= before - 0.05


def test_other_products_are_seldom_let_in_and_never_with_high_confidence(shop):
    results = shop.gallery(shop.TEN).recognize_many(shop.strangers(shop.TEN))
    assert np.mean([result.label is not None for result in results]) < 0.2
    assert max(result.confidence for result in results) < 0.9


@pytest.mark.parametrize("labels", [["Arla-Standard-Milk"], ["Lemon"], ["Arla-Standard-Milk", "Garlic"]])
def test_an_unrelated_label_never_turns_an_unknown_into_a_match(shop, labels):
    added = ["Leek", "Arla-Standard-Milk" if "Lemon" in labels else "Banana"][: 3 - len(labels)]
    strangers = shop.strangers(labels + added)
    before = shop.gallery(labels).recognize_many(strangers)
    for count in range(1, len(added) + 1):
        after = shop.gallery(labels + added[:count]).recognize_many(strangers)
        assert not [new.path for old, new in zip(before, after, strict=True) if not old.label and new.label in labels]


def test_a_pile_carries_catalogue_examples_over_to_the_shop(shop, pictures, caplog):
    gallery, queries = Gallery(model=shop.model), shop.queries(shop.TEN)
    gallery.add_labelled((label, pictures("grocery", "iconic")[label][0]) for label in shop.TEN)
    assert shop.found(gallery, queries) < 0.2 and "--unlabelled" in caplog.text
    adapted = shop.found(gallery, queries, adapt=True)
    threshold = gallery.calibrate(unlabelled=shop.strangers([])[::2])
    assert adapted > 0.5 and shop.found(gallery, queries) > 0.3
    assert (threshold.source, threshold.advice) == ("unlabelled", "unknown")
    caplog.clear()
    gallery.recognize_many([files[0] for files in pictures("steel").values()])
    assert "came out unknown" in caplog.text and "--unlabelled" not in caplog.text + threshold.note


def test_adapting_stores_nothing_and_does_not_depend_on_the_order(shop):
    gallery, photos = shop.gallery(shop.TEN), [photo for _, photo in shop.queries(shop.TEN)]
    alone, adapted = gallery.recognize_many(photos), gallery.recognize_many(photos, adapt=True)
    assert adapted != alone == gallery.recognize_many(photos)
    assert gallery.recognize_many(photos[::-1], adapt=True)[::-1] == adapted
    assert gallery.recognize_many(photos[:3], adapt=True) == alone[:3]


def test_a_score_is_accepted_above_the_threshold_and_a_near_miss_says_perhaps(shop):
    gallery = shop.gallery(shop.DOZEN)
    results = gallery.recognize_many([photo for _, photo in shop.queries(shop.DOZEN)] + shop.strangers(shop.DOZEN))
    assert all((r.label is not None) == (r.candidates[0].score > gallery.threshold().score) for r in results)
    near, far = ([r for r in results if r.label is None and bool(r.perhaps) == side] for side in (True, False))
    assert all(r.perhaps == r.candidates[0].label for r in near) and not any(r.label and r.perhaps for r in results)
    assert min(r.candidates[0].score for r in near) > max(r.candidates[0].score for r in far)


def test_saying_what_labels_are_moves_a_lone_label_the_right_way(model, pictures):
    def accepted(example, queries, labels_are):
        gallery = Gallery(model=model)
        gallery.add("it", example)
        assert gallery.calibrate(labels_are=labels_are).advice == ("unlabelled" if labels_are else "labels_are")
        return sum(result.label == "it" for result in gallery.recognize_many(queries))

    (face, *_), *others = list(pictures("faces").values())[:15]
    strangers, (flaw, *flaws) = [files[0] for files in others], pictures("steel")["pitted_surface"][:15]
    assert accepted(face, strangers, "individuals") < accepted(face, strangers, None)
    assert accepted(flaw, flaws, "kinds") > accepted(flaw, flaws, None)


def test_a_vector_gets_the_answer_that_its_picture_gets(shop):
    gallery, photos = shop.gallery(shop.TEN), [photo for _, photo in shop.queries(shop.TEN)][:4]
    vectors, expected = shop.model.embed(photos), [(r.label, r.candidates) for r in gallery.recognize_many(photos)]
    for asked in (vectors, list(vectors), [photos[0], vectors[1], vectors[2], photos[3]]):
        assert [(r.label, r.candidates) for r in gallery.recognize_many(asked)] == expected
    with pytest.raises(ValueError, match="must hold 1152 finite numbers"):
        gallery.recognize(vectors[0][:100])


def test_a_stored_fit_gives_the_same_answers_and_follows_changes(shop, location, monkeypatch):
    gallery, photos = shop.gallery(shop.TEN[:4], location=location), shop.strangers([])[:12]
    gallery.calibrate(unlabelled=photos, known={"Banana": [shop.photo("Banana", 5)]})
    first = gallery.recognize_many(photos)
    with monkeypatch.context() as patched:
        patched.setattr(type(shop.model.head), "fit", None)
        assert Gallery(location, model=shop.model).recognize_many(photos) == first
    gallery.add("new", photos[0])
    assert Gallery(location, model=shop.model).recognize(photos[0]).label == "new"
