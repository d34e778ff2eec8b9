"""Seeded galleries as users start them: few labels, few examples, often from one sitting or from another camera."""

from typing import NamedTuple

import numpy as np

from lookalike.core.arrays import Vectors, unit
from lookalike.tasks.recognition.heads import Examples

Embedded = dict[str, Vectors]  # by label

# Each domain's (examples, queries) sets. A domain is what is left out whole when the judge is tested.
DOMAINS = {
    "steel": [("steel", "steel")],
    "faces": [("faces", "faces")],
    "blood": [("blood", "blood"), ("blood", "blood"), ("cells", "cells")],
    "grocery": [("shop", "shop"), ("earlier", "shop"), ("earlier", "shop"), ("shop", "earlier"), ("catalogue", "shop")],
    "objects": [("objects", "objects")],
    "packets": [("snacks", "snacks"), ("snacks", "snacks"), ("drawn", "drawn")],
    "writing": [("characters", "characters"), ("digits", "digits"), ("signatures", "signatures")],
    "hard": [("tiles", "tiles"), ("cards", "cards")],
    "assorted": [("assorted", "assorted")],
}
# A shop's goods fall into families of look-alikes. Labels of these sets, which no board scores, imitate that.
UNRELATED = ("snacks", "cards", "tiles", "drawn", "characters", "digits")
_LABELS = (1, 1, 2, 2, 3, 3, 5, 8, 12, 12, 20, 40)
_SHOTS = (1, 1, 1, 2, 3, 4, 5, 8)
_PILES = (10, 20, 40, 40, 80, 200)
_QUERIES = 32


class Draw(NamedTuple):
    examples: Examples
    pile: Vectors
    queries: Vectors
    truth: np.ndarray
    """Each query's label, which may not be enrolled."""
    source: str
    """The queries' set."""


def draw(sets: dict[str, Embedded], pairs: list[tuple[str, str]], rng: np.random.Generator, mixes: bool = True) -> Draw:
    """One gallery from one of these (examples, queries) sets, with its queries and a pile.

    Some `mixes` in things of other sets.
    """
    chosen = pairs[rng.integers(len(pairs))]
    is_assorted = chosen[0] == "assorted"
    others = [name for name in UNRELATED if name in sets and name not in chosen]
    taught, asked = [_assorted(sets, rng)] * 2 if is_assorted else (sets[name] for name in chosen)
    names = [str(name) for name in rng.permutation(list(asked))]
    enrolled = names[: rng.choice([count for count in _LABELS if count < len(names) - 1] + [len(names) // 2])]
    shots, is_uneven, is_one_sitting = rng.choice(_SHOTS), rng.random() < 0.25, rng.random() < 0.3
    examples, left = {}, dict(asked)
    for name in enrolled:
        vectors = rng.permutation(taught[name])
        if is_one_sitting:
            vectors = vectors[np.argsort(-unit(vectors) @ vectors[0])]
        count = min(rng.choice(_SHOTS) if is_uneven else shots, len(vectors) - 2 * (taught is asked))
        examples[name] = vectors[: max(1, count)]
        if taught is asked:
            left[name] = vectors[len(examples[name]) :]
    other = sets["signatures" if is_assorted else others[rng.integers(len(others))]]
    unrelated = {f"other {name}": other[name] for name in rng.permutation(list(other))}
    if mixes and taught is asked and rng.random() < 0.15:
        examples = _through_another_camera(examples, np.vstack(list(unrelated.values())), rng)
    if mixes and rng.random() < 0.12:
        examples |= {name: vectors[:shots] for name, vectors in list(unrelated.items())[: rng.integers(1, 6)]}
    if mixes and rng.random() < 0.15:
        left |= dict(list(unrelated.items())[6:9])
    rest = [(name, vector) for name, vectors in left.items() for vector in vectors]
    rest = [rest[row] for row in rng.permutation(len(rest))]
    known, unknown = ([query for query in rest if (query[0] in examples) == side] for side in (True, False))
    share = rng.uniform(0.1, 0.5) if len(enrolled) < 4 else rng.uniform(0.2, 0.6)
    count = max(1, min(round(share * _QUERIES), len(known) * 2 // 3))
    queries, rest = known[:count] + unknown[: _QUERIES - count], [known[count:], unknown[_QUERIES - count :]]
    labels = [name for name, vectors in examples.items() for _ in vectors]
    return Draw(
        Examples.group(np.vstack(list(examples.values())), labels),
        _pile(*rest, queries, rng),
        np.array([vector for _, vector in queries]),
        np.array([name for name, _ in queries], object),
        chosen[1],
    )


def _assorted(sets: dict[str, Embedded], rng: np.random.Generator) -> Embedded:
    return {
        f"{name} {label}": sets[name][label][:10]
        for name in UNRELATED
        for label in rng.permutation(list(sets[name]))[: rng.integers(3, 12)]
    }


def _pile(known: list, unknown: list, queries: list, rng: np.random.Generator) -> Vectors:
    """Mixed as they come, or mostly of enrolled things, or the queries themselves as `adapt` has it."""
    size, style = rng.choice(_PILES), rng.random()
    rows = known + unknown
    if style < 0.3:
        rows = known + unknown[: round(len(known) * rng.uniform(0, 2))]
    rows = [rows[row] for row in rng.permutation(len(rows))[:size]]
    if style > 0.85 or len(rows) < min(_PILES):
        rows = queries + rows[: max(0, size - len(queries))]
    return np.array([vector for _, vector in rows])


def _through_another_camera(examples: Embedded, other: Vectors, rng: np.random.Generator) -> Embedded:
    """A milder change than those of cameras.py, for any number of examples: another domain's vectors are blended in."""
    strength, centre = rng.uniform(0.3, 0.9), other.mean(0)
    length = np.linalg.norm(other, axis=1).mean()
    return {
        name: length * unit(vectors + strength * (centre + 0.5 * (other[rng.integers(len(other))] - centre)))
        for name, vectors in examples.items()
    }
