"""The models that the experiments train. The budgets are those behind docs/reproduction.md, on one core."""

# ruff: noqa: C408 (the recipes read as calls of `train`)

from typing import Any

# One change to a short Siamese run. A single view keeps the measuring as cheap as the training.
_BASE = {"minutes": 0.7, "method": "siamese", "optimiser": "adam", "views": 1}
VARIANTS: dict[str, dict[str, Any]] = {
    "base": {},
    "l2-distance": {"distance": "l2"},
    "contrastive-loss": {"method": "contrastive"},
    "triplet-loss": {"method": "triplet"},
    "unshared": {"unshared": True},
    "no-augmentation": {"augment": 0, "turns": 1},
    "sgd": {"optimiser": "sgd"},
    "muon": {"optimiser": "muon"},
}
# Five alphabets leave none to spare for validation, and are learnt by heart without stronger distortions.
_MINIMAL = {"minutes": 4, "validation": 0, "size": 48, "augment": 1.3, "restyle": 1.0}
# A batch has ways × (shots + queries) pictures: below, 128 pairs, 64 pairs, and a 20-way episode.
_PUBLISHED = {"as_published": True, "queries": 1}

RECIPES: dict[str, dict[str, Any]] = {
    "handwriting": dict(minutes=22, encoder="deep", size=48, augment=1.2, restyle=0.6, validation=0.06, patience=0),
    "siamese": dict(minutes=3, method="siamese"),
    "siamese-koch": dict(minutes=12, method="siamese", encoder="koch"),
    "prototypical": dict(minutes=3),
    "contrastive": dict(minutes=1.5, method="contrastive"),
    "triplet": dict(minutes=1.5, method="triplet"),
    "matching": dict(minutes=1.5, method="matching"),
    "relation": dict(minutes=5, method="relation"),
    "koch-published": dict(_PUBLISHED, epochs=1, method="siamese", ways=128),
    "conv4-published": dict(_PUBLISHED, epochs=20, method="siamese", encoder="conv4", ways=64),
    "matching-published": dict(
        _PUBLISHED, epochs=15, method="matching", full_context=True, ways=20, turns=4, augment=0
    ),
    "minimal-1": _MINIMAL,
    "minimal-2": _MINIMAL,
    **{name: _BASE | change for name, change in VARIANTS.items()},
    "grocery-untrained": dict(minutes=0.01, learning_rate=1e-12),  # the control: a rate that leaves it as it was
    "grocery": dict(minutes=3),
}
"""Each is the options of `train`. They train on Omniglot's background set, unless `TRAINED_ON` says otherwise."""
TRAINED_ON = {"minimal-1": "minimal 1", "minimal-2": "minimal 2"} | dict.fromkeys(
    ("grocery", "grocery-untrained"), "half of grocery"
)
