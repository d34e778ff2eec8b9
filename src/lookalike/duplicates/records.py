"""What a search for copies returns."""

from dataclasses import dataclass

from lookalike.reports.record import Record

WATERMARKED = "has lettering that the kept file lacks"
HOLDS_MORE = "holds something that the kept file lacks"


@dataclass(frozen=True)
class Member(Record):
    path: str
    width: int
    height: int
    bytes: int
    exact: bool
    """Its bytes are those of the file to keep."""
    note: str | None = None
    """What to look at before deleting it: `WATERMARKED`, or with `against`, `HOLDS_MORE`."""
    sha256: str = ""
    """Of the file as it was compared."""


@dataclass(frozen=True)
class Group(Record):
    keep: str
    """The best file; with `against`, the best of that side."""
    copies: tuple[str, ...]
    """The others, largest first; with `against`, only those outside it."""
    members: tuple[Member, ...]
    """Every file of the group, `keep` first."""


@dataclass(frozen=True)
class Duplicates(Record):
    groups: tuple[Group, ...]
    pictures: int
    """How many readable files were compared."""
    errors: tuple[str, ...]
    """A message for each file that could not be read."""
