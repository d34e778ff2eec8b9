"""Measure a model's default calibration on labelled pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lookalike.arrays import Vectors
from lookalike.errors import InputError
from lookalike.recognition.calibration import Defaults, WrongLevels, fit_logistic
from lookalike.recognition.heads import Examples, Head
from lookalike.recognition.pairs import pair_levels
from lookalike.recognition.recognizer import Recognizer

# In standard units these suit any model roughly, so a fit on few pictures starts from them.
_USUAL_CONFIDENCE_WEIGHTS = (-0.8, 0.8)
_USUAL_PAIR_WEIGHTS = (-1.5, 1.3)
_GALLERIES = 24
_MOST_LABELS = 40
_MOST_QUERIES = 100
_MOST_PAIRED = 400


def measure_defaults(head: Head, sets: Sequence[Examples]) -> Defaults:
    """Rehearse small galleries, with a quarter of their labels left unknown, on each set of labelled vectors."""
    if any(len(examples.counts) < 2 for examples in sets):
        raise InputError("A default calibration needs pictures of at least 2 labels.")
    rng = np.random.default_rng(0)
    pairs = [pair_levels(head, examples.sample(_MOST_PAIRED)) for examples in sets]
    different = [levels[~is_same] for levels, is_same in pairs]
    pair_spread = max(float(np.mean([levels.std() for levels in different])), 1e-3)
    defaults = Defaults(
        pair_mean=float(np.mean([levels.mean() for levels in different])),
        pair_spread=pair_spread,
        wrong_spread=pair_spread,
        confidence_weights=(*_USUAL_CONFIDENCE_WEIGHTS, 0.0),
        pair_weights=_fit_pair_weights(pairs, pair_spread, rng),
    )
    trials = [trial for examples in sets for trial in _trials(examples, rng)]
    spreads = []
    for gallery, queries, truth in trials:
        if (is_unknown := ~np.isin(truth, gallery.names)).sum() > 4:
            spreads.append(head.unbounded(head.fit(gallery).scores(queries[is_unknown]).max(1)).std())
    if spreads:
        defaults = replace(defaults, wrong_spread=max(float(np.mean(spreads)), 1e-3))
    standings: list[np.ndarray] = [np.empty(0)]
    outcomes: list[np.ndarray] = [np.empty(0, bool)]
    for gallery, queries, truth in trials:
        recognizer = Recognizer(head, defaults, gallery)
        scores = recognizer.scorer.scores(queries)
        standings.append(recognizer.calibration.standing(head.unbounded(scores.max(1))))
        outcomes.append(gallery.names[scores.argmax(1)] == truth)
    # The penalty for near ties is left to `calibrate`: fitted here, it blurs the line between known and unknown.
    weights = _fit_line(standings, outcomes, _USUAL_CONFIDENCE_WEIGHTS)
    return replace(defaults, confidence_weights=[*weights, 0.0])


def _fit_pair_weights(
    pairs: list[tuple[np.ndarray, np.ndarray]], spread: float, rng: np.random.Generator
) -> list[float]:
    standings, outcomes = [], []
    for levels, is_same in pairs:
        wrong = WrongLevels.estimate(levels[~is_same], 20, spread, "gallery")
        count = min(int(is_same.sum()), 500)
        for outcome in (True, False):
            standings.append(wrong.standardised(rng.choice(levels[is_same == outcome], count)))
            outcomes.append(np.full(count, outcome))
    return _fit_line(standings, outcomes, _USUAL_PAIR_WEIGHTS)


def _fit_line(standings: list[np.ndarray], outcomes: list[np.ndarray], prior: Sequence[float]) -> list[float]:
    standing = np.hstack(standings)
    return fit_logistic(np.stack([np.ones_like(standing), standing], 1), np.hstack(outcomes), prior)


def _trials(examples: Examples, rng: np.random.Generator) -> Iterator[tuple[Examples, Vectors, np.ndarray]]:
    """Yield a gallery, its queries and their true labels."""
    for _ in range(_GALLERIES):
        labels = rng.permutation(len(examples.counts))[: rng.integers(6, _MOST_LABELS)]
        enrolled = labels[: max(2, round(0.75 * len(labels)))]
        shots = np.maximum(1, np.minimum(rng.choice([1, 1, 3, 5]), examples.counts - 1))
        shuffled_ranks = np.hstack([rng.permutation(count) for count in examples.counts])
        is_example = np.isin(examples.labels, enrolled) & (shuffled_ranks < shots[examples.labels])
        queries = rng.permutation(np.flatnonzero(np.isin(examples.labels, labels) & ~is_example))[:_MOST_QUERIES]
        if len(queries):
            yield examples.where(is_example), examples.vectors[queries], examples.names[examples.labels[queries]]
