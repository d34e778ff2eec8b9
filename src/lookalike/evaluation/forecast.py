"""Foretell how many known pictures a gallery will find, and how many unknown ones it will let in."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lookalike.core.arrays import unit
from lookalike.core.examples import Examples
from lookalike.gallery.view import View
from lookalike.tasks.recognition import fit
from lookalike.tasks.recognition.task import FEWEST_PICTURES, best_matches, left_out_probes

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


def forecast(view: View, rate: float) -> Forecast:
    """Use the calibration pictures where there are enough, and otherwise leave examples and labels out in turn."""
    state, known, examples = view.state, view.given.known, view.sample()
    threshold, impostors = state.calibration.threshold(view.rule.profile, rate), state.calibration.unknown
    if len(impostors) < FEWEST_PICTURES and len(examples.counts) > 1:
        impostors = state.calibration.probes
        if not len(impostors):
            impostors = left_out_probes(view.rule, state, examples, view.name_vectors(examples.names))
    # The rate that was asked for counts as a few more pictures, since a handful of labels can easily show none.
    false_accepts = float((impostors > threshold).sum() + 5 * rate) / (len(impostors) + 5) if len(impostors) else None
    if known and len(known.vectors) >= FEWEST_PICTURES:
        labels, log_odds = view.best_matches(state, known.vectors, None)
        return Forecast(
            float(np.mean((labels == known.names[known.labels]) & (log_odds > threshold))), false_accepts, False
        )
    return Forecast(_found_left_out(view, examples, threshold), false_accepts, True)


def _found_left_out(view: View, examples: Examples, threshold: float) -> float | None:
    """Each round asks about one example of every label. Its closest sibling, often the next shot, leaves with it."""
    outcomes, names = [], view.name_vectors(examples.names)
    for rank in range(min(examples.counts.max(), _MOST_ROUNDS, max(1, _ROWS_FITTED // len(examples.vectors)))):
        labels = np.flatnonzero(examples.counts > max(rank, 1))
        asked = examples.starts[labels] + rank
        is_kept = ~np.isin(np.arange(len(examples.vectors)), asked)
        for label, row in zip(labels, asked, strict=True):
            if examples.counts[label] > 2:
                siblings = np.flatnonzero(is_kept[examples.rows_of(label)])[:_MOST_COMPARED] + examples.starts[label]
                is_kept[siblings[(unit(examples.vectors[siblings]) @ examples.vectors[row]).argmax()]] = False
        if len(asked):
            state = replace(fit(view.rule, examples.where(is_kept), names), backgrounds=view.state.backgrounds)
            best, log_odds = best_matches(view.rule, examples.names, state, examples.vectors[asked])
            outcomes += list((best == examples.names[labels]) & (log_odds > threshold))
    return float(np.mean(outcomes)) if outcomes else None
