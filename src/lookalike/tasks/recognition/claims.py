"""Check a claim: that a picture is of a label, or that two pictures are of one kind.

Each answer is a margin: log-odds above the threshold. Its verdict and its chance both come from that, so they agree.
"""

from functools import partial

import numpy as np

from lookalike.core.arrays import Indices, Scores, Vectors, best_first
from lookalike.core.calibration import threshold_for
from lookalike.core.examples import Examples
from lookalike.tasks.recognition.calibration import PLAUSIBLE_RATE
from lookalike.tasks.recognition.evidence import log_odds
from lookalike.tasks.recognition.ranking import Labels, label_scores
from lookalike.tasks.recognition.rule import Rule
from lookalike.tasks.recognition.task import State, claim_log_odds, fit


def claim_rate(rate: float, labels: int) -> float:
    """The rate of recognition to use. A stranger has one try at a claim, where recognition gives one for each label."""
    return min(rate * labels, max(rate, PLAUSIBLE_RATE))


def label_margin(rule: Rule, state: State, query: Vectors, scores: Scores, label: int, rate: float) -> float:
    """Take a query `[1, D]` and its scores. Only the best label can pass, so a picture is never of two."""
    margin = claim_log_odds(rule, state, query, scores, np.array([label])) - state.calibration.threshold(
        rule.profile, rate
    )
    logits = rule.logits(scores[0])
    return float(min(margin[0], logits[label] - np.delete(logits, label).max(initial=-np.inf)))


def forger_margin(rule: Rule, score: float, forgeries: Scores, rate: float) -> float:
    """Forgers come closer than strangers do, so their scores alone set the bar."""
    levels = rule.head.unbounded(forgeries)
    tail = max(float(levels.std()), 1e-6) / 2
    threshold = threshold_for(rate, levels, prior=0, prior_weight=0, tail=tail)
    return float(rule.head.unbounded(np.array(score)) - threshold) / tail


def pair_margin(rule: Rule, state: State, pair: Vectors, rate: float, label_count: int) -> float:
    """Take `[2, D]`. Each picture is matched with the other, as if that were the one example of a new label."""
    scores = label_scores(rule, state.metric, state.labels, pair)
    best, threshold = scores.argmax(1), partial(state.calibration.threshold, rule.profile)
    # A label that is the best for both is what they share, and no rival.
    is_shared = best[0] == best[1]
    ranked = best_first(scores, 2)[:, int(is_shared) :]
    odds = np.mean(
        [_as_example(rule, state, way, rivals[:1]) for way, rivals in zip((pair, pair[::-1]), ranked, strict=True)]
    )
    margin = float(odds - threshold(claim_rate(rate, label_count)))
    # Both recognised as one label, they are the same.
    recognised = float(claim_log_odds(rule, state, pair, scores, best).min() - threshold(rate))
    return max(margin, recognised) if is_shared else margin


def lone_pair_margin(rule: Rule, pair: Vectors, rate: float) -> tuple[float, bool]:
    """With no gallery. It also says whether the answer depends on the domain, which a general model cannot know."""
    state = fit(rule, Examples.group(pair[:1], [0]))
    odds = np.mean([_as_example(rule, state, way, np.empty(0, int)) for way in (pair, pair[::-1])])
    margin = float(odds - state.calibration.threshold(rule.profile, rate))
    return margin, rule.is_adaptive and margin <= 0 and rule.likeness(
        pair[:1], pair[1:]
    ).item() > rule.profile.least_alike


def pair_score(rule: Rule, pair: Vectors) -> float:
    """Both orders are averaged, since a learned head need not be symmetric."""
    return float((rule.head.compare(pair[:1], pair[1:]) + rule.head.compare(pair[1:], pair[:1])).item() / 2)


def _as_example(rule: Rule, state: State, pair: Vectors, rivals: Indices) -> float:
    """The log-odds that the first is of a new label whose one example is the second, beside these rivals."""
    joined = Examples.group(np.vstack([pair[1], state.labels.means[rivals]]), np.arange(1 + len(rivals)))
    labels = Labels.fit(rule, state.metric, joined, None)
    scores = label_scores(rule, state.metric, labels, pair[:1])
    return log_odds(rule, labels, state.backgrounds, pair[:1], scores, np.zeros(1, int)).item()
