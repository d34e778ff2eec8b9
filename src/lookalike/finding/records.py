"""What `find` answers. `as_dict` of each is its JSON form."""

from collections import Counter
from dataclasses import dataclass, field

from lookalike.images import Box
from lookalike.reports.record import Record

DEFAULT_MIN_CONFIDENCE = 0.3


@dataclass(frozen=True)
class Thing(Record):
    label: str | None
    """None for a face that the gallery does not know."""
    box: Box
    """Left, top, right and bottom, in pixels of the upright photo."""
    confidence: float
    """Roughly the chance that the box fits one thing, and that its label is right. With no label, that it is a face."""
    details: dict[str, str] = field(default_factory=dict, hash=False)
    """What the gallery holds about the label, such as its price."""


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
        counts = Counter(thing.label for thing in self.things if thing.label)
        object.__setattr__(self, "counts", dict(sorted(counts.items())))
