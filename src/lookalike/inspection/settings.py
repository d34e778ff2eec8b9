"""What a user may say about their line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from lookalike.core.calibration import DEFAULT_RATE, check_rate
from lookalike.errors import InputError


@dataclass(frozen=True)
class Settings:
    false_alarm_rate: float = DEFAULT_RATE
    """The share of good parts that may fail."""
    ignore: Sequence[Sequence[float]] = ()
    """Boxes that are not inspected, as (left, top, right, bottom): in upright pixels, or all four from 0 to 1."""
    smallest_defect: float | None = None
    """The width in pixels of the smallest defect that matters. A large picture is searched in tiles to see it."""
    any_angle: bool | None = None
    """Whether a part may lie at any angle. None lets the good pictures decide, and allows it if there is only one."""

    def __post_init__(self) -> None:
        rate, smallest = self.false_alarm_rate, self.smallest_defect
        if smallest is not None and not (isinstance(smallest, Real) and 1 <= smallest < math.inf):
            raise InputError(f"The smallest defect is {smallest!r}; it must be a width in pixels, at least 1.")
        # Plain values, which JSON can hold and a dictionary can be keyed by.
        object.__setattr__(self, "false_alarm_rate", check_rate(rate, "false-alarm rate"))
        object.__setattr__(self, "smallest_defect", smallest and float(smallest))
        object.__setattr__(self, "ignore", _boxes(self.ignore))
        object.__setattr__(self, "any_angle", None if self.any_angle is None else bool(self.any_angle))


def _boxes(given: Sequence[Sequence[float]]) -> tuple[tuple[float, ...], ...]:
    try:
        boxes = tuple(tuple(map(float, box)) for box in given)
        if all(0 <= left < right < math.inf and 0 <= top < bottom < math.inf for left, top, right, bottom in boxes):
            return boxes
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"The areas to ignore are {given!r}. Give a list of (left, top, right, bottom), such as [(0, 0, 200, 40)]."
    )
