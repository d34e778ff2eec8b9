"""The galleries that users start with: teaching must help, and "unknown" must hold."""

import numpy as np
import pytest

from lookalike import Gallery
from lookalike.batch.sorting import sort_pictures
from lookalike.evaluation import check_up


def test_four_examples_find_more_than_one_and_the_check_up_foretells_it(shop):
    queries, gallery = shop.queries(shop.TEN), shop.gallery(shop.TEN, 4)
    found, foretold = shop.found(gallery, queries), check_up(gallery)
    assert found >= max(shop.found(shop.gallery(shop.TEN), queries), 0.55)
    assert foretold.found == pytest.approx(found, abs=0.2) and "known pictures to be found" in foretold.verdict
    gallery.calibrate(unknown=shop.strangers(shop.TEN)[::2])
    let_in = np.mean([result.label is not None for result in gallery.recognize_many(shop.strangers(shop.TEN)[1::2])])
    assert check_up(gallery).false_accepts == pytest.approx(let_in, abs=0.1)


def test_a_look_alike_makes_only_its_neighbours_stricter(shop):
    others = shop.queries([label for label in shop.TEN if label not in ("Lemon", "Arla-Standard-Milk")])
    before = shop.found(shop.gallery(shop.TEN), others)
    after = shop.found(shop.gallery([*shop.TEN, "Lime", "Arla-Medium-Fat-Milk"]), others)
    assert before >= 0.7 and after >= before - 0.05


def test_most_other_products_are_unknown_and_few_get_a_high_confidence(shop):
    """A third of them are other cartons of milk and the like, which a gallery with one carton cannot know of."""
    results = shop.gallery(shop.TEN).recognize_many(shop.strangers(shop.TEN))
    assert np.mean([result.label is not None for result in results]) < 0.25
    assert np.mean([result.confidence > 0.9 for result in results]) < 0.1


def test_one_person_lets_in_no_strangers_and_a_minority_beside_a_label_of_another_domain(shop, model, pictures):
    gallery, (own, *others) = Gallery(model=model), list(pictures("faces").values())[:15]
    for label, example, most in (("her", own[0], 0), ("fruit", shop.photo("Lemon", 1), 5)):
        gallery.add(label, example)
        assert sum(result.label is not None for result in gallery.recognize_many(files[0] for files in others)) <= most
    assert gallery.recognize(own[0]).label == "her"


def test_unlabelled_pictures_show_a_lone_label_what_is_usual(shop):
    gallery, queries = shop.gallery(["Pineapple"]), shop.queries(["Pineapple"])
    batch = gallery.recognize_many([photo for _, photo in queries] + shop.strangers(["Pineapple"])[::4], adapt=True)
    alone, adapted = shop.found(gallery, queries), np.mean([result.label is not None for result in batch[:3]])
    assert not any(result.label for result in batch[3:])
    threshold = gallery.calibrate(unlabelled=shop.strangers([])[::2])
    assert min(adapted, shop.found(gallery, queries)) >= alone + 0.5
    assert (threshold.source, threshold.advice) == ("unlabelled", "unknown")


@pytest.mark.parametrize("kinds", [["Banana"], ["Banana", "Lemon"], ["Kiwi"]], ids=["one", "two", "strangers"])
def test_a_batch_is_answered_no_worse_than_its_pictures_one_by_one(shop, kinds):
    gallery, queries = shop.gallery(shop.TEN), shop.queries(kinds, range(1, 15 // len(kinds)))
    expected, photos = [label if label in shop.TEN else None for label, _ in queries], [photo for _, photo in queries]
    singly = [gallery.recognize(photo).label for photo in photos]
    assert [picture.label for picture in sort_pictures(photos, gallery)] == singly
    adapted = [result.label for result in gallery.recognize_many(photos, adapt=True)]
    assert all(ours in (theirs, right) for ours, theirs, right in zip(adapted, singly, expected, strict=True))


def test_the_closed_set_confidence_is_how_often_it_is_right(shop):
    queries = shop.queries(shop.labels[::3], (1,)) + shop.queries(shop.labels[::3], (5,))
    results = shop.gallery(shop.labels[::3]).recognize_many([photo for _, photo in queries], closed_set=True)
    right = np.mean([result.label == label for result, (label, _) in zip(results, queries, strict=True)])
    assert np.mean([result.confidence for result in results]) == pytest.approx(right, abs=0.1)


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
        gallery.calibrate(labels_are=labels_are, false_accept_rate=0.1)
        return sum(result.label == "it" for result in gallery.recognize_many(queries))

    (face, *_), *others = list(pictures("faces").values())[:15]
    strangers, (flaw, *flaws) = [files[0] for files in others], pictures("steel")["pitted_surface"][:15]
    assert accepted(face, strangers, "individuals") == 0 < accepted(face, strangers, "kinds")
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
    monkeypatch.setattr("lookalike.gallery.view._WORTH_CACHING", 1)
    first = Gallery(location, model=shop.model).recognize_many(photos)
    with monkeypatch.context() as patched:
        patched.setattr("lookalike.gallery.view.fit", None)
        assert Gallery(location, model=shop.model).recognize_many(photos) == first
    gallery.add("new", photos[0])
    assert Gallery(location, model=shop.model).recognize(photos[0]).label == "new"
