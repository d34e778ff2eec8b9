"""The models that the experiments train. The budgets are those behind docs/reproduction.md, on one core."""

from dataclasses import dataclass
from typing import Any, Literal

TrainingSet = Literal["background", "minimal 1", "minimal 2", "half of grocery"]


@dataclass(frozen=True)
class Recipe:
    data: TrainingSet
    budget: float
    options: dict[str, Any]
    unit: Literal["minutes", "epochs"] = "minutes"


def _background(minutes: float, **options: Any) -> Recipe:
    return Recipe("background", minutes, options)


def _published(epochs: float, **options: Any) -> Recipe:
    return Recipe("background", epochs, {"as_published": True, **options}, "epochs")


def _variant(**change: Any) -> Recipe:
    """One change to a short Siamese run. A single view keeps the measuring as cheap as the training."""
    return _background(0.7, **{"method": "siamese", "optimiser": "adam", "views": 1} | change)


# Five alphabets leave none to spare for validation, and are learnt by heart without stronger distortions.
_MINIMAL = {"method": "prototypical", "validation": 0, "size": 48, "augment": 1.3, "restyle": 1.0}

RECIPES = {
    "handwriting": _background(
        22, method="prototypical", encoder="deep", size=48, augment=1.2, restyle=0.6, validation=0.06, patience=0
    ),
    "siamese": _background(3, method="siamese"),
    "siamese-koch": _background(12, method="siamese", encoder="koch"),
    "prototypical": _background(3, method="prototypical"),
    "contrastive": _background(1.5, method="contrastive"),
    "triplet": _background(1.5, method="triplet"),
    "matching": _background(1.5, method="matching"),
    "relation": _background(5, method="relation"),
    # A batch has ways × (shots + queries) pictures: 128 pairs, 64 pairs, and a 20-way episode.
    "koch-published": _published(1, method="siamese", ways=128, queries=1),
    "conv4-published": _published(20, method="siamese", encoder="conv4", ways=64, queries=1),
    "matching-published": _published(15, method="matching", full_context=True, ways=20, queries=1, turns=4, augment=0),
    "minimal-1": Recipe("minimal 1", 4, _MINIMAL),
    "minimal-2": Recipe("minimal 2", 4, _MINIMAL),
    "base": _variant(),
    "l2-distance": _variant(distance="l2"),
    "contrastive-loss": _variant(method="contrastive"),
    "triplet-loss": _variant(method="triplet"),
    "unshared": _variant(unshared=True),
    "no-augmentation": _variant(augment=0, turns=1),
    "sgd": _variant(optimiser="sgd"),
    "muon": _variant(optimiser="muon"),
    # The control: the same encoder, at a rate that leaves it as it was.
    "grocery-untrained": Recipe("half of grocery", 0.01, {"method": "prototypical", "learning_rate": 1e-12}),
    "grocery": Recipe("half of grocery", 3, {"method": "prototypical"}),
}
