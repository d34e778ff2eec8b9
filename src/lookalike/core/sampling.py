"""Grouping items, and choosing some of too many."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices

Key = TypeVar("Key")
Item = TypeVar("Item")


def grouped(pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def evenly_spaced(items: Sequence[Item], most: int) -> list[Item]:
    count = min(most, len(items))
    return [items[place * len(items) // count] for place in range(count)]


def evenly_by_label(pairs: Iterable[tuple[str, Item]], most: int, fewest: int = 1) -> list[tuple[str, Item]]:
    """At most `most`, sorted by label. The largest labels give way first, and whole labels once each has `fewest`."""
    members, chosen = grouped(pairs), list[tuple[str, Item]]()
    labels = sorted(evenly_spaced(list(members), most // fewest), key=lambda label: len(members[label]))
    for done, label in enumerate(labels):
        share = (most - len(chosen)) // (len(labels) - done)
        chosen += [(label, item) for item in evenly_spaced(members[label], share)]
    return sorted(chosen, key=lambda pair: pair[0])


def at_most(count: int, values: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """A random choice, in the order given."""
    return values if len(values) <= count else values[np.sort(rng.choice(len(values), count, replace=False))]


def ranks_within(keys: Indices) -> Indices:
    """For each position, how many earlier ones have its key."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty(len(keys), int)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks
