"""The default model, and the labels' names as evidence. Examples are catalogue pictures, and queries shop photos."""

import os
import subprocess
import sys

import numpy as np
import pytest

from lookalike import Gallery, Model
from lookalike.errors import InputError
from lookalike.evaluation import evaluate


@pytest.fixture(scope="module")
def default():
    return Model.load("dinov2-siglip2")


@pytest.fixture(scope="module")
def catalogue(shop, default, pictures):
    iconic, queries = pictures("grocery", "iconic"), shop.queries(shop.TEN, (1, 9))
    vectors = default.embed(photo for _, photo in queries)

    class Catalogue:
        examples = {label: iconic[label] for label in shop.TEN}  # noqa: RUF012

        def gallery(self, names=shop.TEN, location=None):
            gallery = Gallery(location, model=default)
            gallery.add_labelled((name, iconic[label][0]) for name, label in zip(names, shop.TEN, strict=False))
            return gallery

        def figures(self, gallery, names=shop.TEN):
            """The shares of its labels' photos that are ranked first, and found."""
            name_of = dict(zip(shop.TEN, names, strict=False))
            asked = [
                (name_of[k], r)
                for (k, _), r in zip(queries, gallery.recognize_many(vectors), strict=True)
                if k in name_of
            ]
            return np.mean([(r.candidates[0].label == name, r.label == name) for name, r in asked], axis=0)

        def without_names(self):
            gallery = self.gallery()
            gallery.calibrate(use_names=False)
            return self.figures(gallery)

    return Catalogue()


CODES = [f"K-47{number:02}" for number in range(10)]


def test_it_is_the_default(monkeypatch):
    monkeypatch.delenv("LOOKALIKE_MODEL")
    assert (Model.load().name, Gallery().model.dimension) == ("dinov2-siglip2", 1920)


def test_names_get_most_shop_photos_found_and_codes_do_as_pictures_alone(catalogue):
    named, alone = catalogue.figures(catalogue.gallery()), catalogue.without_names()
    assert named[1] >= max(0.7, alone[1] + 0.2)
    assert catalogue.figures(catalogue.gallery(CODES), CODES) == pytest.approx(alone, abs=0.051)


def test_names_that_mislead_do_no_harm(shop, catalogue):
    alone, moved, one_wrong = catalogue.without_names(), [*shop.TEN[1:], shop.TEN[0]], ["Lemons", *shop.TEN[1:]]
    for names in (moved, one_wrong):
        assert (catalogue.figures(catalogue.gallery(names), names) >= alone - 0.051).all()


def test_a_description_in_any_language_is_read_and_a_rename_counts_at_once(shop, catalogue):
    gallery, words = (
        catalogue.gallery(CODES),
        "Milch Avocado Bananen Karotten Knoblauch Lauch Zitronen Ananas Paprika Wassermelone",
    )
    before = catalogue.figures(gallery, CODES)[1]
    for code, word in zip(CODES, words.split(), strict=True):
        gallery.set_details(code, {"Description": word})
    assert catalogue.figures(gallery, CODES)[1] >= before + 0.15
    for code, label in zip(CODES, shop.TEN, strict=True):
        gallery.set_details(code, {})
        gallery.rename(code, label)
    assert (catalogue.figures(gallery) == catalogue.figures(catalogue.gallery())).all()


def test_one_named_label_finds_its_kind_and_no_other(shop, default, pictures):
    gallery = Gallery(model=default)
    gallery.add("banana", pictures("grocery", "iconic")["Banana"][0])
    queries = shop.queries(shop.TEN, (1, 9))
    accepted = [label for label, photo in queries if gallery.recognize(photo).label]
    assert accepted == ["Banana"] * 2


@pytest.mark.parametrize("name", ["Ana", "John Smith", "s1"])
def test_a_persons_name_lets_in_no_strangers(default, pictures, name):
    gallery, (own, *others) = Gallery(model=default), list(pictures("faces").values())[:13]
    gallery.add(name, own[0])
    assert sum(result.label is not None for result in gallery.recognize_many(files[0] for files in others)) <= 1


def test_evaluate_gives_the_accuracy_of_recognize(shop, default, catalogue):
    queries = shop.queries(shop.TEN, (1, 9))
    result = evaluate(catalogue.examples, queries=queries, model=default).results[0]
    assert result.accuracy == pytest.approx(catalogue.figures(catalogue.gallery())[0])


def test_asking_a_stored_gallery_reads_no_text_and_an_erased_name_is_gone(shop, catalogue, location, tmp_path):
    gallery, photo = catalogue.gallery(location=location), shop.photo("Banana", 1)
    script = (
        "import sys, lookalike; result = lookalike.Gallery(sys.argv[1]).recognize(sys.argv[2]);"
        "print(result.label, result.confidence, 'sentencepiece' in sys.modules)"
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    said = subprocess.check_output([sys.executable, "-c", script, location, photo], text=True, env=offline).split()
    assert said == ["Banana", str(gallery.recognize(photo).confidence), "False"]
    gallery.erase("Banana")
    assert gallery._store.embedded_texts(gallery.model.fingerprint) == set(shop.TEN) - {"Banana"}


def test_vectors_of_the_light_model_are_refused_by_its_name(shop, model, catalogue):
    gallery, old = catalogue.gallery(), model.embed([shop.photo("Banana", 1)])
    for call in (gallery.recognize_many, lambda v: gallery.recognize(v[0]), lambda v: gallery.add_vectors(["a"], v)):
        with pytest.raises(InputError, match='model="dinov2-small"'):
            call(old)


def test_reembedding_brings_the_names_in(shop, default, catalogue):
    gallery = Gallery(model="dinov2-small")
    gallery.add_labelled((label, files[0]) for label, files in catalogue.examples.items())
    gallery.reembed(default)
    assert (catalogue.figures(gallery) == catalogue.figures(catalogue.gallery())).all()
