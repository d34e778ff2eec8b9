"""The numbers by which recognition decides. `benchmarks/decision.py` fits them, and writes `decisions.json`."""

import json
from dataclasses import dataclass
from pathlib import Path

FILE = Path(__file__).with_name("decisions.json")
RATES = (0.5, 0.25, 0.1, 0.05, 0.02, 0.01)


@dataclass(frozen=True)
class DecisionProfile:
    """Likeness is in standard units: by the model's `ScoreScale`, two different things are 0, give or take 1."""

    weights: dict[str, float]
    """Of a logistic regression on `tasks/recognition/evidence.py`, for whether the best label is right."""
    background_weights: dict[str, float]
    """Of a second one, which also has evidence from unlabelled pictures."""
    thresholds: list[float]
    """The log-odds that hold each of `RATES`."""
    tail: float
    """The rise in the threshold that divides the false accepts by e."""
    labels_are: dict[str, float]
    """What "individuals" and "kinds" add to the threshold of a gallery of one label."""
    unrelated: float
    """The usual likeness of pictures from two domains."""
    least_alike: float
    """The likeness that 19 in 20 pairs of one label reach."""
    sharpness: float
    """Multiplies the labels' scores before a softmax."""
    shrinkage: float = 0.2
    """The metric's ridge, as a share of one example's squared distance from its label's mean."""
    between: float = 0.05
    """The weight of differences between labels in the metric: the strongest are mostly lighting and background."""
    name_weight: float = 7.0
    """Of a query's cosine to a label's name, beside that to its one example. It falls with the root of their number."""


_FITTED = {name: DecisionProfile(**fields) for name, fields in json.loads(FILE.read_bytes()).items()}
JOINED = _FITTED["joined"]
"""For DINOv2 joined with SigLIP 2."""
GENERAL = _FITTED["general"]
"""For any other model that serves every domain."""
SPECIALISED = _FITTED["specialised"]
"""For a model of one domain, such as faces or handwriting, whose scale therefore holds in every gallery."""
