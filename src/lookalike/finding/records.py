"""What `find` answers. `as_dict` of each is its JSON form."""

from collections import Counter
from dataclasses import dataclass, field

from lookalike.images import Box
from lookalike.reports.record import Record

DEFAULT_MIN_CONFIDENCE = 0.3


@dataclass(frozen=True)
class Thing(Record):
    label: str
    box: Box
    """Left, top, right and bottom, in pixels of the upright photo."""
    confidence: float
    """Roughly the chance that the box fits one thing, and that its label is right."""


@dataclass(frozen=True)
class Scene(Record):
    path: str | None
    width: int
    """Of the whole upright photo, as is `height`."""
    height: int
    things: tuple[Thing, ...]
    """The surest first."""
    counts: dict[str, int] = field(init=False)
    """How many things each label has. Labels with none are left out."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "counts", dict(sorted(Counter(thing.label for thing in self.things).items())))
