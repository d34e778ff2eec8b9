"""A gallery's decision as a graph. It is `predict` itself, run on tensors."""

from dataclasses import is_dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lookalike.export.rates import threshold_at
from lookalike.export.tensors import Array, Tensor, Trace
from lookalike.models.decisions import DecisionProfile
from lookalike.tasks.recognition import Rule, State, predict
from lookalike.tasks.recognition.calibration import Calibration


class _AtAnyRate(Calibration):
    def threshold(self, profile: DecisionProfile, rate: Array) -> Array:
        threshold = partial(super().threshold, profile)
        return threshold_at(rate, threshold) if isinstance(rate, Tensor) else threshold(rate)


def recognized(rule: Rule, state: State, vector: Array, rate: Array) -> dict[str, Array]:
    """The outputs for one vector `[1, D]`."""
    metric, labels = _constants(vector.trace, state.metric), _constants(vector.trace, state.labels)
    traced = replace(state, metric=metric, labels=labels, calibration=_AtAnyRate(**vars(state.calibration)))
    decisions = predict(rule, traced, vector, top=1, rate=rate)
    return {
        "label": np.where(decisions.accepted[0], decisions.labels[0, 0], -1),
        "confidence": decisions.confidence[0].astype(np.float32),
    }


def _constants(trace: Trace, value: Any) -> Any:
    """A dataclass with tensors for its arrays, so that tensors can index them and each is stored once."""
    if is_dataclass(type(value)):
        return replace(value, **{name: _constants(trace, field) for name, field in vars(value).items()})
    return trace.constant(value) if isinstance(value, np.ndarray) else value
