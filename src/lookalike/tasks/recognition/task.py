"""`fit` and `predict`. Export traces `predict`, so it and all that it calls keep to the NumPy of export/tensors.py."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Scores, Vectors, best_first
from lookalike.core.calibration import DEFAULT_RATE
from lookalike.core.examples import Examples
from lookalike.core.folds import held_out
from lookalike.tasks.recognition.calibration import PLAUSIBLE_RATE, Calibration, LabelsAre, score_of
from lookalike.tasks.recognition.evidence import Backgrounds, log_odds
from lookalike.tasks.recognition.ranking import Labels, Metric, label_scores
from lookalike.tasks.recognition.rule import Rule

FEWEST_PICTURES = 10
"""Of the unlabelled or the known ones, to be of any use."""
_FEWEST_PROBED, _MOST_PROBED = 24, 600  # labels. The evidence allows for fewer by itself
_EXAMPLE_PRIOR, _KNOWN_PRIOR = 40, 20  # so many labels' probes count as much as the profile
_FOLDS = 4
_AT_ONCE = 256


@dataclass(frozen=True)
class State:
    metric: Metric
    labels: Labels
    backgrounds: Backgrounds
    calibration: Calibration


Matches: TypeAlias = tuple[NDArray[Any], Scores]
"""Each query's best label, by name, and its log-odds."""
Matcher: TypeAlias = Callable[[State, Vectors, NDArray[Any] | None], Matches]
"""The last argument names a label to pass over for each query."""


@dataclass(frozen=True)
class CalibrationSet:
    """What the user has said besides the examples: real pictures that show what the camera will bring."""

    known: Examples | None = None
    forged: Examples | None = None
    unknown: Vectors = field(default_factory=lambda: np.empty((0, 0), np.float32))
    unlabelled: Vectors = field(default_factory=lambda: np.empty((0, 0), np.float32))
    labels_are: LabelsAre | None = None
    is_taught_since: Callable[[NDArray[Any]], NDArray[np.bool_]] = lambda labels: np.zeros(len(labels), bool)
    """Takes a label for each unknown picture, and says whether it is newer than the picture."""


class Decisions(NamedTuple):
    """One row a query."""

    labels: Indices
    """`[Q, top]`, best first."""
    scores: Scores
    """`[Q, top]`: the first from its log-odds, and the others as far behind it as the ranking puts them."""
    log_odds: Scores
    confidence: Scores
    """That the first label is right."""
    accepted: NDArray[np.bool_]
    plausible: NDArray[np.bool_]
    """Whether a much laxer rate would accept it."""


def fit(
    rule: Rule,
    examples: Examples,
    names: Vectors | None = None,
    given: CalibrationSet | None = None,
    matcher: Matcher | None = None,
) -> State:
    """Learn from examples.

    Args:
        rule: The model's.
        examples: All of a gallery, or a sample of a large one.
        names: `[L, D]`, from `Model.embed_names`.
        given: Real pictures to calibrate on.
        matcher: For a sample: it matches against the whole gallery.
    """
    given, metric = given or CalibrationSet(), Metric.fit(rule, examples)
    backgrounds = Backgrounds.none(examples.vectors.shape[1])
    if len(given.unlabelled) >= FEWEST_PICTURES:
        backgrounds = backgrounds.plus(given.unlabelled)
    # With more labels, the gallery itself shows how alike they are.
    offset = rule.profile.labels_are.get(given.labels_are or "", 0) / len(examples.counts)
    state = State(metric, Labels.fit(rule, metric, examples, names), backgrounds, Calibration(offset))
    match = partial(matcher or partial(best_matches, rule, examples.names), state)
    left_out = partial(left_out_probes, rule, state, examples, names, matcher)
    return replace(state, calibration=_calibrated(rule, state.calibration, examples, given, match, left_out))


def predict(
    rule: Rule, state: State, queries: Vectors, *, top: int = 3, rate: float | None = DEFAULT_RATE
) -> Decisions:
    """Rank the labels for each query `[Q, D]`, and decide on the best. A `rate` of None says that one is right."""
    scores, calibration = label_scores(rule, state.metric, state.labels, queries), state.calibration
    order, logits = best_first(scores, max(top, 2)), rule.logits(scores)
    odds = claim_log_odds(rule, state, queries, scores, order[:, 0])
    behind = np.take_along_axis(logits, order[:, :1], 1) - logits
    confidence = 1 / np.exp(-behind).sum(1)  # if one of the labels is right
    shown = score_of(odds[:, None] - np.take_along_axis(behind, order[:, :top], 1))
    plausible, accepted = odds > calibration.threshold(rule.profile, PLAUSIBLE_RATE), np.ones(len(queries), bool)
    if rate is not None:
        confidence = np.minimum(confidence, calibration.confidence(odds))
        accepted = shown[:, 0] > score_of(calibration.threshold(rule.profile, rate))
    return Decisions(order[:, :top], shown, odds, confidence, accepted, plausible)


def adapted(rule: Rule, state: State, queries: Vectors) -> State:
    """Return a state that has also learned from these queries. It accepts whatever the given one accepts."""
    if len(queries) < FEWEST_PICTURES:
        return state
    # A threshold that calibration has lowered was not measured with this evidence.
    return replace(state, backgrounds=state.backgrounds.plus(queries, max(0, -state.calibration.rise(rule.profile))))


def claim_log_odds(rule: Rule, state: State, queries: Vectors, scores: Scores, claimed: Indices) -> Scores:
    """That each query is of the label claimed for it. A label whose score is `-inf` counts as not enrolled."""
    return log_odds(rule, state.labels, state.backgrounds, queries, scores, claimed)


def best_matches(
    rule: Rule, names: NDArray[Any], state: State, queries: Vectors, without: NDArray[Any] | None = None
) -> Matches:
    """With the labels' names, a `Matcher`."""
    best, odds = [np.empty(0, int)], list[Scores]([np.empty(0)])
    for rows in (slice(start, start + _AT_ONCE) for start in range(0, len(queries), _AT_ONCE)):
        scores = label_scores(rule, state.metric, state.labels, queries[rows])
        if without is not None:
            scores = np.where(without[rows, None] == names, -np.inf, scores)
        best.append(scores.argmax(1))
        odds.append(claim_log_odds(rule, state, queries[rows], scores, best[-1]))
    return names[np.hstack(best)], np.hstack(odds)


def left_out_probes(
    rule: Rule, state: State, examples: Examples, names: Vectors | None, matcher: Matcher | None = None
) -> Scores:
    """Return the log-odds of an example of each label as a stranger: the metric is fitted again without that label."""
    probes = []
    for is_out in held_out(np.arange(len(examples.counts)), _FOLDS):
        rest, asked = examples.where(~is_out[examples.labels]), np.flatnonzero(is_out)[: _MOST_PROBED // _FOLDS]
        metric = Metric.fit(rule, rest)
        refitted = replace(
            state, metric=metric, labels=Labels.fit(rule, metric, rest, None if names is None else names[~is_out])
        )
        match = matcher or partial(best_matches, rule, rest.names)
        probes.append(match(refitted, examples.vectors[examples.starts[asked]], examples.names[asked])[1])
    return np.hstack(probes)


def _calibrated(
    rule: Rule,
    usual: Calibration,
    examples: Examples,
    given: CalibrationSet,
    match: Callable[[Vectors, NDArray[Any] | None], Matches],
    left_out: Callable[[], Scores],
) -> Calibration:
    labels, unknown = match(given.unknown, None)
    is_outdated = given.is_taught_since(labels) & (unknown > usual.threshold(rule.profile, PLAUSIBLE_RATE))
    found = replace(usual, unknown=unknown[~is_outdated], outdated=int(is_outdated.sum()))
    known, count = given.known, len(examples.counts)
    if known and len(known.vectors) >= FEWEST_PICTURES and count > 1:
        # Pictures of one label score alike, so however many it has, they count as fewer than two.
        prior = _KNOWN_PRIOR * len(known.vectors) / (2 * known.counts / (known.counts + 1)).sum()
        found = replace(found, probes=match(known.vectors, known.names[known.labels])[1], probe_prior=prior)
    elif count >= _FEWEST_PROBED and rule.scale.stand_ins is None:  # a tuned model has learnt to part its examples
        found = replace(found, probes=left_out(), probe_prior=_EXAMPLE_PRIOR)
    if rule.scale.stand_ins is not None:
        found = replace(found, stand_ins=match(rule.scale.stand_ins, None)[1])
    found = replace(
        found, bias=-found.rise(rule.profile)
    )  # where strangers score higher, a match is that much less sure
    if known is None:
        return found
    labels, odds = match(known.vectors, None)
    wrong = found.unknown if len(found.unknown) else found.probes[::2]  # or it would learn that nothing is unknown
    return found.refitted(
        np.hstack([odds, wrong]), np.hstack([labels == known.names[known.labels], np.zeros(len(wrong))])
    )
