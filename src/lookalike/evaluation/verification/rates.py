"""Error rates from scored claims."""

from collections.abc import Sequence

import numpy as np

from lookalike.evaluation.metrics import Roc, best_threshold
from lookalike.evaluation.records import VerificationResult
from lookalike.evaluation.verification.trials import Trials

_RESAMPLES = 200
_DET_RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8)


def summarise(model: str, trials: Trials, rates: Sequence[float], seed: int) -> VerificationResult:
    roc = Roc.of(trials.true.scores, trials.false.scores)
    accuracies = _fold_accuracies(trials)
    has_folds = len(accuracies) > 1
    return VerificationResult(
        model=model,
        against=trials.against,
        shots=trials.shots,
        equal_error_rate=roc.equal_error_rate,
        ci95=_interval(trials, np.random.default_rng(seed)),
        auc=roc.auc,
        true_accepts_at={str(rate): roc.true_accepts_at(rate) for rate in rates},
        det=tuple((rate, 1 - roc.true_accepts_at(rate)) for rate in _DET_RATES),
        true_claims=len(trials.true.scores),
        false_claims=len(trials.false.scores),
        folds=len(accuracies) if has_folds else None,
        accuracy=float(np.mean(accuracies)) if has_folds else None,
        standard_error=float(np.std(accuracies, ddof=1) / np.sqrt(len(accuracies))) if has_folds else None,
    )


def _interval(trials: Trials, rng: np.random.Generator) -> float:
    """Half the equal error rate's 95% interval, by a bootstrap over whole sources. The scores are sorted only once."""
    sides = (trials.true, trials.false)
    levels = np.unique(np.hstack([side.scores for side in sides]))
    ranks = [len(levels) - np.searchsorted(levels, side.scores) for side in sides]
    sources = np.union1d(trials.true.sources, trials.false.sources)
    found = []
    for _ in range(_RESAMPLES):
        times = np.bincount(rng.choice(sources, len(sources)), minlength=sources[-1] + 1)
        true, false = (
            np.bincount(rank, times[side.sources], len(levels) + 1).cumsum()
            for rank, side in zip(ranks, sides, strict=True)
        )
        if true[-1] and false[-1]:
            found.append(Roc(false / false[-1], true / true[-1]).equal_error_rate)
    # The rule of three: no mistake in n pictures still allows an error rate of 3 / n.
    unseen = 3 / (2 + min(len(np.unique(side.questioned)) for side in sides))
    return min(1.0, max(1.96 * float(np.std(found)), unseen))


def _fold_accuracies(trials: Trials) -> list[float]:
    """Each fold's accuracy, at the threshold that is best on all the others: LFW's protocol."""
    if trials.folds is None:
        return []
    true, false = trials.true.scores, trials.false.scores
    accuracies = []
    for fold in np.unique(trials.folds):
        true_in, false_in = (trials.folds[side.sources] == fold for side in (trials.true, trials.false))
        threshold = best_threshold(true[~true_in], false[~false_in])
        accuracies.append(float(np.hstack([true[true_in] > threshold, false[false_in] <= threshold]).mean()))
    return accuracies
