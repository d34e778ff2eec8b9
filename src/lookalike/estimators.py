"""scikit-learn estimators. `X` holds a picture for each sample: paths, or any other images."""

import contextlib
import os
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from lookalike.core.arrays import Vectors
from lookalike.core.text import clean_label
from lookalike.datasets.frames import frame_pictures, is_frame
from lookalike.errors import InputError
from lookalike.gallery import Gallery
from lookalike.images import as_many
from lookalike.models import Model
from lookalike.models.runtime import Device
from lookalike.results import Recognition

__all__ = ["Embedder", "FewShotClassifier"]

ModelChoice = Model | str | os.PathLike[str] | None


class _OnPictures(BaseEstimator):
    model: ModelChoice
    device: Device

    def _loaded(self) -> Model:
        return self.model if isinstance(self.model, Model) else Model.load(self.model, device=self.device)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


class Embedder(TransformerMixin, _OnPictures):
    """Turns pictures into vectors, for any estimator to learn from. Vectors are cached by the picture's content.

    Args:
        model: A `Model`, a catalogue name or a model folder. None is the default model.
        device: Where a model that is given by name runs.
    """

    def __init__(self, model: ModelChoice = None, *, device: Device = "cpu") -> None:
        self.model = model
        self.device = device

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the model loaded. Nothing is learned, so this may be left out."""
        self.model_ = self._loaded()
        return self

    def transform(self, X: Any) -> Vectors:
        """Return float32 `[N, D]`."""
        return self._current().embed(_samples(X))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array([f"embedder{index}" for index in range(self._current().dimension)], object)

    def _current(self) -> Model:
        return getattr(self, "model_", None) or self._loaded()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.transformer_tags.preserves_dtype = False, ["float32"]
        return tags


class FewShotClassifier(ClassifierMixin, _OnPictures):
    """A gallery in memory, as a classifier. `X` may also be the vectors of an `Embedder` with the same model.

    Labels may be of any type. Text counts as the label's name, as it does in a gallery.

    Args:
        model: A `Model`, a catalogue name or a model folder. None is the default model.
        unknown: What `predict` gives a picture of no class, such as -1. With None, it always names a class.
        false_accept_rate: With `unknown`, the share of such pictures that may get a class; by default 0.05.
        device: Where a model that is given by name runs.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        gallery_: The fitted `Gallery`, which can be calibrated, asked and backed up.
    """

    def __init__(
        self,
        model: ModelChoice = None,
        *,
        unknown: Any = None,
        false_accept_rate: float | None = None,
        device: Device = "cpu",
    ) -> None:
        self.model = model
        self.unknown = unknown
        self.false_accept_rate = false_accept_rate
        self.device = device

    def fit(self, X: Any, y: Any) -> Self:
        """Enrol every sample as an example of its label."""
        samples, (classes, indices) = _samples(X), _encoded(y)
        if not len(samples) == len(indices) > 0:
            raise InputError(f"X has {len(samples)} samples, and y has {len(indices)}. Give a label for each picture.")
        gallery, names = Gallery(model=self._loaded()), _names(classes)
        labels = [names[index] for index in indices]
        if isinstance(samples, np.ndarray):
            gallery.add_vectors(labels, samples)
        else:
            gallery.add_labelled(zip(labels, samples, strict=True))
        self.classes_, self.gallery_ = classes, gallery
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each picture's label."""
        results = self._recognize(X, top=1, false_accept_rate=self.false_accept_rate, closed_set=self.unknown is None)
        answers, columns = self.classes_, self._columns()
        if self.unknown is not None:
            unknown = _as_labels([self.unknown])
            is_alike = answers.dtype.kind == unknown.dtype.kind  # or NumPy would turn numbers into text
            answers = np.concatenate([answers, unknown], dtype=None if is_alike else object)
        return answers[[-1 if result.label is None else columns[result.label] for result in results]]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return `[N, classes]`: each class's chance, given that the picture is of one of them."""
        check_is_fitted(self)
        results, columns = self._recognize(X, top=len(self.classes_), closed_set=True), self._columns()
        scores = np.full((len(results), len(columns)), -np.inf)
        for row, result in zip(scores, results, strict=True):
            row[[columns[candidate.label] for candidate in result.candidates]] = [c.score for c in result.candidates]
        return _tempered(scores, np.array([result.confidence for result in results]))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. scikit-learn's own takes only numbers or only text."""
        pairs = zip(self.predict(X), column_or_1d(_as_labels(y)), strict=True)
        return float(np.average([bool(given == true) for given, true in pairs], weights=sample_weight))

    def _recognize(self, X: Any, **options: Any) -> list[Recognition]:
        check_is_fitted(self)
        return self.gallery_.recognize_many(list(_samples(X)), **options)

    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(_names(self.classes_))}


def _samples(X: Any) -> list[Any] | Vectors:
    """Pictures as a list, or vectors as a matrix. An array's first axis always runs over the samples."""
    if is_frame(X):
        is_numeric = hasattr(X, "to_numpy") and X.to_numpy().dtype.kind == "f"
        return X.to_numpy(np.float32) if is_numeric else frame_pictures(X)
    if isinstance(X, list | tuple) and X and all(isinstance(row, np.ndarray) and row.ndim == 1 for row in X):
        X = np.array(X)
    if not isinstance(X, np.ndarray):
        return list(as_many(X))
    if X.ndim == 2 and X.dtype.kind in "biuf":
        return X.astype(np.float32)
    return list(X[:, 0] if X.shape[1:] == (1,) else X)


def _as_labels(labels: Any) -> NDArray[Any]:
    """NumPy would turn a list of numbers and text into text, and a list of tuples into a matrix."""
    if isinstance(labels, list | tuple):
        kinds = {type(label) for label in labels}
        if not (len(kinds) == 1 and np.isscalar(labels[0])) and not kinds <= {list, np.ndarray}:
            return np.fromiter(labels, object)
    return np.asarray(labels)


def _encoded(y: Any) -> tuple[NDArray[Any], list[int]]:
    """The classes, sorted if they can be, and each sample's index among them."""
    labels = column_or_1d(_as_labels(y), warn=True)
    if labels.dtype.kind == "f":
        check_classification_targets(labels)
    if any(str(label) in ("nan", "<NA>") for label in labels if not isinstance(label, str)):
        raise InputError("y has a missing label. Fill it in, or leave that picture out.")
    distinct = list(dict.fromkeys(labels))
    with contextlib.suppress(TypeError):
        distinct = sorted(distinct)
    indices = {label: index for index, label in enumerate(distinct)}
    return np.fromiter(distinct, labels.dtype), [indices[label] for label in labels]


def _names(classes: NDArray[Any]) -> list[str]:
    """Each class's label in the gallery: its own text, unless a gallery cannot tell that from another's."""
    names: dict[str, None] = {}
    for index, label in enumerate(classes):
        try:
            name = clean_label(str(label))
        except InputError:
            name = str(index)
        while name in names:
            name = f"{name[:100]} {index}"
        names[name] = None
    return list(names)


def _tempered(scores: NDArray[np.float64], confidences: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row's softmax, at the temperature that gives its best class the gallery's calibrated confidence."""
    colder, hotter = np.full((2, len(scores), 1), [[[-12.0]], [[12.0]]])  # as logarithms
    for _ in range(30):
        middle = (colder + hotter) / 2
        chances = softmax(scores / np.exp(middle), axis=1)
        is_too_sure = chances.max(axis=1, keepdims=True) > confidences[:, None]
        colder, hotter = np.where(is_too_sure, middle, colder), np.where(is_too_sure, hotter, middle)
    return chances
