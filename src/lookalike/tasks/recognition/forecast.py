"""Foretell how many known pictures a gallery will find, and how many unknown ones it will let in."""

from typing import NamedTuple

import numpy as np

from lookalike.core.arrays import unit
from lookalike.tasks.recognition.heads.pile import FEWEST_PICTURES
from lookalike.tasks.recognition.recognizer import Recognizer

_MOST_ROUNDS = 8
_ROWS_FITTED = 3000
_MOST_COMPARED = 64


class Forecast(NamedTuple):
    found: float | None
    """None when no label has a second picture."""
    false_accepts: float | None
    """None with one label and no unknown pictures."""
    from_examples: bool
    """Whether `found` rests on the examples alone, and not on known pictures."""


def forecast(recognizer: Recognizer, rate: float) -> Forecast:
    """Use the calibration pictures where there are enough, and otherwise leave examples and labels out in turn."""
    calibration, known = recognizer.calibration, recognizer.given.known
    threshold, impostors = calibration.threshold(rate), calibration.unknown.log_odds
    if len(impostors) < FEWEST_PICTURES and recognizer.label_count > 1:
        impostors = calibration.probes.log_odds if calibration.probes.weight else recognizer.left_out_probes()[0]
    # The rate that was asked for counts as a few more pictures, since a handful of labels can easily show none.
    false_accepts = ((impostors > threshold).sum() + 5 * rate) / (len(impostors) + 5) if len(impostors) else None
    if known and len(known.vectors) >= FEWEST_PICTURES:
        names, log_odds = recognizer.best_matches(known.vectors)
        found = np.mean((names == known.names[known.labels]) & (log_odds > threshold))
        return Forecast(float(found), false_accepts and float(false_accepts), False)
    return Forecast(_found_left_out(recognizer, threshold), false_accepts and float(false_accepts), True)


def _found_left_out(recognizer: Recognizer, threshold: float) -> float | None:
    """Each round asks about one example of every label. Its closest sibling, often the next shot, leaves with it."""
    examples, outcomes = recognizer.examples, []
    for rank in range(min(examples.counts.max(), _MOST_ROUNDS, max(1, _ROWS_FITTED // len(examples.vectors)))):
        labels = np.flatnonzero(examples.counts > max(rank, 1))
        asked = examples.starts[labels] + rank
        is_kept = ~np.isin(np.arange(len(examples.vectors)), asked)
        for label, row in zip(labels, asked, strict=True):
            if examples.counts[label] > 2:
                siblings = np.flatnonzero(is_kept[examples.rows_of(label)])[:_MOST_COMPARED] + examples.starts[label]
                is_kept[siblings[(unit(examples.vectors[siblings]) @ examples.vectors[row]).argmax()]] = False
        if len(asked):
            scorer = recognizer.refit(examples.where(is_kept))
            names, log_odds = recognizer.best_matches(examples.vectors[asked], scorer=scorer)
            outcomes += list((names == examples.names[labels]) & (log_odds > threshold))
    return float(np.mean(outcomes)) if outcomes else None
