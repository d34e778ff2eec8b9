"""Fit the weights of `lookalike.models.pretrained.FINDING`: python benchmarks/finding_confidence.py

It also scores each set with weights that were fitted without it. No held-out photo is used, and no shelf, whose terms
forbid commercial use. A first run takes about ten minutes of one core.
"""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image
from scenes import for_fitting
from sklearn.linear_model import LogisticRegression

from lookalike import Gallery, Model, Region
from lookalike.core.calibration import sigmoid
from lookalike.datasets.records import AnnotatedPhoto
from lookalike.evaluation.scenes.scoring import match, scores
from lookalike.finding import Scene
from lookalike.finding.boxes import overlaps, whole_pixels
from lookalike.gallery.scenes import answers
from lookalike.images import Box
from lookalike.models.pretrained import FINDING
from lookalike.tasks.finding import State, fit, naming, predict
from lookalike.tasks.finding.confidence import contenders
from lookalike.tasks.finding.exemplars import exemplar_of
from lookalike.tasks.finding.matching import Candidates
from lookalike.tasks.finding.scanning import Scan
from lookalike.tasks.finding.searching import search

MODELS = [Model.load(name) for name in ("dinov2-small", "dinov2-siglip2")]
ENCODER = MODELS[0].patch_encoder(FINDING.blocks)
GALLERIES = [(None, 1)] * 4 + [(None, 3), (3, 1)] + [(1, 1)] * 2  # how many labels, and how many examples of each
SEARCHED, FOREIGN = 16, 3


@dataclass(eq=False)
class Photo:
    picture: Image.Image
    things: list[tuple[str, Box]]
    crops: list[Box] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.scan = functools.cache(lambda area, n: Scan.of(self.picture.crop(area), area, n, ENCODER, FINDING))
        self.exemplar = functools.cache(lambda box: exemplar_of(self.picture, box, 1, ENCODER, FINDING))
        self.vector = functools.cache(lambda model, box: model.embed([Region(self.picture, box)])[0])

    def crop(self, box: Box) -> Box:
        """Nearly equal boxes share one, which saves most of the time."""
        fits = overlaps(np.array([box]), np.array(self.crops).reshape(-1, 4))[0]
        if fits.max(initial=0) > 0.75:
            return self.crops[fits.argmax()]
        self.crops.append(box)
        return box


class Trial:
    """One gallery and one photo, as the `Features` that `predict` takes."""

    def __init__(self, gallery: Gallery, state: State, photo: Photo, *, is_foreign: bool) -> None:
        self.gallery, self.state, self.photo, self.scan = gallery, state, photo, photo.scan
        self.area, self.side = (0, 0, *photo.picture.size), np.sqrt(np.prod(photo.picture.size))
        self.wanted = [(label, box) for label, box in photo.things if label in state.labels and not is_foreign]
        self.boxes = np.array([box for _, box in self.wanted]).reshape(-1, 4)
        self.found = search(state, self)

    def recognize(self, boxes: list[Box]) -> list[naming.Answer]:
        vectors = [self.photo.vector(self.gallery.model, self.photo.crop(box)) for box in boxes]
        return answers(self.gallery, vectors, None)

    def labels_of(self, found: Candidates) -> np.ndarray:
        """Each true thing goes to the first box that fits it. The other boxes get ""."""
        fits, labels = overlaps(found.boxes, self.boxes), np.full(len(found.boxes), "", object)
        for row, fit_of_each in enumerate(fits):
            if fit_of_each.max(initial=0) >= 0.5:
                labels[row], fits[:, fit_of_each.argmax()] = self.wanted[fit_of_each.argmax()][0], 0
        return labels


Rows = Iterator[tuple[np.ndarray, np.ndarray]]


def own_rows(trial: Trial, _: State) -> Rows:
    yield trial.found.evidence, overlaps(trial.found.boxes, trial.boxes).max(1, initial=0) >= 0.55


def joint_rows(trial: Trial, state: State) -> Rows:
    found = contenders(state, trial.found)
    yield found.evidence, trial.labels_of(found) != ""


def naming_rows(trial: Trial, state: State) -> Rows:
    found = contenders(state, trial.found)
    logits, truth = found.evidence @ state.joint_weights, trial.labels_of(found)
    answering = naming.representatives(state, found, sigmoid(logits))
    for row in np.unique(answering[answering >= 0]):
        rows, (answer,) = answering == row, trial.recognize([whole_pixels(found.boxes[row])])
        evidence = naming.evidence(state, logits[rows], found.likeness[rows], answer)
        yield np.vstack(evidence), (truth[rows, None] == np.array(answer.labels)).ravel()


def episodes(model: Model, photos: list[Photo], others: list[Photo]) -> Iterator[list[Trial]]:
    """Galleries of all the labels or of some, asked about their own kind of photo and about others."""
    rng, taken, pool = np.random.default_rng(0), Counter(), []
    for photo in photos:
        for label, box in dict(photo.things[index] for index in rng.permutation(len(photo.things))).items():
            taken[label] += 1
            pool += [(label, photo, box)] * (taken[label] <= 3)
    for count, shots in GALLERIES:
        shuffled = [pool[index] for index in rng.permutation(len(pool))]
        chosen = {name: [e[1:] for e in shuffled if e[0] == name][:shots] for name in rng.permutation([*taken])[:count]}
        state = fit({label: [p.exemplar(box) for p, box in own] for label, own in chosen.items()}, [], FINDING)
        gallery, used = Gallery(model=model), {photo for own in chosen.values() for photo, _ in own}
        gallery.add_labelled((str(label), Region(p.picture, box)) for label, own in chosen.items() for p, box in own)
        searched = [photo for photo in photos if photo not in used][:SEARCHED]
        foreign = [others[index] for index in rng.integers(len(others), size=FOREIGN)]
        yield [Trial(gallery, state, photo, is_foreign=photo in foreign) for photo in searched + foreign]


def regressions(sets: dict[str, list[list[Trial]]], rows_of: Callable[..., Rows], weights: dict) -> dict:
    """For each set, and under "" for none, the weights that fit the others. Each counts alike, whatever its size."""
    rows = []
    for name, own in sets.items():
        trials = [trial for episode in own for trial in episode]
        share = 500 / sum(len(trial.wanted) for trial in trials)
        rows += [(name, x, y, share) for t in trials for x, y in rows_of(t, replace(t.state, **weights[name]))]

    def without(name: str) -> np.ndarray:
        _, x, y, shares = zip(*(row for row in rows if row[0].split()[0] != name.split(" ")[0]), strict=True)
        regression = LogisticRegression(C=30, fit_intercept=False, solver="newton-cholesky")
        return regression.fit(np.vstack(x), np.hstack(y), np.repeat(shares, list(map(len, y)))).coef_[0].round(2)

    return {name: without(name) for name in weights}


def ap_and_f1(trials: list[Trial], weights: dict) -> np.ndarray:
    scenes = [Scene(None, *t.area[2:], tuple(predict(replace(t.state, **weights), t))) for t in trials]
    matches = [match(scene, AnnotatedPhoto(None, t.wanted)) for scene, t in zip(scenes, trials, strict=True)]
    return scores(matches, sorted({label for t in trials for label, _ in t.wanted}), [0.3])[0].mean(0)[[0, 4]]


def trials_of(model: Model, photos: dict[str, list[Photo]]) -> dict[str, list[list[Trial]]]:
    def foreign_to(name: str) -> list[Photo]:
        return [photo for other in ("cards", "cells", "snacks") if other != name for photo in photos[other]]

    return {name: list(episodes(model, own, foreign_to(name))) for name, own in photos.items()}


def fit_and_score(sets: dict[str, list[list[Trial]]]) -> None:
    weights = {name: {} for name in [*sets, ""]}
    for stage, rows_of in {"own_weights": own_rows, "joint_weights": joint_rows, "naming_weights": naming_rows}.items():
        for name, fitted in regressions(sets, rows_of, weights).items():
            weights[name][stage] = fitted
        print(f"{stage}={tuple(weights[''][stage].tolist())},", flush=True)
    for name, own in sets.items():
        ap, f1 = 100 * np.mean([ap_and_f1(trials[:-FOREIGN], weights[name]) for trials in own[:4]], 0)
        print(f"{name:14} AP50 {ap:5.1f}  F1 {f1:5.1f}")


if __name__ == "__main__":
    photos = {name: [Photo(*photo) for photo in own] for name, own in for_fitting().items()}
    for model in MODELS:
        print(model.name)
        fit_and_score(trials_of(model, photos))
