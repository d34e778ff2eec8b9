"""From a match's features to its log-odds. `benchmarks/fit_judge.py` makes `weights.json`."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from lookalike.core.arrays import Scores

LabelsAre: TypeAlias = Literal["individuals", "kinds"]

WEIGHTS = Path(__file__).with_name("weights.json")
SIZES = (2, 12, 40)  # numbers of labels, and
RATES = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01)  # false-accept rates, at which thresholds are tabled


@dataclass(frozen=True)
class Judge:
    """A match must pass each of a few linear tests: its log-odds are their soft minimum."""

    tests: Scores
    """`[tests, features]`."""
    thresholds: dict[str, Scores]
    """`[SIZES, RATES]`, for "individuals", for "kinds" and for "any" labels."""
    tail: float
    """Within one gallery, the rise in the threshold that divides the false accepts by e."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Judge":
        tables = {name: np.array(table) for name, table in fields["thresholds"].items()}
        return cls(np.array(list(fields["tests"].values())).T, tables, fields["tail"])

    def log_odds(self, features: Scores) -> Scores:
        return -np.logaddexp.reduce(-features @ self.tests.T, axis=1)

    def threshold(self, rate: float, labels: int, labels_are: LabelsAre | None = None) -> float:
        """Return the log-odds that this share of unknown pictures exceeds, in a usual gallery of this many labels."""
        table, place = self.thresholds[labels_are or "any"], np.interp(np.log(labels), np.log(SIZES), range(len(SIZES)))
        by_rate = np.maximum(1 - np.abs(np.arange(len(SIZES)) - place), 0) @ table
        odds_against, tabled = np.log(1 / rate - 1), np.log(1 / np.array(RATES) - 1)
        beyond = odds_against - min(max(odds_against, tabled[0]), tabled[-1])
        return float(np.interp(odds_against, tabled, by_rate) + self.tail * beyond)


def judge_name(is_fitted: bool, has_pile: bool) -> str:
    """A fitted head's model serves any domain. A fixed head's was trained for one, and knows its scale."""
    return f"{'fitted' if is_fitted else 'fixed'} head, {'with a pile' if has_pile else 'alone'}"


@functools.cache
def shipped_judge(is_fitted: bool, has_pile: bool) -> Judge:
    return Judge.from_json(json.loads(WEIGHTS.read_bytes())[judge_name(is_fitted, has_pile)])
