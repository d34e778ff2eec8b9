"""Fit `lookalike.finding.confidence.FITTED`: python benchmarks/finding_confidence.py

It uses drawn trays, and the photos of cards, cells and snacks that are not held out. The shelves' terms forbid
commercial use, so nothing is fitted on them.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from scenes import split
from sklearn.linear_model import LogisticRegression

from lookalike import Model
from lookalike.collection.stores.photos import Photo
from lookalike.datasets.synthetic import ENROLLED, STRANGERS, draw_tray
from lookalike.finding.boxes import overlaps
from lookalike.finding.confidence import Weights, joint_evidence, own_evidence
from lookalike.finding.exemplars import Exemplar, exemplar_of
from lookalike.finding.features import BLOCKS
from lookalike.finding.matching import Matcher, Matches
from lookalike.finding.search import Candidates, Target, search
from lookalike.images import Box, load_picture

# For each set: how many photos, at how many patches, and how many examples of each label to choose from.
REAL = {"cards": (32, 400, 4), "cells": (14, 800, 5), "snacks": (36, 400, 3)}
TRAY_SEEDS = range(100, 110)  # not those of the demo or the tests
EPISODES = 30


class Searched(NamedTuple):
    candidates: Candidates
    side: float
    boxes: np.ndarray
    labels: np.ndarray


class Collection(NamedTuple):
    photos: list[Searched]
    examples: list[tuple[str, int, Exemplar]]
    """Each with its label and its photo's number."""


class Trial(NamedTuple):
    candidates: Candidates
    matches: Matches
    wanted: np.ndarray
    """The boxes of the things that the gallery has examples of."""


def collect(photos: Sequence[tuple[Image.Image, list[tuple[str, Box]]]], patches: int, shots: int) -> Collection:
    collection, taken, rng = Collection([], []), Counter(), np.random.default_rng(1)
    encoder = MODEL.patch_encoder(BLOCKS)
    for number, (picture, things) in enumerate(photos):
        candidates, side = search(Target.of(picture), patches, encoder), math.sqrt(picture.width * picture.height)
        boxes, labels = np.array([box for _, box in things]).reshape(-1, 4), np.array([label for label, _ in things])
        collection.photos.append(Searched(candidates, side, boxes, labels))
        for label, box in dict(things[index] for index in rng.permutation(len(things))).items():
            if taken[label] < shots:
                taken[label] += 1
                collection.examples.append((label, number, exemplar_of(Photo(picture, box, "", 1), encoder)))
    return collection


def collections() -> dict[str, Collection]:
    found = {
        name: collect([(load_picture(p.path), p.boxes) for p in split(name)[1][:count]], patches, shots)
        for name, (count, patches, shots) in REAL.items()
    }
    rng, kinds = np.random.default_rng(0), [*ENROLLED, *STRANGERS]
    counts = [{kind: rng.integers(1, 5) for kind in rng.permutation(kinds)[:5].tolist()} for _ in TRAY_SEEDS]
    trays = [draw_tray(own, seed, scales=(0.6, 1.6)) for own, seed in zip(counts, TRAY_SEEDS, strict=True)]
    return found | {"trays": collect(trays, 800, 3)}


def trials(own: Collection, others: Sequence[Searched], rng: np.random.Generator) -> Iterator[Trial]:
    """Galleries that hold all the labels or only some, asked about their own kind of photo and about others."""
    photos, examples = own
    for episode in range(EPISODES):
        labels = rng.permutation(sorted({label for label, *_ in examples}))
        labels = labels[: rng.integers(1, len(labels) + 1) if rng.random() < 0.6 else None]
        shuffled, shots = [examples[index] for index in rng.permutation(len(examples))], rng.choice([1, 1, 3])
        chosen = [example for label in labels for example in [e for e in shuffled if e[0] == label][:shots]]
        scale = 2 ** rng.uniform(-1, 1) if episode % 2 else 1  # things may be half to twice their example's size
        matcher = Matcher([(label, e._replace(size=e.size * scale, share=e.share * scale)) for label, _, e in chosen])
        unused = [index for index in rng.permutation(len(photos)) if index not in {number for _, number, _ in chosen}]
        for photo in [photos[index] for index in [chosen[0][1], *unused[:5]]]:
            wanted = photo.boxes[np.isin(photo.labels, labels)]
            yield Trial(photo.candidates, matcher.match(photo.candidates, photo.side), wanted)
        for photo in [others[index] for index in rng.integers(len(others), size=3)]:
            yield Trial(photo.candidates, matcher.match(photo.candidates, photo.side), np.zeros((0, 4)))


def are_hits(boxes: np.ndarray, wanted: np.ndarray, *, once: bool) -> np.ndarray:
    fits = overlaps(boxes, wanted)
    is_hit = fits.max(1, initial=0) >= 0.5
    for row in np.flatnonzero(is_hit & once):
        is_hit[row] = fits[row].max() >= 0.5
        fits[:, fits[row].argmax()] *= ~is_hit[row]
    return is_hit


def fit(sets: dict[str, Collection]) -> Weights:
    """Each set counts alike, however many things it has."""
    rng, weighted = np.random.default_rng(0), []
    for name, own in sets.items():
        others = [photo for other in sets if other != name for photo in sets[other].photos]
        drawn = list(trials(own, others, rng))
        weighted += [(trial, 1000 / sum(len(one.wanted) for one in drawn)) for trial in drawn]

    def regress(rows: list[tuple[np.ndarray, np.ndarray, float]]) -> tuple[float, ...]:
        evidence, hits, weights = zip(*rows, strict=True)
        regression = LogisticRegression(C=10, fit_intercept=False, solver="newton-cholesky")
        regression.fit(np.vstack(evidence), np.hstack(hits), np.repeat(weights, [len(own) for own in hits]))
        return tuple(regression.coef_[0].round(2).tolist())

    own = regress(
        [(own_evidence(*t[:2]), are_hits(t.candidates.boxes, t.wanted, once=False), weight) for t, weight in weighted]
    )
    joint = []
    for (candidates, matches, wanted), weight in weighted:
        rows, evidence = joint_evidence(candidates, matches, own_evidence(candidates, matches) @ own)
        joint.append((evidence, are_hits(candidates.boxes[rows], wanted, once=True), weight))
    return Weights(own, regress(joint))


MODEL = Model.load()

if __name__ == "__main__":
    print(fit(collections()))
