"""Cross-validation: what was fitted on a sample says nothing honest about that sample."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices


def held_out(groups: Indices, most_folds: int) -> Iterator[NDArray[np.bool_]]:
    """Yield masks that hold each group out once: one at a time, or several where there are more than `most_folds`.

    Args:
        groups: A number for each row. Rows with the same number leave together, and negative ones never leave.
        most_folds: How many fits the caller can afford.
    """
    numbers = np.unique(groups[groups >= 0])
    for fold in range(min(len(numbers), most_folds)):
        yield np.isin(groups, numbers[fold::most_folds])
