"""Recognising a run that has gone wrong, and naming the likely cause."""

import math
from statistics import fmean

import torch

from lookalike.train.loop.history import History
from lookalike.train.loop.validation import Measurement, Validation
from lookalike.train.settings import Settings

STEPS_BEFORE_DIAGNOSIS = 100
FEWEST_TELLING_CLASSES = 5


def diverged(settings: Settings, step: int) -> str:
    return f"Training diverged at step {step}: its numbers are no longer finite. {_lower_rate(settings)}"


def fatal_fault(measurement: Measurement, history: History, settings: Settings) -> str | None:
    """A state that training does not come back from."""
    scores = torch.cat([measurement.same, measurement.different])
    if not scores.isfinite().all():
        return diverged(settings, history.step)
    if history.step >= STEPS_BEFORE_DIAGNOSIS and scores.std() <= 1e-6 * max(1, scores.abs().max().item()):
        return (
            f"The model collapsed by step {history.step}: it gives every pair the same score. Dead or saturated "
            f"units do that, and so does hard mining. {_lower_rate(settings)}"
        )
    return None


def stall(history: History, settings: Settings) -> str | None:
    """A loss that has not fallen, with no gain in accuracy to show that it is merely noisy."""
    if history.step < STEPS_BEFORE_DIAGNOSIS:
        return None
    first, last = fmean(history.losses[:20]), fmean(history.losses[-20:])
    at_coin_toss = settings.method == "siamese" and abs(last - math.log(2)) < 0.01
    gain = history.checks[-1]["accuracy"] - history.checks[0]["accuracy"]
    if gain > 0.02 or not (at_coin_toss or last > 0.95 * first > 1e-3):
        return None
    meaning = ", the cost of answering 50% to every pair" if at_coin_toss else ""
    return (
        f"The loss is stuck near {last:.3f}{meaning}. Either the learning rate ({settings.learning_rate:g}) is far "
        "too low or too high, or the labels do not follow what the pictures show."
    )


def weak_result(history: History, validation: Validation) -> str | None:
    """Why the kept weights' accuracy on held-out classes should not be trusted."""
    kept, classes = history.checks[history.best], len(validation.classes)
    figure = f"{kept['accuracy']:.0%}, where guessing gets {validation.chance:.0%}"
    if classes < FEWEST_TELLING_CLASSES:
        return (
            f"The validation figure ({figure}) comes from only {classes} classes, and says little about others. "
            "Measure the model on more with `lookalike evaluate`, or raise --validation."
        )
    if kept["accuracy"] - kept["ci95"] <= validation.chance:
        return (
            f"The model shows no sign of having learned anything: on held-out classes it scores {figure}. Check that "
            "the labels follow what the pictures show. If they do, train for longer, or with more classes."
        )
    return None


def _lower_rate(settings: Settings) -> str:
    return f"The learning rate ({settings.learning_rate:g}) is probably too high: try a tenth of it, or the default."
