"""Splits that never put one class on two sides."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.core.sampling import grouped
from lookalike.datasets.labelled import LabelledPicture
from lookalike.errors import InputError

FEWEST_CLASSES = 2
FEWEST_GROUPS_TO_HOLD_OUT = 8


@dataclass(frozen=True)
class Split:
    training: list[LabelledPicture]
    validation: list[LabelledPicture]
    test: list[LabelledPicture]


def split_classes(pictures: Sequence[LabelledPicture], *, validation: float, test: float = 0, seed: int = 0) -> Split:
    """Hold out about these fractions of the classes, and at least two classes for a fraction above zero.

    Where there are many groups (alphabets), whole groups are held out, as a new user's classes would be.
    A class with one picture cannot be asked about, so it stays in training.
    """
    counts = Counter(picture.label for picture in pictures)
    askable = [label for label, count in sorted(counts.items()) if count > 1]
    units = _by_group(askable, class_groups(pictures)) or [[label] for label in askable]
    queue = [units[index] for index in np.random.default_rng(seed).permutation(len(units))]
    side_of: dict[str, str] = {}
    for side, fraction in (("test", test), ("validation", validation)):
        wanted, taken = max(FEWEST_CLASSES, round(fraction * len(askable))) if fraction else 0, 0
        while queue and taken < wanted and (taken < FEWEST_CLASSES or taken + len(queue[-1]) / 2 <= wanted):
            unit = queue.pop()
            side_of |= dict.fromkeys(unit, side)
            taken += len(unit)
    if len(askable) - len(side_of) < FEWEST_CLASSES:
        needed = FEWEST_CLASSES * (1 + bool(validation) + bool(test))
        raise InputError(
            f"Too few classes: there are {len(counts)}, of which {len(askable)} have two or more pictures, and "
            f"{len(side_of)} would be held out. Training needs at least {needed} such classes. Add some, or hold "
            "out less (--validation 0 trains on all of them)."
        )
    sides = ("training", "validation", "test")
    return Split(*([p for p in pictures if side_of.get(p.label, "training") == side] for side in sides))


def class_groups(pictures: Sequence[LabelledPicture]) -> dict[str, str]:
    """Each label's group, or "" for all of them unless the groups are families of whole classes.

    A list's group column may instead name a batch or a specimen, which cuts across the classes.
    """
    groups = {picture.label: picture.group or "" for picture in pictures}
    if any(groups[picture.label] != (picture.group or "") for picture in pictures):
        return dict.fromkeys(groups, "")
    return groups


def _by_group(labels: list[str], groups: dict[str, str]) -> list[list[str]]:
    members = grouped((groups[label], label) for label in labels)
    lopsided = any(len(group) > len(labels) / 4 for group in members.values())
    return [] if lopsided or len(members) < FEWEST_GROUPS_TO_HOLD_OUT else list(members.values())
