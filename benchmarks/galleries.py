"""Seeded galleries as users start them, and the evidence that each query gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from domains import Embedded

from lookalike.core.examples import Examples
from lookalike.tasks.recognition import Rule, fit
from lookalike.tasks.recognition.evidence import Backgrounds, background_evidence, evidence
from lookalike.tasks.recognition.ranking import label_scores

_LABELS = (1, 2, 3, 1, 2, 3, 5, 8, 12, 20, 40)
_SHOTS = (1, 1, 1, 2, 3, 4, 5)
_NAMINGS = ("own",) * 10 + ("none", "codes", "wrong", "alike")
_MOST_LABELS, _KNOWN, _UNKNOWN, _FOREIGN = 30, 16, 24, 2
CODES = [f"{letter}-{1000 + 613 * number}" for number, letter in enumerate("KDRXMPTAGHLS")]


class Draw(NamedTuple):
    examples: Examples
    queries: np.ndarray
    truth: np.ndarray
    """Each query's label, which may not be enrolled."""
    unlabelled: np.ndarray
    texts: list[str] | None
    """What each label is called."""


def draw(
    sets: tuple[Embedded, Embedded],
    count: int,
    shots: Callable[[], int],
    rng: np.random.Generator,
    burst: bool = False,
    most: int = _MOST_LABELS,
) -> Draw:
    """Enrol `count` labels under their own names, and ask about all other pictures. A `burst` is of one moment."""
    (taught, asked), examples = sets, {}
    left = {str(label): rng.permutation(asked[label]) for label in rng.permutation(list(asked))[:most]}
    for label in list(left)[:count]:
        vectors = left[label] if taught is asked else rng.permutation(taught[label])
        vectors = vectors[np.argsort(-vectors @ vectors[0])] if burst else vectors
        examples[label] = vectors[: max(1, min(shots(), len(vectors) - 2 * (taught is asked)))]
        if taught is asked:
            left[label] = vectors[len(examples[label]) :]
    grouped = Examples.group(np.vstack(list(examples.values())), _labels_of(examples))
    queries = np.vstack(list(left.values()))
    return Draw(grouped, queries, _labels_of(left), rng.permutation(queries)[:40], list(grouped.names))


def for_testing(sets: tuple[Embedded, Embedded], number: int, rng: np.random.Generator) -> Draw:
    """In turn: 1, 2, 3 and half of the labels, from one example and from three."""
    count = (1, 2, 3, min(len(sets[1]), _MOST_LABELS) // 2)[number % 4]
    return draw(sets, count, lambda: (1, 3)[number // 4 % 2], rng)


def for_fitting(
    sets: tuple[Embedded, Embedded], noun: str, foreign: np.ndarray, number: int, rng: np.random.Generator
) -> Draw:
    """With uneven labels, bursts, names of every sort, and unlabelled pictures that are mostly of one or two kinds.

    A few queries are taken from `foreign`, which has pictures of other domains.
    """
    count, usual = min(_LABELS[number % len(_LABELS)], len(sets[1]) * 3 // 4), rng.choice(_SHOTS)
    shots = (lambda: rng.choice(_SHOTS)) if rng.random() < 0.2 else (lambda: usual)
    examples, queries, truth, _, own = draw(sets, count, shots, rng, rng.random() < 0.2, len(sets[1]))
    is_known = np.isin(truth, examples.names)
    sides = (rng.permutation(np.flatnonzero(side))[:most] for side, most in ((is_known, _KNOWN), (~is_known, _UNKNOWN)))
    rows, pool = np.hstack(list(sides)), rng.permutation(len(truth))
    if (style := rng.random()) < 0.3:
        pool = pool[np.isin(truth[pool], rng.choice(truth[rows], 1 + (style < 0.1))) | (rng.random(len(pool)) < 0.01)]
    texts = {
        "own": own,
        "none": None,
        "codes": list(np.resize(rng.permutation(CODES), count)),
        "wrong": list(rng.permutation(list(sets[1]))[:count]),
        "alike": [f"{noun} {1 + place % 4}" for place in range(count)] if count > 1 else None,
    }[rng.choice(_NAMINGS)]
    unlabelled, others = (
        queries[pool[: rng.choice((10, 20, 40, 40))]],
        foreign[rng.integers(len(foreign), size=_FOREIGN)],
    )
    return Draw(
        examples, np.vstack([queries[rows], others]), np.append(truth[rows], [""] * _FOREIGN), unlabelled, texts
    )


@dataclass(frozen=True)
class Observed:
    """One gallery's queries."""

    domain: str
    labels: int
    features: dict[str, np.ndarray]
    background_features: dict[str, np.ndarray]
    is_known: np.ndarray
    is_right: np.ndarray
    behind: np.ndarray
    """`[Q, L]`: how far each label's score lies behind the best, before the profile's sharpness."""

    @classmethod
    def of(cls, rule: Rule, domain: str, drawn: Draw, vector_of: Mapping[str, np.ndarray] | None) -> "Observed":
        names = np.array([vector_of[text] for text in drawn.texts]) if vector_of and drawn.texts else None
        state, queries = fit(rule, drawn.examples, names), drawn.queries
        scores = label_scores(rule, state.metric, state.labels, queries)
        best, logits = scores.argmax(1), rule.logits(scores) / rule.profile.sharpness
        usual = Backgrounds.none(queries.shape[1]).plus(drawn.unlabelled)
        return cls(
            domain,
            len(drawn.examples.counts),
            evidence(rule, state.labels, queries, scores, best),
            background_evidence(usual.centres[0], usual.variances[0], queries, state.labels.means[best]),
            np.isin(drawn.truth, drawn.examples.names),
            drawn.examples.names[best] == drawn.truth,
            logits.max(1, keepdims=True) - logits,
        )


def _labels_of(vectors: Embedded) -> np.ndarray:
    return np.repeat(np.array(list(vectors), object), [len(each) for each in vectors.values()])
