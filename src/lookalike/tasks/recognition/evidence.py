"""The evidence that a query is of a label, as the features of a logistic regression.

No fixed likeness works in every domain: two people's hands are more alike than two photos of one dress. So the chief
evidence is the label's lead over its rival, as in Lowe's ratio test. With no related label and no name that fits, only
a very close match is accepted.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from lookalike.core.arrays import Indices, Scores, Vectors, unit
from lookalike.tasks.recognition.ranking import TINY, Labels
from lookalike.tasks.recognition.rule import Rule

LONGEST_LEAD, LARGEST_EXCESS, FOREIGN_WITHIN = 10.0, 2.0, 2.0  # in standard units
SEVERAL_RIVALS = 1, 3  # where they start to count as several, and where they count in full
MOST_RIVALS = 22  # a large gallery shortlists no more, and so decides as a small one does
NAME_FIT = 0.03, 0.07  # a name's cosine to its label's mean, where it starts to count and where it counts in full
NAME_GAP = 0.1  # between two such cosines: more tells nothing more


@dataclass(frozen=True)
class Backgrounds:
    """What is usual in each of K sets of unlabelled pictures."""

    centres: Vectors
    """`[K, D]`."""
    variances: Scores
    handicaps: Scores
    """Taken from the log-odds that each gives."""

    @classmethod
    def none(cls, width: int) -> Self:
        return cls(np.empty((0, width), np.float32), np.empty(0), np.empty(0))

    def plus(self, pictures: Vectors, handicap: float = 0.0) -> "Backgrounds":
        centres = np.vstack([self.centres, pictures.mean(0, dtype=float).astype(np.float32)])
        variance = pictures.var(0, dtype=float).sum() + TINY
        return Backgrounds(centres, np.append(self.variances, variance), np.append(self.handicaps, handicap))


def evidence(rule: Rule, labels: Labels, queries: Vectors, scores: Scores, claimed: Indices) -> dict[str, Scores]:
    """Return features `[Q]` of a claim for each query. A label whose score is `-inf` counts as not enrolled."""
    rows = np.arange(len(queries))
    others = np.where(np.arange(scores.shape[1]) == claimed[:, None], -np.inf, scores)
    rivals, rival_count = others.argmax(1), np.isfinite(others).sum(1)
    shown, (own, other) = np.unique(np.stack([claimed, rivals]), return_inverse=True)
    means, has_rival = labels.means[shown], np.minimum(rival_count, 1)
    of_query = rule.likeness(queries, means)
    likeness = of_query[rows, own]
    # A label of quite another domain says nothing of how alike strangers can be, so the usual stranger, 0, stands in.
    related = (rule.likeness(means, means)[own, other] - rule.profile.unrelated).clip(0, 1)
    lead, bounded = likeness - related * of_query[rows, other], np.minimum(likeness, LONGEST_LEAD)
    excess = (likeness - labels.cohesion[claimed]).clip(0, LARGEST_EXCESS)  # never below 0: examples may be a burst
    features = {
        "constant": np.ones(len(queries)),
        "likeness": likeness,
        "of another domain": np.maximum(rule.profile.unrelated + FOREIGN_WITHIN - likeness, 0),
        "more alike than its examples": (labels.counts[claimed] > 1) * excess,
        "has a rival": has_rival,
        "likeness beside a rival": has_rival * bounded,
        "lead": has_rival * lead.clip(-LONGEST_LEAD, LONGEST_LEAD),
    }
    if rule.is_adaptive:  # its centre and its metric mean something once there are several labels
        several = related * np.interp(rival_count, SEVERAL_RIVALS, (0, 1))
        features |= {
            "several labels": several,
            "log of their number": several * np.log(1 + np.minimum(rival_count, MOST_RIVALS)),
            "score among them": several * scores[rows, claimed] * labels.gains[claimed],
        }
    if labels.names:
        name, rival_name = labels.names.vectors[claimed], labels.names.vectors[rivals]
        fit, fit_to_query = (name * labels.means[claimed]).sum(1), (name * queries).sum(1)
        describes, name_lead = np.interp(fit, NAME_FIT, (0, 1)), fit_to_query - (rival_name * queries).sum(1)
        features |= {
            "name describes": describes,
            "name describes beside a rival": describes * has_rival,
            "likeness beside a name": describes * bounded,
            "name fits the query less": describes * ((fit - fit_to_query) / NAME_GAP).clip(0, 1),
            "name's lead": describes * has_rival * labels.names.weights[claimed] * (name_lead / NAME_GAP).clip(-1, 1),
        }
    return features


def background_evidence(centre: Vectors, variance: float, queries: Vectors, means: Vectors) -> dict[str, Scores]:
    """Whether each query differs from the usual picture as its label does.

    Where most pictures are of one kind, all other things differ from it alike. Such a query is an outlier.
    """
    centred = queries - centre
    return {
        "cosine about the background": (unit(centred) * unit(means - centre)).sum(1),
        "outlier": np.log(np.maximum((centred**2).sum(1) / variance, 1)),
    }


def log_odds(
    rule: Rule, labels: Labels, backgrounds: Backgrounds, queries: Vectors, scores: Scores, claimed: Indices
) -> Scores:
    """That each claim is right. Unlabelled pictures can only raise it, so that no batch makes a match fail."""
    features = evidence(rule, labels, queries, scores, claimed)
    highest = weighed(features, rule.profile.weights)
    for centre, variance, handicap in zip(*vars(backgrounds).values(), strict=True):
        more = features | background_evidence(centre, variance, queries, labels.means[claimed])
        highest = np.maximum(highest, weighed(more, rule.profile.background_weights) - handicap)
    return highest


def weighed(features: Mapping[str, Scores], weights: Mapping[str, float]) -> Scores:
    return np.stack([weights.get(name, 0) * values for name, values in features.items()]).sum(0)
