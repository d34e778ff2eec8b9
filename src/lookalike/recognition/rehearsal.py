"""Stand-ins for unknown pictures: a gallery's own examples, scored as if their label had never been enrolled."""

import numpy as np

from lookalike.arrays import Indices, Scores
from lookalike.recognition.heads import Examples, Head, Scorer
from lookalike.recognition.heads.pile import Pile as Pool

MOST_PROBES = 1024
_MOST_FOLDS = 10
_ROWS_FITTED = 3000  # across all folds: a larger gallery gets fewer, smaller ones
_PAIRS_AT_ONCE = 2**22


def label_folds(examples: Examples) -> list[Indices]:
    """Sets of labels to leave out in turn. Each is spread over the names, which often sort by kinship."""
    labels = len(examples.counts)
    folds = min(labels, _MOST_FOLDS)
    affordable = max(3, _ROWS_FITTED // len(examples.vectors)) if labels > 2 * _MOST_FOLDS else folds
    return [np.arange(fold, labels, folds) for fold in range(min(folds, affordable))]


def best_wrong_scores(head: Head, scorer: Scorer, pool: Pool | None) -> tuple[Scores, float]:
    """Return each probe's best score among the other labels, and how many independent observations that is worth."""
    examples = scorer.examples
    scores, counts = [], []
    # A fitted head has learned to tell its own examples apart, so it is fitted again without each probe's label.
    folds = label_folds(examples) if head.kind == "adaptive" else [np.arange(len(examples.counts))]
    for fold in folds:
        is_left_out = np.isin(examples.labels, fold)
        probes = examples.where(is_left_out).sample(MOST_PROBES // len(folds))
        if head.kind == "adaptive":
            scores.append(
                head.fit(examples.where(~is_left_out), scorer, pool and pool.vectors).scores(probes.vectors).max(1)
            )
        else:
            scores.append(best_of_others(scorer, probes))
        counts.append(probes.counts)
    return np.hstack(scores), evidence_in(np.hstack(counts))


def best_wrong_scores_in_pool(head: Head, scorer: Scorer, pool: Pool) -> tuple[Scores, float]:
    """The same with probes from the pool, under their guessed labels, for when examples are from another camera."""
    examples, guesses = scorer.examples, scorer.scores(pool.vectors).argmax(1)
    scores, counts = [], []
    for fold in label_folds(examples):
        # Half stay in the pool, as other pictures of a real unknown thing would.
        is_probe = np.isin(guesses, fold)
        is_probe[np.flatnonzero(is_probe)[1::2]] = False
        if is_probe.any():
            refitted = head.fit(examples.where(~np.isin(examples.labels, fold)), scorer, pool.vectors[~is_probe])
            scores.append(refitted.scores(pool.vectors[is_probe]).max(1))
            counts.append(np.unique(guesses[is_probe], return_counts=True)[1])
    return (np.hstack(scores), evidence_in(np.hstack(counts))) if scores else best_wrong_scores(head, scorer, pool)


def best_of_others(scorer: Scorer, probes: Examples) -> Scores:
    """Each probe's best score with its own label passed over."""
    own = np.searchsorted(scorer.examples.names, probes.names)[probes.labels]
    best, step = [], max(1, _PAIRS_AT_ONCE // len(scorer.examples.vectors))
    for start in range(0, len(own), step):
        scores = scorer.scores(probes.vectors[start : start + step]).copy()
        scores[np.arange(len(scores)), own[start : start + step]] = -np.inf
        best.append(scores.max(1))
    return np.hstack(best)


def evidence_in(counts: Indices) -> float:
    """Examples of one label score alike, so however many it has, it counts as fewer than two observations."""
    return float((2 * counts / (counts + 1)).sum())
