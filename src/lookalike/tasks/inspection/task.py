"""Fit a state to good parts and taught defects, and score a part against it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Scores, Vectors
from lookalike.core.folds import held_out
from lookalike.models.profile import PatchProfile
from lookalike.tasks.inspection import kinds
from lookalike.tasks.inspection.bank import Bank
from lookalike.tasks.inspection.comparison import Comparison, compare
from lookalike.tasks.inspection.parts import Grid, Map, Part, Scale
from lookalike.tasks.inspection.regions import Anomaly, enlarged, regions, without_specks

Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""A `map`, perhaps over several threads."""

TOP = 7  # a part's score is the mean of so many of its highest patches: 1% of an overview
FORGIVEN = 0.45  # the power of its typical distance by which a part that differs a little everywhere is divided
_MOST_FORGIVEN = 1.35  # times the good parts' typical distance. A part beyond that is another thing
_CHANCE, _LONE_CHANCE = 0.1, 0.45  # with one good picture, nothing shows how like a taught defect sound patches are
_FOLDS = 8
_TURNED_GAIN = 0.85  # turned views must bring other good parts' distances down to this share
_GROWTH = 0.07  # the power by which the highest distance grows with the patches asked, and falls with the pictures held


class Taught(NamedTuple):
    kind: int
    part: Part
    box: Sequence[float] | None
    """From 0 to 1. None takes the part's strongest defect."""


@dataclass(frozen=True)
class Examples:
    good: Sequence[Part]
    turned: Sequence[tuple[int, Grid]] = ()
    """Overviews of good pictures at other angles, each with its picture's number."""
    defects: Sequence[Taught] = ()


@dataclass(frozen=True, eq=False)
class ScaleState:
    bank: Bank
    signatures: Vectors
    """`[T, 2 * width]`: a few for each taught defect."""
    kinds: Indices
    chance: float
    """The likeness to a taught defect that counts for nothing."""
    place_weight: float
    typical: tuple[float, ...]
    """The range of a part's typical distance within which it is forgiven."""
    level: float
    """The distance that scores 1."""


@dataclass(frozen=True, eq=False)
class State:
    profile: PatchProfile
    scales: tuple[ScaleState, ...]
    """The overview, and then the detail if any good picture has it."""
    held_out: Scores
    """Each good picture's score against the others. Empty if there is only one."""
    held_out_boxes: Scores
    """`[pictures, 4]`, from 0 to 1: where each differs most."""


class Found(NamedTuple):
    region: Anomaly
    kind: int | None
    """The likeliest, if any is taught."""
    is_certain: bool


class Prediction(NamedTuple):
    scores: Map
    """On the finest scale's grid. The highest is the part's score."""
    nearest: int
    """The number of the most similar good picture."""
    defects: list[Found]
    """The regions above the threshold, strongest first."""


def fit(examples: Examples, profile: PatchProfile, spread: Spread = map) -> State:
    """Return the state for at least one good part."""
    scales, maps = zip(
        *(_fit_scale(examples, n, profile, spread) for n in range(max(map(len, examples.good)))), strict=True
    )
    worst = [max((each[number] for each in maps if number in each), key=np.max) for number in sorted(maps[0])]
    boxes = [regions(scores, -1, most=1)[0].outline((1000, 1000))[0] for scores in worst]
    return State(profile, scales, np.array([scores.max() for scores in worst]), np.reshape(boxes, (-1, 4)) / 1000)


def predict(state: State, part: Part, threshold: float) -> Prediction:
    """Score a part, and name the regions above a threshold."""
    comparisons, layers = [], []
    finest = part[: len(state.scales)][-1].ignored
    for number, (fitted, scale) in enumerate(zip(state.scales, part, strict=False)):
        comparisons.append(_compare(fitted, scale, state.profile, whole=not number))
        own = _scores(fitted, comparisons[-1], scale)
        layers.append(_peaking_at(own.max(), enlarged(own, finest.shape[::-1]) * ~finest))
    scores, defects = np.max(layers, axis=0), []
    for region in regions(scores, threshold):
        clearest = int(np.argmax([layer[region.window][region.weights >= 0].max() for layer in layers]))
        fitted, comparison = state.scales[clearest if len(state.scales[clearest].kinds) else 0], comparisons[clearest]
        found = kinds.signature(comparison, region.cells(comparison.distances.shape))
        defects.append(Found(region, *kinds.likeliest(found, fitted.signatures, fitted.kinds, state.profile)))
    return Prediction(scores, comparisons[0].nearest, defects)


def lie_at_any_angle(first: Grid, turned: Sequence[Grid], others: Sequence[Grid], profile: PatchProfile) -> bool:
    """Whether other good parts are explained much better by turned views of the first than by the first alone."""
    bank = Bank.fit([first, *turned], [0] + [1] * len(turned), profile)
    matches = [(bank.search(grid), bank.search(grid, excluded=1)) for grid in others]
    are_turned = [best.view and _top(best.distances) < _TURNED_GAIN * _top(own.distances) for best, own in matches]
    return bool(np.mean(are_turned) > 1 / 3)


def _fit_scale(
    examples: Examples, number: int, profile: PatchProfile, spread: Spread
) -> tuple[ScaleState, dict[int, Map]]:
    """Also returns the map of each good picture, held out."""
    good, whole = {owner: part[number] for owner, part in enumerate(examples.good) if len(part) > number}, not number
    views = [(owner, scale.grid) for owner, scale in good.items()] + (list(examples.turned) if whole else [])
    owners, grids = zip(*views, strict=True)
    bank, size = Bank.fit(grids, owners, profile), np.mean([scale.ignored.size for scale in good.values()])
    lone_level = profile.lone_level * (size / profile.patches) ** _GROWTH
    none = np.empty((0, 2 * len(bank.centre)), np.float32), np.empty(0, int)
    fitted = ScaleState(bank, *none, _LONE_CHANCE, profile.place_weight, profile.lone_typical, lone_level)

    if taught := [defect for defect in examples.defects if len(defect.part) > number]:
        compared = spread(lambda defect: _compare(fitted, defect.part[number], profile, whole=whole), taught)
        rows = [kinds.taught_signatures(c, defect.box, profile) for c, defect in zip(compared, taught, strict=True)]
        numbers = np.repeat([defect.kind for defect in taught], list(map(len, rows)))
        fitted = replace(fitted, signatures=np.vstack(rows), kinds=numbers)
    if len(good) == 1:
        return fitted, {}

    fitted = replace(fitted, chance=_CHANCE)

    def compare_fold(left_out: NDArray[np.bool_]) -> dict[int, Comparison]:
        others = replace(fitted, bank=bank.without(left_out, profile.shrinkage))
        unneeded = np.empty(0, np.float16)  # the signatures, which would double the memory
        return {
            owner: replace(_compare(others, good[owner], profile, whole, owner), signatures=unneeded)
            for owner in np.unique(bank.owners[left_out]).tolist()
        }

    comparisons = {
        owner: c for fold in spread(compare_fold, held_out(bank.owners, _FOLDS)) for owner, c in fold.items()
    }
    fitted = _calibrated(fitted, comparisons, good, profile)
    return fitted, {owner: _scores(fitted, comparison, good[owner]) for owner, comparison in comparisons.items()}


def _calibrated(
    fitted: ScaleState, comparisons: dict[int, Comparison], good: dict[int, Scale], profile: PatchProfile
) -> ScaleState:
    """Set the weights so that a typical held-out picture scores 1."""
    anywhere, in_place, typical = np.array(
        [(_top(c.anywhere), _top(c.in_place), c.typical) for c in comparisons.values()]
    ).T
    least_level = profile.least_level * len(good) ** -_GROWTH * np.median([c.raised for c in comparisons.values()])
    # Where things may lie anywhere, their places must not raise the scores of good parts.
    place_weight = 0.9 * max(np.median(anywhere), least_level) / (np.quantile(in_place, 0.75) + 1e-9)
    usual = max(float(np.quantile(typical, 0.75)), profile.least_level * len(good) ** -_GROWTH / math.e)
    fitted = replace(
        fitted,
        place_weight=float(min(profile.place_weight, place_weight)),
        typical=(usual, _MOST_FORGIVEN * usual),
        level=1.0,
    )
    level = np.median([_scores(fitted, comparison, good[owner]).max() for owner, comparison in comparisons.items()])
    return replace(fitted, level=float(max(level, least_level)))


def _compare(fitted: ScaleState, scale: Scale, profile: PatchProfile, whole: bool, excluded: int = -1) -> Comparison:
    return compare(fitted.bank, fitted.signatures, fitted.chance, scale, profile, whole=whole, excluded=excluded)


def _scores(fitted: ScaleState, comparison: Comparison, scale: Scale) -> Map:
    """One scale's map, whose highest value is its score."""
    distances = np.maximum(comparison.anywhere, np.float32(fitted.place_weight) * comparison.in_place)
    distances = without_specks(distances, scale.smallest)
    low, high = fitted.typical
    forgiveness = (min(max(comparison.typical, low), high) / low) ** FORGIVEN
    scores = distances / np.float32(fitted.level * forgiveness)
    return _peaking_at(_top(scores), scores)


def _top(distances: Map) -> float:
    return float(np.sort(distances, axis=None)[-TOP:].mean())


def _peaking_at(peak: float, scores: Map) -> Map:
    """Stretch the highest few scores, so that the map's maximum is `peak`. The others stay as they are."""
    knee = np.minimum(scores, min(np.sort(scores, axis=None)[-TOP:][0], np.float32(peak)))
    return knee + (scores - knee) * np.float32((peak - knee.max()) / (scores.max() - knee.max() + 1e-12))
