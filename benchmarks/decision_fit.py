"""Fit a `DecisionProfile` to the evidence of simulated galleries."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from domains import DOMAINS
from galleries import Observed
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit, logsumexp

from lookalike.core.calibration import DEFAULT_RATE
from lookalike.models.decisions import RATES, DecisionProfile
from lookalike.tasks.recognition.evidence import weighed

MEAN, WORST = 0.78, 3  # times the rate: what the fitted domains may let in. New ones let in a little more
_WITH_UNLABELLED = 1.1
_ROUNDS, _MANY = 4, 8


class Table:
    """The queries of many galleries. In each, the known queries together weigh as much as the unknown ones."""

    def __init__(self, galleries: Sequence[Observed], without: Collection[str] = (), by_size: bool = False) -> None:
        sizes = [len(gallery.is_known) for gallery in galleries]
        cells = [(gallery.domain, by_size and gallery.labels >= _MANY) for gallery in galleries]
        self.domains = list(dict.fromkeys(cells))
        """With `by_size`, a domain's small galleries and its large ones count as two."""
        numbers = [self.domains.index(cell) for cell in cells]
        self.domain, self.gallery = np.repeat(numbers, sizes), np.repeat(np.arange(len(sizes)), sizes)
        self.labels = np.repeat([gallery.labels for gallery in galleries], sizes)
        self.is_known, self.is_right = (
            np.hstack([getattr(g, name) for g in galleries]) for name in ("is_known", "is_right")
        )
        side = 2 * self.gallery + self.is_known
        self.weights = 1 / np.bincount(side)[side]
        self.features, self.background_features = (
            {
                name: np.hstack([getattr(g, kind).get(name, np.zeros(len(g.is_known))) for g in galleries])
                for name in dict.fromkeys(name for g in galleries for name in getattr(g, kind))
                if name not in without
            }
            for kind in ("features", "background_features")
        )

    def log_odds(self, profile: DecisionProfile, *, unlabelled: bool = False) -> np.ndarray:
        alone = weighed(self.features, profile.weights)
        more = weighed(self.features | self.background_features, profile.background_weights)
        return np.maximum(alone, more) if unlabelled else alone

    def by_domain(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        totals = np.bincount(self.domain, self.weights * among)
        return (np.bincount(self.domain, self.weights * among * values) / totals.clip(1e-9))[totals > 0]

    def threshold(self, log_odds: np.ndarray, rate: float, among: np.ndarray | bool = True) -> float:
        """The lowest at which the domains keep to `MEAN` on average, and each to `WORST`."""

        def excess(level: float) -> float:
            let_in = self.by_domain(log_odds > level, ~self.is_known & among)
            return max(let_in.mean() / MEAN, let_in.max() / WORST) - rate

        return brentq(excess, -30, 30, xtol=0.005)


def fit_profile(
    start: DecisionProfile, galleries: Sequence[Observed], without: Collection[str] = ()
) -> DecisionProfile:
    """`start` has the numbers that the evidence was gathered with. `without` names features to leave out."""
    table = Table(galleries, without, by_size=True)
    weights = _weights(table, table.features)
    log_odds = weighed(table.features, weights)
    thresholds = [round(table.threshold(log_odds, rate), 2) for rate in RATES]
    usual, is_lone = thresholds[RATES.index(DEFAULT_RATE)], table.labels == 1
    labels_are = {}
    for word, bound in (("individuals", max), ("kinds", min)):
        is_such = np.array([DOMAINS[name].labels_are == word for name, _ in table.domains])[table.domain] & is_lone
        own = (
            table.threshold(log_odds, DEFAULT_RATE / (WORST if word == "individuals" else 1), is_such)
            if is_such.any()
            else usual
        )
        labels_are[word] = round(bound(own - usual, 0), 2)
    # Unlabelled pictures add matches, and may add a tenth to what is let in.
    both = table.features | table.background_features
    more = _weights(table, both)
    added = weighed(both, more)
    shift = brentq(
        lambda by: (
            table.by_domain(np.maximum(log_odds, added + by) > usual, ~table.is_known).mean()
            - DEFAULT_RATE * MEAN * _WITH_UNLABELLED
        ),
        -30,
        30,
        xtol=0.005,
    )
    more["constant"] = round(more["constant"] + shift, 3)
    unknown = [log_odds[(table.domain == number) & ~table.is_known] for number in range(len(table.domains))]
    pairs = table.features["likeness"][table.is_right & is_lone] if "likeness" in table.features else [0]
    return replace(
        start,
        weights=weights,
        background_weights=more,
        thresholds=thresholds,
        tail=round(float(np.mean([np.diff(np.quantile(each, [0.9, 0.99])) for each in unknown]) / np.log(10)), 3),
        labels_are=labels_are,
        least_alike=round(float(np.quantile(pairs, 0.05)), 2),
        sharpness=_sharpness(galleries),
    )


def _weights(table: Table, features: dict[str, np.ndarray]) -> dict[str, float]:
    """Each round weighs up the strangers of domains that let in too many. The result is then scaled to true odds."""
    columns, boost = np.column_stack(list(features.values())), np.ones(len(table.domains))
    for _ in range(_ROUNDS):
        weights = _logistic(columns, table.is_right, table.weights * np.where(table.is_known, 1, boost[table.domain]))
        log_odds = columns @ weights
        level = np.quantile(log_odds[~table.is_known], 1 - DEFAULT_RATE)
        boost *= (1 + table.by_domain(log_odds > level, ~table.is_known) / DEFAULT_RATE) / 2
    bias, slope = _logistic(np.column_stack([np.ones(len(log_odds)), log_odds]), table.is_right, table.weights)
    return {
        name: round(float(slope * weight + bias * (name == "constant")), 3)
        for name, weight in zip(features, weights.tolist(), strict=True)
    }


def _logistic(columns: np.ndarray, is_true: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By Newton's method, with a slight ridge."""
    fitted, weights, ridge = np.zeros(columns.shape[1]), weights / weights.sum(), 1e-5
    for _ in range(7):
        chances = expit(columns @ fitted)
        curvature = (columns.T * weights * chances * (1 - chances)) @ columns + ridge * np.eye(len(fitted))
        fitted -= np.linalg.solve(curvature, columns.T @ (weights * (chances - is_true)) + ridge * fitted)
    return fitted


def closed_confidences(galleries: Sequence[Observed]) -> tuple[np.ndarray, np.ndarray]:
    """For known queries in galleries of several labels: `behind`, padded to one width, and whether each is right."""
    several = [gallery for gallery in galleries if gallery.labels > 1]
    width = max(gallery.labels for gallery in several)
    behind = [np.pad(g.behind[g.is_known], [(0, 0), (0, width - g.labels)], constant_values=1e3) for g in several]
    return np.vstack(behind), np.hstack([gallery.is_right[gallery.is_known] for gallery in several])


def _sharpness(galleries: Sequence[Observed]) -> float:
    behind, is_right = closed_confidences(galleries)

    def squared_error(sharpness: float) -> float:
        return float(np.mean((np.exp(-logsumexp(-sharpness * behind, axis=1)) - is_right) ** 2))

    return round(float(minimize_scalar(squared_error, bounds=(0.3, 40), options={"xatol": 0.05}).x), 2)
