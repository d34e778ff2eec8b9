import enum
import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from lookalike import Gallery, Model
from lookalike.datasets.synthetic import draw_part
from lookalike.errors import InputError, PictureError
from lookalike.estimators import Embedder, FewShotClassifier

LIGHT = "dinov2-small"
Kind = enum.Enum("Kind", "KEY GEAR LEAF")


class TakesTables:
    """scikit-learn's checks bring small tables of numbers. This hands each row on as `sample` makes it."""

    def lifted(self, X, *, reset=False):
        if not reset:
            check_is_fitted(self)  # which passes an estimator that needs no fitting
        return [self.sample(row) for row in validate_data(self, X, reset=reset, dtype=np.float64)]

    def fit(self, X, y=None):
        return super().fit(self.lifted(X, reset=True), y)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags = type(tags.input_tags)()
        return tags


class TableClassifier(TakesTables, FewShotClassifier):
    def sample(self, row):
        rng = np.random.default_rng(0)
        vector = np.cos(row @ rng.normal(size=(len(row), 1152)) / 2 + rng.uniform(0, 6.3, 1152))
        return vector / np.linalg.norm(vector)

    def _recognize(self, X, **options):
        return super()._recognize(self.lifted(X), **options)


class TableEmbedder(TakesTables, Embedder):
    def sample(self, row):
        return Image.new("L", (8, 8), 255 * int(row[0] > row[-1]))  # two pictures in all, so that the model runs twice

    def transform(self, X):
        return super().transform(self.lifted(X))


@parametrize_with_checks([TableClassifier(LIGHT), TableEmbedder(LIGHT)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_each_picture_is_embedded_once_across_folds_and_settings(parts, monkeypatch, model):
    rng, encoded, encode = np.random.default_rng(), [], Model._encode  # unseeded, so that none is cached yet
    arrays = [np.asarray(Image.open(file)) ^ rng.integers(0, 2, 320, np.uint8)[:, None] for file in parts[0]]
    monkeypatch.setattr(Model, "_encode", lambda self, pixels: encoded.extend(pixels) or encode(self, pixels))
    pipeline = make_pipeline(Embedder(LIGHT), LogisticRegression())
    assert GridSearchCV(pipeline, {"logisticregression__C": [1, 10]}, cv=3).fit(arrays, parts[1]).best_score_ == 1
    assert cross_val_score(FewShotClassifier(LIGHT), np.array(arrays), parts[1], cv=3).mean() == 1
    assert len(encoded) == len(arrays)


@pytest.mark.parametrize(
    "labels",
    [
        ["key", "gear", "leaf"],
        [30, -1, 2],
        list(Kind),
        [("a", 1), ("a", 2), ("b", 1)],
        [1, "1", None],
        ["nut", "nut ", ""],
        np.array(["2024-01-03", "2024-01-01", "2024-01-02"], "datetime64[D]"),
    ],
)
def test_labels_of_any_type_come_back_as_they_were(parts, model, labels):
    fitted = FewShotClassifier(model).fit(parts[0][:6], [*labels, *labels])
    assert list(fitted.predict(parts[0][6:])) == list(labels)
    assert fitted.score(parts[0][6:], [labels[0]] * 3) == 1 / 3
    assert list(fitted.classes_[fitted.predict_proba(parts[0][6:]).argmax(1)]) == list(labels)


def test_it_answers_as_a_gallery_does_also_after_pickling(parts, model):
    (files, labels), gallery = parts, Gallery(model=model)
    gallery.add_labelled(zip(labels[:6], files[:6], strict=True))
    fitted = pickle.loads(pickle.dumps(clone(FewShotClassifier(model)).fit(pd.Series(files[:6]), labels[:6])))
    assert fitted.gallery_.labels() == gallery.labels()
    chances = fitted.predict_proba(files[6:])
    assert chances.sum(1) == pytest.approx(1)
    expected = [result.confidence for result in gallery.recognize_many(files[6:], closed_set=True)]
    assert chances.max(1) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("unknown", [-1, "something else"])
def test_a_stranger_gets_the_label_for_unknown(parts, model, unknown):
    fitted = FewShotClassifier(model, unknown=unknown).fit(parts[0], [0, 1, 2] * 3)
    assert list(fitted.predict([draw_part("gear", 1), Image.new("RGB", (99, 99), "blue")])) == [1, unknown]


def test_a_data_frame_flows_through_a_pipeline(parts):
    frame = pd.DataFrame({"photo": parts[0], "grams": range(9)})
    columns = make_column_transformer((Embedder(LIGHT), ["photo"])).set_output(transform="pandas")
    pipeline = make_pipeline(columns, FewShotClassifier(LIGHT)).fit(frame[:6], parts[1][:6])
    assert pipeline.score(frame[6:], parts[1][6:]) == 1


def test_bad_input_is_named(parts, model):
    (files, labels), classifier = parts, FewShotClassifier(model)
    for X, y, error, cause in [
        (files[0], labels, InputError, "list of pictures"),
        (files, labels[1:], InputError, "9 samples, and y has 8"),
        (files[:2], ["a", np.nan], InputError, "missing label"),
        (["gone.png"], ["a"], PictureError, "gone.png"),
        (np.ones((2, 5)), ["a", "b"], InputError, "1152"),
    ]:
        with pytest.raises(error, match=cause):
            classifier.fit(X, y)
    with pytest.raises(NotFittedError):
        classifier.predict(files)
