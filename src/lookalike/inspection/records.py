"""What an inspector answers."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lookalike.images import Box
from lookalike.reports.record import Record
from lookalike.results import Example


@dataclass(frozen=True)
class Defect(Record):
    box: Box
    """Left, top, right, bottom, in pixels of the upright picture."""
    label: str | None
    """Its taught kind, where that is right at least 80% of the time. Otherwise it counts as new."""
    score: float
    """The highest within it."""
    perhaps: str | None = None
    """The likeliest taught kind, where `label` is None."""


@dataclass(frozen=True)
class Inspection(Record):
    path: str | None
    passed: bool
    score: float
    """The highest of `heat`. Higher is worse, and a typical good part scores about 1."""
    threshold: float
    """A part that scores above this fails."""
    rough: bool
    """True when there are too few good pictures to hold the false-alarm rate."""
    defects: tuple[Defect, ...]
    """Strongest first. Empty when it passed."""
    nearest_good: Example
    area: Box
    """What was inspected: (0, 0, width, height) of the upright picture, or a `Region`'s box."""
    heat: NDArray[np.float32] = field(compare=False, repr=False)
    """`[rows, columns]`, covering `area`: how unlike the good parts each place is."""


@dataclass(frozen=True)
class Limit(Record):
    """The threshold that a false-alarm rate gives."""

    false_alarm_rate: float
    score: float
    """A part that scores above this fails."""
    rough: bool
    evidence: int
    """How many good pictures it rests on."""
    note: str
    """The same in a sentence, with what would make it firmer."""


@dataclass(frozen=True)
class Suspect(Record):
    """A good picture that looks defective beside the others."""

    example: Example
    score: float
    box: Box
    """Where it differs most, in pixels of the upright picture."""
