"""A threshold that follows a rate which is given only when the graph runs."""

from collections.abc import Callable

import numpy as np

from lookalike.export.tensors import Array, provided

_RATES = np.array([float(f"{digits}e{power}") for power in range(-10, -1) for digits in range(10, 100)] + [1 - 1e-6])


def threshold_at(rate: Array, threshold: Callable[[float], float]) -> Array:
    """Tabulate the function: it is exact for a rate of two significant digits, and interpolated for any other."""
    rate = provided((rate > 0) & (rate < 1), rate, "The rate must lie between 0 and 1. For 5%, give 0.05.")
    return np.interp(rate, _RATES, [threshold(each) for each in _RATES.tolist()])
